"""Send a task's headers and HTTP credentials only to the hosts that are meant to have them.

Playwright sends a context's extra headers to every host. So an episode takes them off the context,
and adds them to each request that may have them.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import APIResponse, BrowserContext, Error, Page, WebSocketRoute

from pytest_webagent.browser.network.hosts import AllowedHosts, is_same_origin
from pytest_webagent.browser.network.interception import Interception, changed_headers, headers_of
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.browser.pages.launch import best_effort
from pytest_webagent.browser.playwright_internals import (
    Fetch,
    creation_options,
    routed_web_sockets,
    set_http_credentials,
    wrapped_api_calls,
)
from pytest_webagent.core.environment import Attached
from pytest_webagent.core.task import NOWHERE, Task
from pytest_webagent.redaction.credentials import origin_of

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 20  # Playwright's default.
_HANDSHAKE_SECONDS = 5


@contextlib.asynccontextmanager
async def scoped_headers(page: Page, task: Task, *, own_context: bool) -> AsyncIterator[None]:
    """Limit a context's headers and HTTP credentials to the task's hosts during a block.

    A context that is not the episode's own gets them back afterwards.
    """
    context = page.context
    logins = creation_options(context).get("httpCredentials") or []
    logins = [logins] if isinstance(logins, Mapping) else logins
    async with contextlib.AsyncExitStack() as stack:
        # With `allowed_hosts`, no other host can ask for the credentials.
        if logins and task.allowed_hosts is None and not _has_unknown_start(task):
            await set_http_credentials(context, _bound_to(task.url, logins))
            if not own_context:
                stack.push_async_callback(_quietly, partial(set_http_credentials, context), logins)
        if headers := extra_headers(context, task):
            if own := _context_headers(context):
                await context.set_extra_http_headers({})
                if not own_context:
                    stack.push_async_callback(_quietly, context.set_extra_http_headers, own)
            scope = _HeaderScope(task, headers)
            await scope.start(page)
            stack.push_async_callback(scope.stop)
            await stack.enter_async_context(
                routed_web_sockets(context, lambda _: True, scope.connect)
            )
            stack.enter_context(wrapped_api_calls(context, scope.fetch))
        yield


def extra_headers(context: BrowserContext, task: Task) -> dict[str, str]:
    """Return the headers that the context was made with, together with those of the task."""
    headers = {**_context_headers(context), **(task.headers or {})}
    return dict({name.lower(): (name, value) for name, value in headers.items()}.values())


class _HeaderScope:
    """Adds headers to the requests, WebSockets and `page.request` calls that may have them."""

    def __init__(self, task: Task, headers: dict[str, str]) -> None:
        self._headers, self._hosts = headers, AllowedHosts(task.header_hosts)
        self._start = None if _has_unknown_start(task) else task.url
        self._interception = Interception(self._handle)
        self._connecting = asyncio.Lock()

    async def start(self, page: Page) -> None:
        self._context = page.context
        await self._interception.start(page, "a task with headers")
        await self._interception.pause([{}])

    async def stop(self) -> None:
        await self._interception.stop()

    def _covers(self, url: str) -> bool:
        """Whether a request to this address may have the task's headers."""
        return is_same_origin(url, self._start or "") or self._hosts.allows(url)

    async def _handle(self, event: Json) -> None:
        """Add the task's headers to a paused request that may have them, or take them off."""
        url, changes = event["request"]["url"], dict[str, str | None]()
        is_ours = partial(self._interception.is_ours, event["frameId"])
        if self._start is None and event["resourceType"] == "Document" and await is_ours():
            self._start = url
        if self._covers(url):
            changes.update(self._headers)
        else:  # A request that began while a WebSocket was connecting has them already.
            sent = headers_of(event)
            changes.update({k: None for k, v in self._headers.items() if sent.get(k.lower()) == v})
        if changes and await is_ours():
            headers = changed_headers(event, changes)
            await self._interception.send("continueRequest", event, headers=headers)
        else:
            await self._interception.send("continueRequest", event)

    async def connect(self, route: WebSocketRoute) -> None:
        """Connect one WebSocket at a time, as only a whole page can be given headers for one."""
        async with self._connecting, contextlib.AsyncExitStack() as stack:
            begun = asyncio.Event()

            def on_socket(socket: Any) -> None:
                if urlsplit(socket.url)[1:4] == urlsplit(route.url)[1:4]:
                    begun.set()

            for page in self._context.pages:
                page.on("websocket", on_socket)
                stack.callback(page.remove_listener, "websocket", on_socket)
                if self._covers(route.url):
                    await _quietly(page.set_extra_http_headers, self._headers)
                    stack.push_async_callback(_quietly, page.set_extra_http_headers, {})
            route.connect_to_server()
            await best_effort(begun.wait(), _HANDSHAKE_SECONDS)

    async def fetch(self, fetch: Fetch, url: str, **options: Any) -> APIResponse:
        """Make a call of `page.request`, with the headers on each hop that may have them.

        Playwright would carry them along a redirect to another host.
        """
        url = urljoin(creation_options(self._context).get("baseURL") or "", url)
        own = {name.lower(): value for name, value in (options.pop("headers", None) or {}).items()}
        limit, strict = options.pop("max_redirects", None), options.pop("fail_on_status_code", None)
        for _ in range(1 + (_MOST_REDIRECTS if limit is None else limit)):
            ours = {k.lower(): v for k, v in self._headers.items() if self._covers(url)}
            response = await fetch(url, headers=ours | own, max_redirects=0, **options)
            location = response.headers.get("location")
            if limit == 0 or not (response.status in _REDIRECTS and location):
                if strict and not 200 <= response.status < 400:
                    raise Error(f"{response.status} {response.status_text}")
                return response
            url = urljoin(response.url, location)
            options, own = _after_redirect(response, url, options, own)
        raise Error("Max redirect count exceeded")


def _after_redirect(
    response: APIResponse, url: str, options: Json, headers: dict[str, str]
) -> tuple[Json, dict[str, str]]:
    """Return the options and headers for a redirect's next hop, by Playwright's rules."""
    method, dropped = (options.get("method") or "GET").upper(), {"params", "cookie"}
    posted = response.status in (301, 302) and method == "POST"
    if posted or (response.status == 303 and method not in ("GET", "HEAD")):
        dropped |= {"method", "data", "form", "multipart", "content-type", "content-length"}
    if origin_of(url) != origin_of(response.url):
        dropped.add("authorization")
    return (
        {name: value for name, value in options.items() if name not in dropped},
        {name: value for name, value in headers.items() if name not in dropped},
    )


def _bound_to(start: str, logins: list[Json]) -> list[Any]:
    """Return HTTP credentials, with each that names no origin limited to that of `start`."""
    origin = origin_of(start)
    upgraded = origin.replace("http://", "https://", 1)
    origins = dict.fromkeys(each for each in (origin, upgraded) if is_same_origin(each, start))
    return [
        {**login, "origin": each}
        for login in logins
        for each in ([login["origin"]] if login.get("origin") else origins)
    ]


def _has_unknown_start(task: Task) -> bool:
    """Whether code in another process picks the task's site, by opening its first page."""
    return isinstance(task, Attached) and task.url == NOWHERE


def _context_headers(context: BrowserContext) -> dict[str, str]:
    listed = creation_options(context).get("extraHTTPHeaders") or ()
    return {each["name"]: each["value"] for each in listed}


async def _quietly(call: Any, argument: object) -> None:
    """Make a call to a page or context that may have closed or hung."""
    await best_effort(call(argument), _HANDSHAKE_SECONDS)
