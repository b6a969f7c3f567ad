"""One attempt at an episode. It has an ending even if the runner never gets to give it one."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.pooled_page import PooledPage
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.plugin.supervision import answers
from pytest_webagent.plugin.watchdog import Blocked, Watchdog
from pytest_webagent.results.folder import explain_write_error, is_disk_full
from pytest_webagent.results.record import Identity
from pytest_webagent.runner import Plan, run_episode

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run

_DIED = "the browser or Playwright's driver died"


class Attempt:
    def __init__(self, run: "Run", plan: Plan, identity: Identity, number: int) -> None:
        self.plan, self.number = plan, number
        self.episode: Episode | None = None
        self.read: set[str] | None = None
        """The attributes of the episode that the test has read. None until it gets the episode."""
        self.browser: Browser | None = None
        self._run, self._identity = run, identity
        self._so_far: Callable[[EpisodeStop], Episode] | None = None

    def place(
        self,
        loop: asyncio.AbstractEventLoop,
        page: AbstractAsyncContextManager[Page | PooledPage],
        *,
        own_context: bool,
    ) -> None:
        self.loop, self._page, self._own_context = loop, page, own_context

    async def play(self) -> Episode:
        with ExitStack() as stack:

            def on_start(clock: AgentClock, so_far: Callable[[EpisodeStop], Episode]) -> None:
                self._so_far = so_far
                if self.plan.agent_is_async:
                    stack.callback(Watchdog(clock, partial(self._run.abandon, self.loop)).close)

            try:
                episode = await run_episode(
                    self.plan, self._page, own_context=self._own_context, on_start=on_start
                )
            except InputError:
                raise
            except Exception as error:
                if self._so_far and is_disk_full(error):
                    cause = explain_write_error(error, self._run.home.path)
                    return self._so_far(EpisodeStop(Ending.CANCELLED, cause, fatal=True))
                if self._so_far and await self._lost_its_browser():
                    return self._so_far(EpisodeStop(Ending.BROWSER, _DIED))
                raise
        # A dying browser can look like a page that the agent has left, or a check that raised.
        explained = episode.passed or episode.fatal or episode.ending is Ending.BROWSER
        if not explained and await self._lost_its_browser():
            return replace(episode, ending=Ending.BROWSER, detail=_DIED, verdict=None)
        return episode

    def end(self, episode: Episode) -> None:
        calls, call_log = episode.calls, self.plan.call_log
        if (
            call_log and not call_log.cassette.replaying
        ):  # This run paid for those of an earlier attempt.
            calls = tuple(replace(call, live=True) for call in calls)
        self.episode = replace(episode, task=self._identity.task, calls=calls)

    def end_blocked(self) -> None:
        assert self._so_far is not None
        verdict = Verdict(False, "the page could not be graded, as the agent never let go of it")
        self.end(replace(self._so_far(Blocked()), verdict=verdict))

    def cut_off(self, cause: str) -> None:
        """End it as far as it came, if it began and has not ended."""
        if self.episode is None and self._so_far is not None:
            self.end(self._so_far(EpisodeStop(Ending.CANCELLED, cause)))

    async def _lost_its_browser(self) -> bool:
        return self.browser is not None and not await answers(self.browser)
