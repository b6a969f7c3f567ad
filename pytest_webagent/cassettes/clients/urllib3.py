"""urllib3, and with it requests and botocore."""

import inspect
from functools import partial
from io import BytesIO
from typing import Any

from pytest_webagent.cassettes.clients.http_client import (
    absolute_url,
    body_bytes,
    decoded_headers,
    text_headers,
)
from pytest_webagent.cassettes.messages import Request, Response, reason
from pytest_webagent.cassettes.patching import patch
from pytest_webagent.cassettes.routing import current


def install(urllib3: Any) -> None:
    patch(urllib3.HTTPConnectionPool, "urlopen", partial(_urlopen, urllib3))


def _urlopen(urllib3: Any, urlopen: Any, pool: Any, *args: Any, **kwargs: Any) -> Any:
    if (cassette := current()) is None:
        return urlopen(pool, *args, **kwargs)
    names = list(inspect.signature(urlopen).parameters)[1:]
    given = dict(zip(names, args, strict=False)) | kwargs
    body = body_bytes(given.get("body"))
    url = absolute_url(pool.scheme, pool.host, pool.port, given["url"])
    headers = text_headers(given.get("headers") or pool.headers)
    call = cassette.call(Request(given["method"], url, headers, body))
    reply, original = call.reply, None
    if reply is None:
        if given.get("body") is not None:
            given["body"] = body
        with call.live() as keep:
            response = urlopen(pool, **given | {"preload_content": True, "decode_content": True})
            response.release_conn()
            reply = Response(response.status, decoded_headers(response), response.data or b"")
            keep(reply)
        original = response._original_response  # requests takes cookies from it.
    return urllib3.HTTPResponse(
        BytesIO(reply.body),
        headers=reply.headers,
        status=reply.status,
        reason=reason(reply.status),
        version=11,
        preload_content=given.get("preload_content", True),
        original_response=original,
        request_method=given["method"],
        request_url=given["url"],
    )
