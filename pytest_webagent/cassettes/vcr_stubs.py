"""Hand a routed request to vcrpy's stub for its HTTP client.

`vcr.use_cassette` gives one cassette every request of a thread, and imports every client that is
installed. Episodes share a thread, and a site's own requests must pass untouched. So the stubs are
called for one request at a time, and vcrpy is imported for the first.

All use of the private interface between vcrpy's stubs and its cassettes is in this module.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from pytest_webagent.cassettes.messages import CassetteStop, Headers, Request, Response
from pytest_webagent.cassettes.routing import Recorder, current, has_route, recorder_for
from pytest_webagent.core.checkpoint import before_call
from pytest_webagent.core.clock import off_the_clock

LOGGERS = ("vcr.request", "vcr.stubs", "vcr.stubs.httpx_stubs", "vcr.cassette", "vcr.matchers")
"""vcrpy's loggers that print a request's URL, which can hold a key."""


def wrappers_for(module: Any) -> list[tuple[type, str, Callable[..., Any]]]:
    """Each class and method through which a client sends, with the function that wraps it."""
    match module.__name__:
        case "httpx" | "httpx2":
            return [
                (module.HTTPTransport, "handle_request", partial(_httpx, module)),
                (module.AsyncHTTPTransport, "handle_async_request", partial(_httpx_async, module)),
            ]
        case "aiohttp":
            return [(module.ClientSession, "_request", _aiohttp)]
        case "urllib3":
            return [(module.HTTPConnectionPool, "urlopen", _urllib3)]
    wrappers: dict[str, Any] = {
        "request": _http_client,
        "connect": _by_hand,
        "putrequest": _by_hand,
    }
    # Inside a user's own `vcr.use_cassette`, the name gives a stub that holds the real class.
    connection = getattr(module.HTTPConnection, "_baseclass", module.HTTPConnection)
    return [(connection, *each) for each in wrappers.items()]


CLIENTS = ("httpx2", "httpx", "aiohttp", "urllib3", "http.client")
"""The modules that `wrappers_for` knows. requests and botocore use urllib3."""


class _OneCall(ExitStack):
    """Stands in for vcrpy's cassette during one request, and hands that to the recorder."""

    write_protected = False  # A miss is raised by the recorder.

    def __init__(
        self, recorder: Recorder, request: Request, decode: Callable[[Any], bytes] | None = None
    ) -> None:
        super().__init__()
        self._recorder, self._request, self._decode = recorder, request, decode

    def _try_play_response(self, _: object = None) -> dict[str, Any] | None:
        call = self._recorder.call(self._request)
        if call.reply:
            return call.reply.to_vcr()
        self._keep = self.enter_context(call.live())
        return None

    def filter_request(self, request: object) -> object:
        return request

    def append(self, _: object, response: dict[str, Any]) -> None:
        body = self._decode(response) if self._decode else response["body"].get("string")
        self._keep(Response(response["status"]["code"], _pairs(response), body or b""))

    def _append_filtered_request(self, request: object, response: dict[str, Any]) -> None:
        # The connection stub builds the client's response from this dict, so it is changed too.
        response |= _vcr("filters").decode_response(response)
        self.append(request, response)


@contextmanager
def _sparing_other_threads() -> Iterator[None]:
    """Turn a stop into an ordinary error in a thread that has other work after this episode."""
    try:
        yield
    except CassetteStop as stop:
        if has_route():
            raise
        raise RuntimeError(str(stop)) from stop


def _vcr(module: str) -> Any:
    """One of vcrpy's modules, imported off the agent's clock."""
    with off_the_clock():
        return import_module(f"vcr.{module}")


def _httpx(httpx: Any, send: Any, transport: Any, request: Any) -> Any:
    with _sparing_other_threads():
        if recorder := _recorder_unless_websocket(request, partial(_from_httpx, httpx, request)):
            request.read()
            with _OneCall(recorder, _from_httpx(httpx, request), partial(_decoded, httpx)) as call:
                stub = _vcr("stubs.httpx_stubs").vcr_handle_request(lambda: call, send, httpx)
                return stub(transport, request)
    return send(transport, request)


async def _httpx_async(httpx: Any, send: Any, transport: Any, request: Any) -> Any:
    with _sparing_other_threads():
        if recorder := _recorder_unless_websocket(request, partial(_from_httpx, httpx, request)):
            await before_call(request.method)
            await request.aread()
            with _OneCall(recorder, _from_httpx(httpx, request), partial(_decoded, httpx)) as call:
                stub = _vcr("stubs.httpx_stubs").vcr_handle_async_request(lambda: call, send, httpx)
                return await stub(transport, request)
    return await send(transport, request)


def _from_httpx(httpx: Any, request: Any) -> Request:
    """An httpx request as ours. A body that is still a stream is left out."""
    body = request.read() if isinstance(request.stream, httpx.ByteStream) else b""
    return Request(request.method, str(request.url), request.headers.multi_items(), body)


def _decoded(httpx: Any, response: dict[str, Any]) -> bytes:
    """A response's body, decompressed by httpx. It accepts zstd, which vcrpy cannot read."""
    headers = [pair for pair in _pairs(response) if pair[0] == "content-encoding"]
    return bytes(httpx.Response(200, headers=headers, content=response["body"]["string"]).content)


def _recorder_unless_websocket(request: Any, peek: Callable[[], Request]) -> Recorder | None:
    """The recorder that takes a request. A WebSocket has none, and is a miss in a replay."""
    if "upgrade" not in request.headers:
        return recorder_for(peek)
    if recorder := current():
        recorder.unrecordable("a WebSocket")
    return None


async def _aiohttp(request: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
    # vcrpy's own wrapper sees neither an encoded form nor the body that follows a redirect.
    if hasattr(session, "_middlewares"):
        theirs = kwargs.get("middlewares")
        theirs = session._middlewares if theirs is None else theirs
        kwargs["middlewares"] = (*(theirs or ()), _aiohttp_middleware)
    elif recorder := current():
        recorder.unrecordable("aiohttp before version 3.12")
    return await request(session, *args, **kwargs)


async def _aiohttp_middleware(request: Any, send: Any) -> Any:
    """Record or replay one aiohttp request, with the responses of vcrpy's aiohttp stub."""
    from aiohttp import BytesPayload

    readable = request.body and (current() or isinstance(request.body, BytesPayload))
    body = await request.body.as_bytes() if readable else b""
    asked = Request(request.method, str(request.url), list(request.headers.items()), body)
    with _sparing_other_threads():
        if recorder := _recorder_unless_websocket(request, lambda: asked):
            await before_call(request.method)
            stubs = _vcr("stubs.aiohttp_stubs")
            with _OneCall(recorder, asked) as call:
                if reply := call._try_play_response():
                    return stubs.build_response(request, reply, history=())
                response = await send(request)
                await response.read()  # vcrpy would store a lost connection as an empty body.
                await stubs.record_response(call, request, response)
                return response
    return await send(request)


def _urllib3(urlopen: Any, pool: Any, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(list(inspect.signature(urlopen).parameters)[1:], args, strict=False)) | kwargs
    url = _absolute_url(pool.scheme, pool.host, pool.port, given["url"])
    headers, body = _text_headers(given.get("headers") or pool.headers), given.get("body")

    def send(content: bytes | None) -> Any:
        read_whole = {"preload_content": True, "decode_content": True, "release_conn": True}
        response = urlopen(pool, **given | read_whole | {"body": content})
        response.headers.discard("content-encoding")
        if given["method"] != "HEAD":
            response.headers["content-length"] = str(len(response.data))
        return response

    stub = ("stubs.urllib3_stubs", "VCRRequestsHTTPConnection")
    response = _through_connection(stub, given["method"], url, headers, body, "utf-8", send)
    return urlopen(pool, *args, **kwargs) if response is None else response


def _http_client(
    request: Any,
    connection: Any,
    method: str,
    url: str,
    body: Any = None,
    headers: Any = None,
    **options: Any,
) -> None:
    """Record or replay `HTTPConnection.request`, and have `getresponse` return the result."""

    def send(content: bytes | None) -> Any:
        request(connection, method, url, content, headers or {}, **options)
        return connection.getresponse()

    def getresponse() -> Any:
        del connection.getresponse
        return response

    scheme = "https" if connection.default_port == 443 else "http"
    target = _absolute_url(scheme, connection.host, connection.port, url)
    stub, pairs = ("stubs", "VCRHTTPConnection"), _text_headers(headers or {})
    response = _through_connection(stub, method, target, pairs, body, "latin-1", send)
    if response is None:
        request(connection, method, url, body, headers or {}, **options)
    else:
        connection.getresponse = getresponse


def _by_hand(method: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    """Make a low-level method of `HTTPConnection`, which cannot be recorded, a miss in a replay."""
    if recorder := current():
        recorder.unrecordable(f"http.client's {method.__name__}()")
    return method(connection, *args, **kwargs)


def _through_connection(
    stub_name: tuple[str, str],
    method: str,
    url: str,
    headers: Headers,
    body: Any,
    encoding: str,
    send: Callable[[bytes | None], Any],
) -> Any:
    """The response that one of vcrpy's connection stubs gives, or None if no recorder wants it."""
    in_memory = body if isinstance(body, str | bytes | bytearray) else None
    with _sparing_other_threads():
        recorder = recorder_for(lambda: Request(method, url, headers, _bytes(in_memory, encoding)))
        if recorder is None:
            return None
        content = _bytes(body, encoding)
        with _OneCall(recorder, Request(method, url, headers, content)) as call:
            stub = getattr(_vcr(stub_name[0]), stub_name[1])("unused")
            stub.real_connection = SimpleNamespace(
                host="unused",
                port=80,
                _tunnel_host=None,
                request=lambda *_: None,
                getresponse=lambda: send(None if body is None else content),
            )
            stub.cassette = call
            stub.request(method, url)
            return stub.getresponse()


def _absolute_url(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):
        return target  # As it is sent to a proxy.
    host = f"[{host}]" if ":" in host and "[" not in host else host
    usual = port in {None, 443 if scheme == "https" else 80}
    return f"{scheme}://{host}{'' if usual else f':{port}'}{target}"


def _bytes(body: Any, encoding: str) -> bytes:
    """A request's whole body, whether it is given as text, bytes, a file or chunks."""
    if hasattr(body, "read"):
        body = body.read()
    if isinstance(body, str):
        return body.encode(encoding)
    if body is None or isinstance(body, bytes | bytearray | memoryview):
        return bytes(body or b"")
    return b"".join(_bytes(chunk, encoding) for chunk in body)


def _text_headers(headers: Any) -> Headers:
    def text(value: object) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return [(text(name), text(value)) for name, value in headers.items()]


def _pairs(response: dict[str, Any]) -> Headers:
    return [(name, value) for name, values in response["headers"].items() for value in values]
