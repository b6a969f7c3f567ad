"""httpx and its fork httpx2, which the anthropic and openai SDKs use."""

from contextlib import aclosing, closing
from functools import partial
from typing import Any

from pytest_webagent.cassettes.messages import Request, Response
from pytest_webagent.cassettes.patching import patch
from pytest_webagent.cassettes.routing import Recorder, current
from pytest_webagent.core.checkpoint import before_call


def install(httpx: Any) -> None:
    patch(httpx.HTTPTransport, "handle_request", partial(_send, httpx))
    patch(httpx.AsyncHTTPTransport, "handle_async_request", partial(_send_async, httpx))


def _send(httpx: Any, send: Any, transport: Any, request: Any) -> Any:
    if (cassette := _cassette_for(request)) is None:
        return send(transport, request)
    call = cassette.call(_request(request, request.read()))
    if call.reply:
        return _replayed(httpx, call.reply)
    with call.live() as keep:
        response = send(transport, request)
        with closing(response.stream):
            raw = b"".join(response.stream)
        keep(_rewound(httpx, response, raw))
    return response


async def _send_async(httpx: Any, send: Any, transport: Any, request: Any) -> Any:
    if (cassette := _cassette_for(request)) is None:
        return await send(transport, request)
    await before_call(request.method)
    call = cassette.call(_request(request, await request.aread()))
    if call.reply:
        return _replayed(httpx, call.reply)
    with call.live() as keep:
        response = await send(transport, request)
        async with aclosing(response.stream):
            raw = b"".join([chunk async for chunk in response.stream])
        keep(_rewound(httpx, response, raw))
    return response


def _cassette_for(request: Any) -> Recorder | None:
    cassette = current()
    if cassette and "upgrade" in request.headers:
        cassette.unrecordable("a WebSocket")
        return None
    return cassette


def _request(request: Any, body: bytes) -> Request:
    return Request(request.method, str(request.url), request.headers.multi_items(), body)


def _replayed(httpx: Any, reply: Response) -> Any:
    return httpx.Response(reply.status, headers=reply.headers, stream=httpx.ByteStream(reply.body))


def _rewound(httpx: Any, response: Any, raw: bytes) -> Response:
    """Let the client read the response from its start, and return a decompressed copy."""
    response.stream = httpx.ByteStream(raw)
    copy = httpx.Response(response.status_code, headers=response.headers, stream=response.stream)
    return Response(response.status_code, response.headers.multi_items(), copy.read())
