"""Every use of Playwright's private API. A test fails if a release moves one of these parts."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from playwright.async_api import APIResponse, BrowserContext

Fetch = Callable[..., Awaitable[APIResponse]]
_SHORTHANDS = ("delete", "get", "head", "patch", "post", "put")


def loop_of(playwright_object: Any) -> asyncio.AbstractEventLoop:
    """Return the event loop that a page, context or browser of Playwright belongs to."""
    loop: asyncio.AbstractEventLoop = playwright_object._loop
    return loop


def creation_options(context: BrowserContext) -> dict[str, Any]:
    """Return the options that a context was made with, under their names in the protocol."""
    return dict(context._impl_obj._options)


async def set_http_credentials(context: BrowserContext, logins: list[Any]) -> None:
    """Replace a context's HTTP credentials. The public method came with Playwright 1.66."""
    if hasattr(context, "set_http_credentials"):
        await context.set_http_credentials(logins)
        return
    takes_list = isinstance(creation_options(context)["httpCredentials"], list)
    given = {"httpCredentials": logins if takes_list else logins[0]}
    channel: Any = context._impl_obj._channel
    await channel.send("setHTTPCredentials", None, given)


@contextlib.contextmanager
def wrapped_api_calls(context: BrowserContext, wrapper: Fetch) -> Iterator[None]:
    """Send each call of `page.request` to `wrapper(fetch, url, **options)` during a block.

    `fetch` makes the real call. The browser never sees these requests and Playwright has no hook
    for them, so the methods are replaced on the context's one `request` object.
    """
    inner, methods = context.request.fetch, vars(context.request)
    before = {name: methods[name] for name in (*_SHORTHANDS, "fetch") if name in methods}

    async def call(method: str | None, /, url: str, **options: Any) -> APIResponse:
        return await wrapper(inner, url, method=method or "GET", **options)

    async def fetch(url_or_request: Any, method: str | None = None, **options: Any) -> APIResponse:
        if isinstance(request := url_or_request, str):
            return await call(method, request, **options)
        given = {"headers": request.headers, "data": request.post_data_buffer}
        given |= {name: value for name, value in options.items() if value is not None}
        return await call(method or request.method, request.url, **given)

    methods.update({name: partial(call, name.upper()) for name in _SHORTHANDS}, fetch=fetch)
    try:
        yield
    finally:
        for name in (*_SHORTHANDS, "fetch"):
            del methods[name]
        methods.update(before)
