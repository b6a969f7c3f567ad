"""The standard library's http.client, and with it urllib."""

import zlib
from functools import partial
from io import BytesIO
from types import SimpleNamespace
from typing import Any

from pytest_webagent.cassettes.messages import Headers, Request, Response, reason
from pytest_webagent.cassettes.patching import patch
from pytest_webagent.cassettes.routing import current

_FRAMING = {"content-encoding", "content-length", "transfer-encoding"}


def install(client: Any) -> None:
    patch(client.HTTPConnection, "request", partial(_request, client))
    patch(client.HTTPConnection, "getresponse", _getresponse)
    patch(client.HTTPConnection, "connect", _by_hand)
    patch(client.HTTPConnection, "putrequest", _by_hand)


def _request(
    client: Any,
    send: Any,
    connection: Any,
    method: str,
    url: str,
    body: Any = None,
    headers: Any = None,
    **options: Any,
) -> None:
    headers = headers or {}
    if (cassette := current()) is None:
        send(connection, method, url, body, headers, **options)
        return
    scheme = "https" if connection.default_port == 443 else "http"
    content = body_bytes(body, "latin-1")
    target = absolute_url(scheme, connection.host, connection.port, url)
    call = cassette.call(Request(method, target, text_headers(headers), content))
    reply = call.reply
    if reply is None:
        with call.live() as keep:
            send(connection, method, url, None if body is None else content, headers, **options)
            live = connection.getresponse()
            reply = _read(live)
            keep(reply)
    lines = [f"HTTP/1.1 {reply.status} {reason(reply.status)}"]
    lines += [f"{name}: {value}" for name, value in reply.headers]
    lines += [f"Content-Length: {len(reply.body)}", "", ""]
    wire = BytesIO("\r\n".join(lines).encode("latin-1", "replace") + reply.body)
    response = client.HTTPResponse(SimpleNamespace(makefile=lambda mode: wire), method=method)
    response.begin()
    vars(connection)["_webagent_response"] = response


def _read(response: Any) -> Response:
    body, headers = response.read(), decoded_headers(response)
    encoding = response.headers.get("content-encoding", "").lower()
    if body and encoding in {"gzip", "deflate"}:
        body = zlib.decompress(body, wbits=zlib.MAX_WBITS | 32)  # Either of the two.
    elif encoding:
        headers.append(("content-encoding", encoding))
    return Response(response.status, headers, body)


def _getresponse(getresponse: Any, connection: Any) -> Any:
    return vars(connection).pop("_webagent_response", None) or getresponse(connection)


def _by_hand(method: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    if cassette := current():
        cassette.unrecordable(f"http.client's {method.__name__}()")
    return method(connection, *args, **kwargs)


def absolute_url(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):
        return target  # As it is sent to a proxy.
    host = f"[{host}]" if ":" in host and "[" not in host else host
    usual = port in {None, 443 if scheme == "https" else 80}
    return f"{scheme}://{host}{'' if usual else f':{port}'}{target}"


def body_bytes(body: Any, encoding: str = "utf-8") -> bytes:
    if hasattr(body, "read"):
        body = body.read()
    if isinstance(body, str):
        return body.encode(encoding)
    if body is None or isinstance(body, bytes | bytearray | memoryview):
        return bytes(body or b"")
    return b"".join(body_bytes(chunk, encoding) for chunk in body)


def text_headers(headers: Any) -> Headers:
    def text(value: object) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return [(text(name), text(value)) for name, value in headers.items()]


def decoded_headers(response: Any) -> list[tuple[str, str]]:
    """The headers that still hold once the body has been read and decompressed."""
    return [pair for pair in response.headers.items() if pair[0].lower() not in _FRAMING]
