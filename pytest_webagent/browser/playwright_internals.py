"""Every use of Playwright's private API. A test fails if a release moves one of these parts."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from functools import cache, partial
from typing import Any, TypeVar

from playwright import async_api
from playwright._impl._async_base import mapping
from playwright._impl._sync_base import SyncBase
from playwright.async_api import APIResponse, BrowserContext, CDPSession, Error, Page

T = TypeVar("T")
Fetch = Callable[..., Awaitable[APIResponse]]
_SHORTHANDS = ("delete", "get", "head", "patch", "post", "put")


def loop_of(playwright_object: Any) -> asyncio.AbstractEventLoop:
    """Return the event loop that a page, context or browser of Playwright belongs to."""
    loop: asyncio.AbstractEventLoop = playwright_object._loop
    return loop


def is_sync(value: object) -> bool:
    """Whether a value is an object of Playwright's sync API."""
    return isinstance(value, SyncBase)


def as_async(sync_object: Any) -> Any:
    """Return the async API's object for one of the sync API. It lives on the same event loop."""
    _keep_apis_apart()
    return mapping.from_impl(sync_object._impl_obj)


@cache
def _keep_apis_apart() -> None:
    """Give the async API its own wrappers for objects of the sync API.

    Both APIs wrap the same inner objects and keep the wrapper in the same attribute, so each would
    be handed the other's. The async API's own objects are left as they are.
    """
    original = mapping.from_maybe_impl

    def from_maybe_impl(obj: Any, visited: Any = None) -> Any:
        wrapper = mapping._mapping.get(getattr(obj, "_api_impl_class", type(obj)))
        if wrapper is None or not _is_of_sync_api(obj):
            return original(obj, visited)
        if "_webagent_async" not in vars(obj):
            obj._webagent_async = wrapper(obj)
        return obj._webagent_async

    mapping.from_maybe_impl = from_maybe_impl  # type: ignore[method-assign]


def _is_of_sync_api(inner: Any) -> bool:
    return getattr(inner, "_dispatcher_fiber", None) is not None


def wait_in_sync_api(sync_object: Any, work: Coroutine[Any, Any, T]) -> T:
    """Run the event loop of a sync object, as each of its methods does, until `work` is done."""
    if sync_object._dispatcher_fiber.dead:  # Older releases would wait for ever.
        work.close()
        raise Error("Playwright has been stopped")
    result: T = sync_object._sync(work)
    return result


def extend_sync_expect(kind: type, assertions: Callable[[Any, Callable[[Any], Any]], Any]) -> None:
    """Make the sync API's `expect` return `assertions(actual, async_expect)` for a `kind`."""
    from playwright import sync_api

    original = sync_api.Expect._dispatch

    def dispatch(self: Any, actual: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(actual, kind):
            return original(self, actual, *args, **kwargs)
        return assertions(actual, lambda it: async_api.Expect._dispatch(self, it, *args, **kwargs))

    sync_api.Expect._dispatch = dispatch  # type: ignore[method-assign]


async def send_plain(cdp: CDPSession, method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Send a DevTools command. The public method copies each reply, which doubles its cost."""
    inner: Any = cdp._impl_obj
    reply: dict[str, Any] = await inner.send(method, params, **_no_timeout(type(inner).send))
    return reply


@cache
def _no_timeout(send: Callable[..., object]) -> dict[str, None]:
    """The argument that newer releases of Playwright require, and older ones refuse."""
    return {"timeout": None} if "timeout" in inspect.signature(send).parameters else {}


def listen_plain(cdp: CDPSession, event: str, listener: Callable[[Any], object]) -> None:
    """Listen for a DevTools event. The public method inspects the listener at every event."""
    cdp._impl_obj.on(event, listener)


def dialog_listeners(emitter: Page | BrowserContext) -> int:
    """Count those who listen for dialogs on a page or a context, through either API."""
    return len(emitter._impl_obj.listeners("dialog"))


@contextlib.asynccontextmanager
async def routed_web_sockets(
    scope: Page | BrowserContext, matches: Callable[[str], bool], handler: Callable[..., Any]
) -> AsyncIterator[None]:
    """Route WebSockets during a block. Playwright has no public way to remove one such route."""
    inner: Any = scope._impl_obj
    before = list(inner._web_socket_routes)
    await scope.route_web_socket(matches, handler)
    ours = [route for route in inner._web_socket_routes if route not in before]
    try:
        yield
    finally:
        inner._web_socket_routes = [r for r in inner._web_socket_routes if r not in ours]
        with contextlib.suppress(Error):  # It has closed.
            await inner._update_web_socket_interception_patterns()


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
