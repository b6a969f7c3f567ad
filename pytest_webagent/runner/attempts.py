"""Attempts at an episode: each runs under the watchdog, and a transient error brings another."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack
from dataclasses import replace
from functools import partial
from inspect import isclass, isroutine

from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.supervision import is_responsive
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.results.folder import explain_write_error, is_disk_full
from pytest_webagent.runner.builder import EpisodeSpec, PlanBuilder
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.watchdog import Blocked, Watchdog

_TRANSIENT = (Ending.BROWSER, Ending.SITE, Ending.PROVIDER)
_DIED = "the browser or Playwright's driver died"


class Attempt:
    """One attempt at an episode. It gets an ending even if it is cancelled or never returns."""

    def __init__(
        self, builder: PlanBuilder, spec: EpisodeSpec, number: int, carry_on: bool
    ) -> None:
        self.spec, self.number = spec, number
        self.plan = builder.build(spec, number, carry_on=carry_on)
        self.episode: Episode | None = None
        """The result, once `end` or `cut_off` has been called."""
        self.browser: Browser | None = None
        """The browser that it runs in. Whoever opens the page sets this."""
        self.crash: BaseException | None = None
        """What the agent or the check raised, if that ended the episode."""
        self._folder = builder.folder.path
        self._so_far: Callable[[EpisodeStop], Episode] | None = None

    async def play(
        self,
        page: AbstractAsyncContextManager[Page | EpisodePage],
        *,
        own_context: bool,
        give_up: Callable[[], None] = lambda: None,
        time_limit: float | None = None,
    ) -> Episode:
        """Run the episode. The watchdog calls `give_up` if it cannot free a blocked event loop."""
        with ExitStack() as stack:

            def on_start(clock: AgentClock, so_far: Callable[[EpisodeStop], Episode]) -> None:
                self._so_far = so_far
                if self.plan.agent_is_async:
                    stack.callback(Watchdog(clock, give_up).close)

            try:
                episode = await run_episode(
                    self.plan,
                    page,
                    own_context=own_context,
                    on_start=on_start,
                    on_crash=partial(setattr, self, "crash"),
                    time_limit=time_limit,
                )
            except InputError:
                raise
            except Exception as error:
                if self._so_far and is_disk_full(error):
                    cause = explain_write_error(error, self._folder)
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
        """Take `episode` as the result, with its name and with settings spelled for the user."""
        calls, call_log = episode.calls, self.plan.call_log
        if call_log and not call_log.cassette.replaying:  # This run paid for an earlier attempt's.
            calls = tuple(replace(call, live=True) for call in calls)
        detail = self.spec.settings.front_end.spell(episode.detail)
        self.episode = replace(episode, task=self.spec.identity.task, calls=calls, detail=detail)

    def end_blocked(self) -> None:
        """End an attempt whose agent blocked the event loop for good, as a failure."""
        assert self._so_far is not None
        verdict = Verdict(False, "the page could not be graded, as the agent never let go of it")
        self.end(replace(self._so_far(Blocked()), verdict=verdict))

    def cut_off(self, cause: str) -> None:
        """End the attempt as `cancelled`, as far as it came, if it began and has not ended."""
        if self.episode is None and self._so_far is not None:
            self.end(self._so_far(EpisodeStop(Ending.CANCELLED, cause)))

    @property
    def may_be_retried(self) -> bool:
        """Whether the attempt ended in a transient error, and starting again is safe."""
        episode, agent = self.episode, self.spec.pair.agent.source
        if episode is None or episode.ending not in _TRANSIENT or episode.fatal:
            return False
        if self.spec.settings.for_a_person and any(step.actions for step in episode.steps):
            return False  # An action on a person's real account must not happen twice.
        return isclass(agent) or isroutine(agent)  # An instance would keep this attempt's state.

    async def _lost_its_browser(self) -> bool:
        return self.browser is not None and not await is_responsive(self.browser)


def attempts_at(builder: PlanBuilder, spec: EpisodeSpec, last: dict[str, int]) -> Iterator[Attempt]:
    """Yield an attempt for the caller to play and end, and another after each transient error.

    `last` holds the number of each episode's latest attempt, and is kept up to date.
    """
    key = spec.identity.id
    for retry in range(1 + spec.settings.retries):
        attempt = Attempt(builder, spec, last.get(key, 0) + 1, bool(retry) or spec.settings.resume)
        last[key] = attempt.number
        yield attempt
        if not attempt.may_be_retried:
            return
