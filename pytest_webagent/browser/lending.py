"""Sessions that lend their page to a user's code: for one action, or for the whole episode."""

from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from playwright.async_api import Page

from pytest_webagent.browser.act.execute import Executor
from pytest_webagent.browser.network.page_scripts import run_in_frames
from pytest_webagent.browser.network.writes import WriteGuard
from pytest_webagent.browser.pages.debuggable import CDP_URLS
from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.pages.tab import Tab, Timing
from pytest_webagent.browser.pages.target import call_of
from pytest_webagent.browser.pages.wait_clock import WaitClock
from pytest_webagent.browser.session import SETTLE_SECONDS, VIRTUAL_STEP_MS, Session
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, InputError
from pytest_webagent.core.task import Task
from pytest_webagent.redaction.mask import Mask

T = TypeVar("T")


class LendingSession(Session):
    @property
    def frozen(self) -> bool:
        """While a dialog is open, no call to the page would return."""
        return bool(self._tabs.dialogs)

    @property
    def dialog(self) -> OpenDialog | None:
        return next(iter(self._tabs.dialogs), None)

    @property
    def tab(self) -> Tab:
        return self._tabs.active

    @property
    def executor(self) -> Executor:
        return self._executor

    @property
    def mask(self) -> Mask:
        return self._mask

    async def adopt(self, page: Page) -> None:
        """Make a page that was open before the episode began one of its tabs."""
        await self._hang_guard(self._tabs.adopt(page))

    @property
    def wait_clock(self) -> WaitClock:
        return self._timing.clock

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

    async def rest(self) -> None:
        await self._hang_guard(self._settle(0))

    async def unhindered(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run code that reads the page, within the hang limit. None if a dialog opened."""
        return await self._hang_guard(work)

    async def lend(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run code that uses the page as if it were an action. None if it opened a dialog."""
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


def session_of(environment: Environment, user: str) -> LendingSession:
    if not isinstance(environment, LendingSession):
        raise InputError(f"{user} cannot be used on a task that does not run in webagent's browser")
    return environment


class DrivenSession(LendingSession):
    """The agent uses the page when it likes, so time passes by itself and dialogs are its own."""

    def __init__(self, page: Page, task: Task, timing: Timing, *args: Any, **kwargs: Any) -> None:
        self._epoch_ms = timing.epoch_ms
        seconds = min(timing.settle_seconds, SETTLE_SECONDS)
        real = replace(timing, epoch_ms=None, settle_seconds=seconds)
        super().__init__(page, task, real, *args, **kwargs)

    async def _start(self, page: Page) -> None:
        if self._epoch_ms is not None:  # Goals and pages that hold a date stay the same.
            await page.context.clock.set_system_time(self._epoch_ms / 1000)
        await super()._start(page)
        self._filter.leaks.typed = True  # Such an agent has the values, and types unseen.
        # With no listener Playwright dismisses a dialog, as an agent that uses it expects. One
        # that comes over CDP answers dialogs itself, and must find them still open.
        self._tabs.ignore_dialogs()
        if page.context in CDP_URLS:
            self._tabs.listen(page.context, "dialog", lambda _: None)
