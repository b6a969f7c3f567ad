"""Stop the requests that an episode must not send."""

import asyncio
import base64
import contextlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, Page, WebSocketRoute

from pytest_webagent.browser.network.hosts import (
    AllowedHosts,
    host_of,
    is_same_origin,
    secret_hosts,
)
from pytest_webagent.browser.network.interception import (
    Interception,
    body_of,
    changed_headers,
    headers_of,
    is_response,
)
from pytest_webagent.browser.network.leaks import LeakDetector
from pytest_webagent.browser.pages.devtools import Json, call_of, run_in_frames
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.browser.playwright_internals import routed_web_sockets
from pytest_webagent.core.hooks import Instrument
from pytest_webagent.core.task import Task
from pytest_webagent.redaction import secrets_of

READ_METHODS = ("GET", "HEAD", "OPTIONS")
MESSAGE = "WebSocket message"
LONGEST_BODY = 2000
_MOST_BLOCKED = 200
_LONGEST_ADDRESS = 2000
_WRITING_TYPES = ("Document", "XHR", "Fetch", "Ping")
_STATIC_TYPES = ("Script", "Stylesheet", "Font")


@dataclass(frozen=True)
class Write:
    """A request that may change something on a site, or a WebSocket message."""

    method: str
    """An HTTP method, or `MESSAGE`."""
    url: str
    body: str
    """The start of the body. In a page's report it is empty unless the body is a text."""
    beacon: bool = False


class WriteGuard(Protocol):
    """Decides which writes may leave the browser."""

    def note(self, write: Write, page: Page, timer: int | None) -> None:
        """Take a page's report that it is sending a write. A worker's writes have no report.

        `timer` is set if a timer sent it: the number of the action that set the timer, or 0.
        """

    async def allows(self, write: Write) -> bool:
        """Decide on a write, which is held until this returns."""

    def close(self) -> None:
        """Stop asking anybody about writes, as the episode is over."""


class RequestFilter:
    """Applies three rules to what pages send: allowed hosts, secrets, and the approval of writes.

    HTTP requests are paused in the browser. WebSockets, WebRTC and WebTransport cannot be, so
    page scripts cover them. A task that needs none of the rules gets no interception or script.
    """

    def __init__(
        self,
        task: Task,
        tabs: Tabs,
        on_blocked: Callable[[str], None],
        on_leak: Callable[[str, bool], None],
    ) -> None:
        """Prepare a filter that reports what it stops to two callbacks.

        `on_blocked` gets the address of a tab's navigation to a host that is not allowed. `on_leak`
        gets the host that was denied a secret, and whether a tab was navigating to it.
        """
        self.leaks = LeakDetector(secrets_of(task))
        self._tabs, self._on_blocked, self._on_leak = tabs, on_blocked, on_leak
        self._page_hosts = AllowedHosts(task.allowed_hosts)
        self._hosts = AllowedHosts(None) if task.loads_from_any_host else self._page_hosts
        self._trusted = secret_hosts(task)
        self._interception, self._undo = Interception(self._handle), contextlib.AsyncExitStack()
        self._guard: WriteGuard | None = None
        self._decisions: dict[tuple[str, str], asyncio.Task[bool]] = {}
        self._binding = f"__webagent_{uuid.uuid4().hex}"
        self._limited: set[BrowserContext | Page] = set()
        self._reporting: set[BrowserContext | Page] = set()
        self._context: BrowserContext | None = None
        self._blocked: set[tuple[str, str, str]] = set()
        self.active = False
        """Whether any rule is in force."""

    @property
    def blocked(self) -> tuple[dict[str, str], ...]:
        """The `method`, `url` and `reason` of each distinct HTTP request that was not sent."""
        listed = sorted(self._blocked)
        return tuple({"method": method, "url": url, "reason": why} for url, method, why in listed)

    @property
    def awaiting_agent(self) -> bool:
        """Whether the page has been observed and not acted on since, so that it sends by itself."""
        return self._tabs.awaiting_agent

    async def start(self) -> None:
        if self._page_hosts.restricted or self.leaks:
            await self._apply()

    async def guard_writes(self, guard: WriteGuard) -> None:
        """Hold each write until `guard` has decided on it."""
        self._guard = guard
        await self._apply()

    async def stop(self, *, closing: bool) -> None:
        """Lift the rules. In a context that is `closing`, secrets and writes stay held until then.

        A page sends beacons as it closes, and its timers run on during the task's teardown.
        """
        if (context := self._context) is None:
            return
        self._page_hosts = self._hosts = AllowedHosts(None)
        self._tabs.on_adopted = None
        if self._guard:
            self._guard.close()
        if closing:
            context.once("close", self._release)
        else:
            await asyncio.gather(self._release(context), self._remove_scripts())

    async def admits(self, event: Json) -> bool:
        """Whether a paused request may be sent. The caller passes any other to `refuse`."""
        request, frame_id = event["request"], event["frameId"]
        url, navigates = request["url"], event["resourceType"] == "Document"
        if self._page_hosts.restricted and not self._page_hosts.allows(url):
            if navigates and await self._is_tab(frame_id):
                self._on_blocked(url)
                return self._note_blocked(event, "host")
            if self._hosts.restricted and await self._is_in_context(frame_id):
                return self._note_blocked(event, "host")
        if self._carries_secret(event) and await self._is_agents(frame_id):
            self._on_leak(host_of(url), navigates and await self._is_tab(frame_id))
            return self._note_blocked(event, "secret")
        if (write := self._write_in(event)) and self._guard and await self._is_agents(frame_id):
            key = str(event.get("networkId", event["requestId"])), url
            if key not in self._decisions:  # A HAR's interceptor asks about the same request.
                self._decisions[key] = asyncio.create_task(self._guard.allows(write))
            return await self._decisions[key] or self._note_blocked(event, "approval")
        return True

    def _note_blocked(self, event: Json, reason: str) -> bool:
        """List a request as blocked, without the parts of its address that may hold a secret."""
        url = urlsplit(event["request"]["url"])
        hidden = self.leaks.in_text(url.path) or len(url.path) > _LONGEST_ADDRESS
        address = f"{url.scheme}://{host_of(url.geturl())}{'/' if hidden else url.path}"
        if len(self._blocked) < _MOST_BLOCKED:
            self._blocked.add((address, event["request"]["method"], reason))
        return False

    async def refuse(self, event: Json, interception: Interception) -> None:
        """Fail a request that `interception` has paused, and close a popup opened for it."""
        if event["resourceType"] == "Document":
            await self._close_empty_popup(event["frameId"])
        # An aborted navigation leaves the page where it was; any other failure replaces it.
        await interception.send("failRequest", event, errorReason="Aborted")

    async def _apply(self) -> None:
        """Set up the interception and the scripts that the rules in force need."""
        page = self._tabs.active.page
        if self._context is None:
            await self._interception.start(page, "a task with allowed_hosts, secrets or approvals")
            self._context, self.active = page.context, True
        types = _WRITING_TYPES if self._guard else ("Document",)
        await self._interception.pause(
            [{}] if self._limits_connections else [{"resourceType": each} for each in types]
        )
        if self._tabs.shared and not self._page_hosts.restricted:  # Leave the person's tabs alone.
            self._tabs.on_adopted = self._add_scripts
            for tab in list(self._tabs.all):
                await self._add_scripts(tab.page)
        else:
            await self._add_scripts(page.context)

    @property
    def _limits_connections(self) -> bool:
        return self._hosts.restricted or bool(self.leaks)

    async def _add_scripts(self, scope: BrowserContext | Page) -> None:
        """Install the page scripts that limit connections and report writes in `scope`."""
        trusted = self._trusted.for_script if self.leaks and not self._hosts.restricted else None
        if self._limits_connections and scope not in self._limited:
            self._limited.add(scope)
            if trusted:
                routed = routed_web_sockets(scope, self._socket_tells_secret, self._refuse_socket)
                await self._undo.enter_async_context(routed)
            hosts = {"hosts": self._hosts.for_script, "workerHosts": trusted}
            await self._add_script(scope, "connections", hosts)
        if self._guard or trusted:
            if scope not in self._reporting:
                self._reporting.add(scope)
                binding = await scope.expose_binding(self._binding, self._on_report)
                await self._undo.enter_async_context(binding)
            settings = {"binding": self._binding, "trusted": trusted, "writes": bool(self._guard)}
            await self._add_script(scope, "outgoing", settings | {"longest": LONGEST_BODY})

    async def _add_script(self, scope: BrowserContext | Page, name: str, settings: object) -> None:
        """Run a script in the open and later documents of `scope`. A call with None ends it."""
        source = call_of(name, settings)
        self._undo.push_async_callback(run_in_frames, scope, call_of(name))
        await self._undo.enter_async_context(await scope.add_init_script(source))
        await run_in_frames(scope, source)

    async def _remove_scripts(self) -> None:
        with contextlib.suppress(Error):  # A page has closed.
            await self._undo.aclose()

    def _socket_tells_secret(self, url: str) -> bool:
        return self.active and self._is_untrusted(url) and self.leaks.in_request(url, {}, b"")

    async def _refuse_socket(self, route: WebSocketRoute) -> None:
        self._on_leak(host_of(route.url), False)
        await route.close(code=1008, reason="the address holds a secret")

    async def _release(self, _: BrowserContext) -> None:
        self.active = False
        await self._interception.drain()
        await self._interception.stop()

    async def _handle(self, event: Json) -> None:
        if is_response(event):
            await self._handle_response(event)
        elif not await self.admits(event):
            await self.refuse(event, self._interception)
        else:
            await self._interception.send("continueRequest", event, **await self._changes(event))

    async def _changes(self, event: Json) -> Json:
        """Return the arguments of `continueRequest` for a request that is admitted."""
        changes: Json = {}
        referrer = headers_of(event).get("referer", "")
        # The start address may hold a secret. That is no reason to keep a page from its pictures.
        tells = self._is_untrusted(event["request"]["url"]) and self.leaks.in_text(referrer)
        if tells and await self._is_agents(event["frameId"]):
            origin = f"{urlsplit(referrer).scheme}://{host_of(referrer)}/"
            changes["headers"] = changed_headers(event, {"Referer": origin})
        if self._limits_connections and event["resourceType"] == "Other":  # A worker's script.
            changes["interceptResponse"] = await self._is_agents(event["frameId"])
        return changes

    async def _handle_response(self, event: Json) -> None:
        """Give a worker a policy that limits its connections, as no page script runs in it."""
        headers, status = event.get("responseHeaders", []), event.get("responseStatusCode")
        kind = next((h["value"] for h in headers if h["name"].lower() == "content-type"), "")
        if "speculationrules" in kind.lower():  # What they prefetch is never paused.
            await self.refuse(event, self._interception)
        elif status and "script" in kind.lower():
            if self._hosts.restricted:
                sources = self._hosts.csp_sources("http", "https", "ws", "wss")
            else:
                sources = ["http:", "https:", *self._trusted.csp_sources("ws", "wss")]
            policy = " ".join(["connect-src data: blob:", *sources])
            headers = [*headers, {"name": "Content-Security-Policy", "value": policy}]
            await self._interception.send(
                "continueResponse", event, responseCode=status, responseHeaders=headers
            )
        else:
            await self._interception.send("continueRequest", event)

    async def _on_report(self, source: Json, report: Json) -> bool:
        """Take a report of outgoing.js. For a WebSocket message, say whether it may go ahead."""
        page, url, method = source["page"], str(report["url"]), str(report["method"])
        if self._tabs.shared and all(tab.page is not page for tab in self._tabs.all):
            return True
        text = str(report["body"])
        body = base64.b64decode(text) if report.get("binary") else text.encode(errors="replace")
        if method == MESSAGE and self._is_untrusted(url) and self.leaks.in_body(body):
            self._on_leak(host_of(url), False)
            return False
        if not self._guard:
            return True
        write = Write(method, url, _start_of(body))
        self._guard.note(write, page, report.get("timer"))
        return method != MESSAGE or await self._guard.allows(write)

    def _is_untrusted(self, url: str) -> bool:
        return bool(self.leaks) and not self._trusted.allows(url)

    def _carries_secret(self, event: Json) -> bool:
        """Whether a paused request would take a secret to a host that may not have it."""
        if not self._is_untrusted(url := event["request"]["url"]):
            return False
        headers = {name: value for name, value in headers_of(event).items() if name != "referer"}
        static = event["resourceType"] in _STATIC_TYPES
        address = url + event["request"].get("urlFragment", "")  # The page there can read it.
        return self.leaks.in_request(address, headers, body_of(event), static=static)

    def _write_in(self, event: Json) -> Write | None:
        """Return a paused request as a write, or None if no guard needs to decide on it."""
        request, kind = event["request"], event["resourceType"]
        if not self._guard or request["method"] in READ_METHODS or "redirectedRequestId" in event:
            return None
        # The browser sends these by itself: for a link's `ping` attribute, and to report errors.
        if kind == "CSPViolationReport" or "ping-to" in headers_of(event):
            return None
        return Write(request["method"], request["url"], _start_of(body_of(event)), kind == "Ping")

    async def _is_in_context(self, frame_id: str) -> bool:
        return self._is_in_tabs(frame_id) or await self._interception.is_ours(frame_id)

    def _is_in_tabs(self, frame_id: str) -> bool:
        return any(frame_id in tab.activity.frames for tab in self._tabs.all)

    async def _is_agents(self, frame_id: str) -> bool:
        """Whether a frame or worker is the episode's, and not that of a person's own tab."""
        if self._is_in_tabs(frame_id) or not self._tabs.shared:
            return await self._is_in_context(frame_id)
        pages = [tab.page for tab in self._tabs.all]
        target = (await self._interception.targets()).get(frame_id, {"type": "iframe"})
        if target["type"] == "iframe":
            return await self._interception.may_hold(pages, frame_id)
        if target["type"] == "page":
            return self._is_in_tabs(target.get("openerId", ""))
        return any(is_same_origin(target["url"], f.url) for page in pages for f in page.frames)

    async def _is_tab(self, frame_id: str) -> bool:
        return (await self._interception.targets()).get(frame_id, {}).get("type") == "page"

    async def _close_empty_popup(self, frame_id: str) -> None:
        page = next((tab.page for tab in self._tabs.all if tab.target.frame_id == frame_id), None)
        with contextlib.suppress(Error):
            if page is None and await self._is_tab(frame_id):
                self._tabs.popup_settled()
                await self._interception.cdp.send("Target.closeTarget", {"targetId": frame_id})
            elif page is not None and page.url == "about:blank" and await page.opener():
                self._tabs.popup_settled()
                await page.close()


class FilteredInstrument(Instrument):
    """An instrument that intercepts requests too, and must ask the episode's filter about each.

    Chromium offers a request to interceptors in no fixed order, so this one may get it first.
    """

    request_filter: RequestFilter | None = None
    """The episode's filter, which the browser session sets when it starts."""


def _start_of(body: bytes) -> str:
    """Return as much of a request's body as a guard is shown, as text."""
    return body[: 4 * LONGEST_BODY].decode(errors="replace")[:LONGEST_BODY]
