"""aiohttp, through a client middleware. Replies are built from vcrpy's stand-ins."""

from functools import partial
from typing import Any

from pytest_webagent.cassettes.messages import Request, Response, reason
from pytest_webagent.cassettes.patching import patch
from pytest_webagent.cassettes.routing import Recorder, current
from pytest_webagent.core.checkpoint import before_call


def install(aiohttp: Any) -> None:
    patch(aiohttp.ClientSession, "_request", _request)


async def _request(request: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
    cassette = current()
    if cassette and not hasattr(session, "_middlewares"):
        cassette.unrecordable("aiohttp before version 3.12")
    elif cassette:
        theirs = kwargs.get("middlewares")
        theirs = session._middlewares if theirs is None else theirs
        kwargs["middlewares"] = (*(theirs or ()), partial(_middleware, cassette))
    return await request(session, *args, **kwargs)


async def _middleware(cassette: Recorder, request: Any, send: Any) -> Any:
    from vcr.stubs.aiohttp_stubs import MockStream

    if "upgrade" in request.headers:
        cassette.unrecordable("a WebSocket")
        return await send(request)
    body = await request.body.as_bytes() if request.body else b""
    await before_call(request.method)
    call = cassette.call(
        Request(request.method, str(request.url), list(request.headers.items()), body)
    )
    if call.reply:
        response, content = _replayed(request, call.reply), call.reply.body
    else:
        with call.live() as keep:
            response = await send(request)
            try:
                content = await response.content.read()
            except BaseException:
                response.close()
                raise
            keep(Response(response.status, list(response.headers.items()), content))
    response.content = MockStream(content)
    return response


def _replayed(request: Any, reply: Response) -> Any:
    from aiohttp import ClientResponse
    from multidict import CIMultiDict, CIMultiDictProxy
    from vcr.stubs.aiohttp_stubs import MockClientResponse

    # vcrpy knows each version's constructor. The methods are to be aiohttp's own.
    response = MockClientResponse(request.method, request.url, request.request_info)
    response.__class__ = ClientResponse
    response._traces = []
    response.status, response.reason = reply.status, reason(reply.status)
    response._headers = CIMultiDictProxy(CIMultiDict(reply.headers))
    response._raw_headers = tuple((name.encode(), value.encode()) for name, value in reply.headers)
    return response
