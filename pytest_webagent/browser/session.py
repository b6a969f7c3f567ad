"""The browser session: the environment of an episode that runs in a browser.

No call to a session waits longer than the hang limit, whatever the page does.
"""

import asyncio
import contextlib
import gc
import logging
import re
from collections.abc import Coroutine, Hashable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Error, Page, Request

from pytest_webagent.browser.act.execute import Executor, blocked
from pytest_webagent.browser.act.secret_entry import (
    SecretEntry,
)
from pytest_webagent.browser.network.filter import FilteredInstrument, RequestFilter, WriteGuard
from pytest_webagent.browser.network.hosts import AllowedHosts
from pytest_webagent.browser.observe.capture import capture
from pytest_webagent.browser.observe.excerpt import Extent
from pytest_webagent.browser.observe.files import Files
from pytest_webagent.browser.observe.masking import masked, masked_lines
from pytest_webagent.browser.observe.snapshot import PageSnapshot, snapshot_of
from pytest_webagent.browser.pages.devtools import call_of, run_in_frames
from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.hang_guard import HangGuard
from pytest_webagent.browser.pages.launch import best_effort, cause_of
from pytest_webagent.browser.pages.tab import VIRTUAL_STEP_MS, Tab, Timing
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.browser.record.downloads import keep_download
from pytest_webagent.core import truncation
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.hooks import Instrument
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.task import Task, is_open_already
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.mask import Mask

HANG_SECONDS = 30.0
SETTLE_SECONDS = 5.0
LONGEST_WAIT_MS = 60_000
VIRTUAL_EPOCH = datetime(2024, 1, 1, 12, tzinfo=UTC)
_WHEEL_FRAMES = 3  # A wheel scrolls on the compositor, and the page hears of it frames later.
_MOST_BANNERS = 3
_DOWN = ("CONNECTION_REFUSED", "CONNECTION_TIMED_OUT", "ADDRESS_UNREACHABLE", "NAME_NOT_RESOLVED")
_LONG_TEXT = re.compile("\x02([^\x03]{0,60})[^\x03]*\x03")  # As element.js marks it.
_NETWORK_ERROR = re.compile(r"(net::ERR_\w+)(?: at (\S+))?")
_UNKNOWN_KEY = re.compile(r'(?i)unknown key\W*?"(.*)"')
_log = logging.getLogger(__name__)
T = TypeVar("T")


class BrowserSession:
    """The browser of one episode: the runner observes it, acts on it and waits for it here."""

    def __init__(
        self,
        page: Page | EpisodePage,
        task: Task,
        *,
        own_context: bool,
        hang_seconds: float = HANG_SECONDS,
        settle_seconds: float | None = None,
        clock: datetime | None = None,
        dismiss_cookie_banners: bool = False,
        instruments: Iterable[Instrument] = (),
    ) -> None:
        """Prepare a session, which `async with` then starts and stops.

        `own_context` says that the page's context was made for this episode alone. With `clock`,
        pages run on the virtual clock from that instant (UTC by default).
        """
        self._first = EpisodePage.of(page)
        page, self.cdp_url = self._first.page, self._first.cdp_url
        self._task, self._own_context, self._hang_seconds = task, own_context, hang_seconds
        clock = clock or (VIRTUAL_EPOCH if task.virtual_clock else None)
        if settle_seconds is None:
            # A virtual clock promises that load changes nothing, so it waits as long as it can.
            settle_seconds = min(hang_seconds / 3, hang_seconds if clock else SETTLE_SECONDS)
        self._epoch_ms = (
            round(clock.replace(tzinfo=clock.tzinfo or UTC).timestamp() * 1000) if clock else None
        )
        self._timing = timing = self._timing_for(settle_seconds)
        self.wait_clock, self._dismiss_banners = timing.clock, dismiss_cookie_banners
        # Our override would take a user's own along when it ends, and would undo a phone's layout.
        self._may_emulate = own_context and not task.context_args.get("is_mobile")
        self._tabs = Tabs(self._first, timing)
        self._hang_guard = HangGuard(self._tabs, page.context.browser, hang_seconds, timing.clock)
        self._filter = RequestFilter(task, self._tabs, self._on_blocked, self._on_leak)
        for instrument in instruments:
            if isinstance(instrument, FilteredInstrument):
                instrument.request_filter = self._filter
        self.mask = Mask(secrets_of(task), task.site_aliases)
        self._files = Files(self.mask.hide)
        hosts = AllowedHosts(task.allowed_hosts)
        self.executor = Executor(self._tabs, hosts, task.files, self.mask.shows_secret)
        self._secret_entry = SecretEntry(task, self._tabs, self._filter.leaks)
        self._outage: str | None = None
        self._blocked: list[str] = []
        """The addresses that tabs were not allowed to open during the current action."""
        self._refusals: list[str] = []
        """Why other requests were not sent. The agent is told after its current or next action."""
        self._muted: set[str] = set()
        """Hosts that the start page sends a secret by itself, which no action is blamed for."""
        self._acted = False
        self._last = PageSnapshot(Observation(goal="", url=self.mask.hide(page.url), title=""))

    async def __aenter__(self) -> Self:
        try:
            await self._hang_guard(self._start(self._first.page))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        """Stop the session. A context that is not the episode's own is left as it was found."""
        await self._hang_guard.cancel()
        await self._tabs.stop()
        if self.executor.left_no_state and not self._tabs.interrupted.is_set():
            self._first.tab = next((t for t in self._tabs.all if t.page is self._first.page), None)
        with contextlib.suppress(TimeoutError):
            # A page that hangs never confirms.
            async with asyncio.timeout(2 if self._own_context else SETTLE_SECONDS):
                for open_dialog in () if self._own_context else self._tabs.dialogs:
                    await best_effort(open_dialog.dialog.dismiss())
                await self._filter.stop(closing=self._own_context)
                if not self._own_context:
                    await self.executor.release_held()
                    for tab in list(self._tabs.all):
                        await tab.detach()

    @property
    def tab(self) -> Tab:
        return self._tabs.active

    @property
    def dialog(self) -> OpenDialog | None:
        """The JavaScript dialog that must be answered next, if one is open."""
        return next(iter(self._tabs.dialogs), None)

    @property
    def frozen(self) -> bool:
        """Whether a dialog is open, in which case no call to the page would return."""
        return bool(self._tabs.dialogs)

    @property
    def blocked_requests(self) -> tuple[dict[str, str], ...]:
        """The requests that the episode's rules kept from being sent."""
        return tuple({**each, "url": self.mask.hide(each["url"])} for each in self._filter.blocked)

    @property
    def page(self) -> Page:
        """The Playwright page of the active tab."""
        return self.tab.page

    @property
    def place(self) -> Hashable:
        """A value that changes when the last observation's element ids stop being valid."""
        tab = self._tabs.active
        return tab, tab.activity.documents, tab.page.url.partition("#")[0]

    async def open(self) -> str:
        """Bring the page to the task's start, and return the goal."""

        async def opening() -> str:
            try:
                goal = await self._task.open(self.page)
            except Error as error:
                if refusal := self._take_refusal():
                    raise EpisodeStop(Ending.SITE, refusal) from None
                if "net::" in error.message or error.name == "TimeoutError":
                    raise EpisodeStop(Ending.SITE, cause_of(error)) from None
                raise
            if is_open_already(self._task):
                await self.tab.finish_loading()
            await self._settle(VIRTUAL_STEP_MS)
            return goal

        return self._first.goal or await self._hang_guard(opening()) or self._task.goal

    async def poll(self) -> Ending | None:
        """Ask the task whether it has ended by itself, and return its ending if so."""
        if self._tabs.dialogs:
            return None
        return await self._hang_guard(self._task.poll(self.page), extra=self._task.poll_seconds)

    async def observe(
        self,
        *,
        screenshot: bool,
        max_tokens: int | None = truncation.DEFAULT_TOKENS,
        viewport_only: bool = False,
    ) -> PageSnapshot:
        """Read the active tab, or its open dialog. Tree and HTML each keep to `max_tokens`."""
        if not self._tabs.dialogs:
            with _collector_paused():
                snapshot = await self._hang_guard(self._look(screenshot, max_tokens, viewport_only))
            self._last = snapshot or self._last
            if self._outage:
                raise EpisodeStop(Ending.SITE, self._outage)
        self._tabs.awaiting_agent = True
        if not self._tabs.dialogs:
            return self._last
        # Behind a dialog the page is frozen: it can be neither read nor used.
        last, url = self._last.observation, self.mask.hide(self.page.url)
        root = Element("", "RootWebArea", last.title, properties={"url": url})
        nodes = truncation.fit(
            (root, *masked_lines(self._tabs.dialogs[0].nodes, self.mask)), max_tokens
        )
        shown = replace(last, url=url, nodes=nodes, render_html=str)
        return PageSnapshot(shown, (self._last.state, shown.tree), self._last.text)

    async def perform(self, action: Action) -> None:
        """Carry out an action and let the page settle. An ActionError is shown to the agent."""
        wait_ms = action.arguments["wait_ms"] if action.name == "noop" else None
        if wait_ms is not None and not 0 <= wait_ms <= LONGEST_WAIT_MS:
            raise ActionError(f"noop: wait_ms must be from 0 to {LONGEST_WAIT_MS}")
        self._begin_action()
        self._tabs.awaiting_agent = False
        if self._tabs.dialogs:
            await self._protect_secrets(action)
            if await self._tabs.dialogs[0].answer(action):
                self._tabs.dialog_closed()
                await self._resume()
        else:
            extra = (wait_ms or 0) / 1000 + self.executor.device.seconds_for(action)
            await self._hang_guard(self._perform(action, wait_ms), extra=extra)
        if refusal := self._take_refusal():
            raise ActionError(refusal)

    async def finish(self, downloads: Path | None) -> None:
        """Dismiss open dialogs so that the page can be graded, and save its downloads."""
        for _ in range(10):  # A page can open dialogs without end.
            if not self._tabs.dialogs:
                break
            with contextlib.suppress(Error):
                await self._tabs.dialogs[0].dialog.dismiss()
            self._tabs.dialog_closed()
            await self._resume()
        if downloads is None:
            return
        for number, download in enumerate(self._tabs.downloads):
            name = self.mask.hide(download.suggested_filename)
            path = downloads / (Path(name).name or "download")
            path = path.with_stem(f"{path.stem}-{number}") if path.exists() else path
            await best_effort(
                keep_download(download, path, secrets_of(self._task)), self._hang_seconds
            )

    async def run_as_action(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run code that uses the page, then let the page settle. Return None if a dialog opened."""
        if self.frozen:
            work.close()
            raise ActionError("a dialog is open. Answer it first")

        async def settled() -> T:
            try:
                result = await work
            except ActionError:
                await self._settle(VIRTUAL_STEP_MS)
                raise
            await self._settle(VIRTUAL_STEP_MS)
            return result

        self._begin_action()
        result = await self._hang_guard(settled())
        if refusal := self._take_refusal():
            raise ActionError(refusal)
        return result

    async def run_with_hang_limit(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run code that reads the page, within the hang limit. Return None if a dialog opened."""
        return await self._hang_guard(work)

    async def settle(self) -> None:
        """Wait until the page's requests and timers have finished. Virtual time stands still."""
        await self._hang_guard(self._settle(0))

    async def adopt(self, page: Page) -> None:
        """Make a page that was open before the episode began one of its tabs."""
        await self._hang_guard(self._tabs.adopt(page))

    async def guard_writes(self, guard: WriteGuard) -> None:
        """Hold each write that a page sends until `guard` has decided on it."""
        await self._hang_guard(self._filter.guard_writes(guard))

    async def number_timers(self, number: int) -> None:
        """Mark the timers that the active tab sets from now on with an action's number, or 0."""
        if not self.frozen:
            await self._hang_guard(run_in_frames(self.page, call_of("number_timers", number)))

    def refuse(self, reason: str) -> None:
        """Tell the agent, after its current or next action, why a request was not sent."""
        self._refusals.append(reason)

    def _timing_for(self, settle_seconds: float) -> Timing:
        """Choose the clock that the episode's pages run on."""
        return Timing(settle_seconds, self._epoch_ms)

    async def _start(self, page: Page) -> None:
        """Attach to the first page, and install the clock and the request filter."""
        kept, self._first.tab = self._first.tab, None
        await self._tabs.start(kept)
        self._tabs.listen(page.context, "requestfailed", self._on_request_failed)
        if self._own_context and not kept:
            page.set_default_navigation_timeout(0)  # It would run on while a dialog is open.
            # Only Playwright can reach a popup or a foreign frame before its scripts run.
            await page.context.add_init_script(self._timing.script)
        size, scale = page.viewport_size, self._task.context_args.get("device_scale_factor", 1)
        if self._may_emulate and size and scale != 1:
            await self._tabs.active.emulate(size["width"], size["height"], scale)
        await self._filter.start()

    async def _perform(self, action: Action, wait_ms: float | None) -> None:
        """Run an action and let the page settle, even if it failed. Then look at its result."""
        tab, failure, confirm = self._tabs.active, None, None
        try:
            await self._protect_secrets(action)
            confirm = await getattr(self.executor, action.name)(**action.arguments)
        except ActionError as error:
            failure = str(error)
        except Error as error:
            if not tab.page.is_closed():  # A click that closes its popup has done its work.
                failure = self._explain(action, error)
        frames = _WHEEL_FRAMES if action.name.startswith("scroll") else 1
        await self._settle(VIRTUAL_STEP_MS if wait_ms is None else wait_ms, frames)
        if confirm and tab is self._tabs.active:
            try:
                failure = await confirm()
            except ActionError as error:
                failure = str(error)
            except Error:  # The document has gone, so the action did something.
                pass
        if failure:
            raise ActionError(_LONG_TEXT.sub(r"\1", self.mask.hide(failure)))

    async def _resume(self) -> None:
        """Let the work that a dialog interrupted finish, and then let the page settle."""
        if await self._hang_guard.resume():
            await self._hang_guard(self._settle(0))

    async def _settle(self, advance_ms: float, frames: int = 1) -> None:
        """Wait for the active tab to settle, and again if another tab became active."""
        self._tabs.awaiting_agent = False
        settled = None
        while settled is not self._tabs.active or not self._tabs.all:
            await self._tabs.catch_up()
            settled = self._tabs.active
            await settled.settle(advance_ms, frames)
            await self._tabs.catch_up()

    async def _look(
        self, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> PageSnapshot:
        """Capture the active tab, mask its secrets, and turn it into a snapshot."""
        extent = Extent(truncation.characters_in(max_tokens), viewport_only)
        await self._tabs.catch_up()
        for _ in range(_MOST_BANNERS if self._dismiss_banners else 0):
            if not await self.executor.dismiss_cookie_banner():
                break
            await self._settle(VIRTUAL_STEP_MS)
        while True:
            await self._tabs.catch_up()
            tab = self._tabs.active
            try:
                taken = await capture(
                    tab, extent, screenshot=screenshot, may_emulate=self._may_emulate
                )
            except Error:
                if not tab.page.is_closed():
                    raise
            else:
                if tab is self._tabs.active:
                    break
        self.executor.scale, self.executor.density = taken.view["scale"], taken.view["density"]
        taken, hide = masked(taken, self.mask), self.mask.hide
        tabs = await self._tabs.describe(taken.document.url, taken.document.title)
        tabs = tuple(each._replace(url=hide(each.url), title=hide(each.title)) for each in tabs)
        files = await self._files.lines(tab, taken.document, self._tabs.downloads, extent)
        messages = partial(tab.activity.messages.observe, hide=hide)
        return snapshot_of(taken, tabs, files, max_tokens, viewport_only, messages)

    def _on_request_failed(self, request: Request) -> None:
        """Note that the task's own site is down, which ends the episode at the next observation."""
        down = (request.failure or "").endswith(_DOWN)
        if down and urlsplit(request.url)[:2] == urlsplit(self._task.url.lower())[:2]:
            self._outage = f"the site went down: {request.failure} at {request.url}"

    def _on_blocked(self, url: str) -> None:
        self._blocked.append(self.mask.hide(url))
        self._tabs.popup_settled()

    def _on_leak(self, host: str, navigated: bool) -> None:
        """Note for the agent that a request with a secret in it was not sent to `host`."""
        if not (navigated or self._acted):
            self._muted.add(host)
        if navigated or host not in self._muted:
            why = "it holds a secret, and that host is not in the task's allowed_hosts"
            self.refuse(self.mask.hide(f"a request to {host} was not sent: {why}"))

    def _begin_action(self) -> None:
        self._acted = True
        self.tab.activity.messages.begin_step()
        self._blocked.clear()

    def _take_refusal(self) -> str | None:
        """Return the first reason why a request was not sent, if any, and forget the rest."""
        refusals = [*map(blocked, self._blocked), *sorted(self._refusals)]
        self._refusals.clear()
        return next(iter(refusals), None)

    async def _protect_secrets(self, action: Action) -> None:
        """Refuse an action that would type or paste a secret into another site's page."""
        if self.mask.types_secret(action):
            await self._secret_entry.check_typing(action)
        else:
            await self._secret_entry.check_pasting(action, self.executor.held)

    def _explain(self, action: Action, error: Error) -> str:
        """Word a Playwright error for the agent, so that a new release changes no observation."""
        cause = cause_of(error)
        if failed := _NETWORK_ERROR.search(cause):
            return " at ".join(filter(None, failed.groups()))
        if key := _UNKNOWN_KEY.search(cause):
            return f'Unknown key: "{key[1]}"'
        _log.debug("%s failed: %s", action.name, self.mask.hide(error.message))
        return "the browser could not carry out the action. The page may have changed"


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause Python's garbage collector, which would walk a large page's nodes again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def session_of(environment: Environment, user: str) -> BrowserSession:
    """Return the environment as a browser session, or raise InputError that names `user`."""
    if not isinstance(environment, BrowserSession):
        raise InputError(f"{user} cannot be used on a task that does not run in webagent's browser")
    return environment


class DrivenSession(BrowserSession):
    """The session of an agent that drives the page itself, with Playwright or over CDP.

    Such an agent uses the page when it likes, so time passes by itself and it answers dialogs.
    """

    def show_dialogs(self) -> None:
        """Have observations show dialogs and actions answer them, for an agent that uses ours."""
        self._tabs.track_dialogs()

    def _timing_for(self, settle_seconds: float) -> Timing:
        return Timing(min(settle_seconds, SETTLE_SECONDS))

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if self._epoch_ms is not None and not self._own_context:  # Playwright cannot uninstall it.
            await best_effort(self._first.page.context.clock.set_system_time(datetime.now(UTC)))

    async def _start(self, page: Page) -> None:
        if self._epoch_ms is not None:  # Goals and pages that hold a date stay the same.
            await page.context.clock.set_system_time(self._epoch_ms / 1000)
        await super()._start(page)
        self._filter.leaks.typed = True  # Such an agent has the values, and types unseen.
        # With no listener Playwright dismisses a dialog, as an agent that uses it expects. One
        # that comes over CDP answers dialogs itself, and must find them still open.
        self._tabs.ignore_dialogs()
        if self.cdp_url:
            self._tabs.listen(page.context, "dialog", lambda _: None)
