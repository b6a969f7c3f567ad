"""Run one episode from its plan: set it up, play it, grade it, and clear up whatever happens."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from playwright.async_api import Error, Page

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.browser.network.headers import scoped_headers
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.browser.session import HANG_SECONDS, BrowserSession, DrivenSession
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment, Standalone
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.episode import without_secrets
from pytest_webagent.runner.driving import let_drive
from pytest_webagent.runner.grading import (
    grade,
    refuse_checks_that_hold_at_start,
    with_visible_text,
)
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.remembering import recall, remember
from pytest_webagent.runner.stages import run_stage
from pytest_webagent.runner.state import EpisodeState
from pytest_webagent.runner.stepping import take_steps

_SHORTEST_HANG_SECONDS = 10.0


async def run_episode(
    plan: Plan,
    page: AbstractAsyncContextManager[Page | EpisodePage],
    *,
    own_context: bool = True,
    on_start: Callable[[AgentClock, Callable[[EpisodeStop], Episode]], None] | None = None,
    on_crash: Callable[[BaseException], None] = lambda _: None,
    time_limit: float | None = None,
) -> Episode:
    """Run an episode. A fault becomes its ending, and only bad input and cancellation are raised.

    `on_start` gets the agent's clock and, for an episode that is cancelled or never returns, a
    function that any thread may call to end it as far as it came, with its model calls.
    `on_crash` gets the exception with which the agent or the check ended the episode.
    `page` is not entered for a task that brings its own environment.
    `time_limit` counts every second until the episode is graded, not only the agent's.
    """
    state = EpisodeState(plan)
    if on_start:
        on_start(state.clock, lambda stop: _settled(plan, state.episode(stop)))
    try:
        state.recalled = await recall(plan, plan.task.url)
        playing = _play(state, _environment(plan, page, own_context), on_crash)
        episode = await _within(time_limit, playing)
        if episode is None:
            episode = state.episode(EpisodeStop(Ending.TIMEOUT, "the time limit was reached"))
            plan = replace(plan, lesson_model=None)  # No time is left to ask it.
    except BaseException as error:
        if plan.call_log:
            plan.call_log.cassette.close()
        if isinstance(error, asyncio.CancelledError):
            await remember(plan, state.episode(EpisodeStop(Ending.CANCELLED, "")))
        raise
    finally:
        state.host.close()
    for instrument in () if isinstance(plan.task, Standalone) else plan.instruments:
        episode = instrument.conclude(episode)
    return await remember(plan, _settled(plan, episode))


async def _within(seconds: float | None, playing: Awaitable[Episode]) -> Episode | None:
    """The result of `playing`, or None if it takes longer than `seconds`."""
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await playing
    except TimeoutError:
        if not deadline.expired():
            raise
        return None


async def _play(
    state: EpisodeState,
    opening: AbstractAsyncContextManager[Environment],
    on_crash: Callable[[BaseException], None],
) -> Episode:
    """Open the task, let the agent act until the episode ends, and grade it."""
    plan = state.plan
    try:
        async with opening as environment:
            try:
                await state.open(environment)
                await refuse_checks_that_hold_at_start(state)
                await state.start_agent()
                await (let_drive if plan.driving else take_steps)(state)
            except EpisodeStop as stop:
                if stop.ending.is_error:
                    raise
                episode = state.episode(stop)
            await environment.finish(plan.downloads)
            episode = await with_visible_text(state, episode)
            return replace(episode, verdict=await grade(state, episode), seconds=state.seconds)
    except EpisodeStop as stop:
        crash = stop.__cause__ or stop.__context__
        if crash and stop.ending in (Ending.AGENT_CRASH, Ending.GRADER):
            on_crash(crash)
        return state.episode(stop)
    except Error as error:
        return state.episode(EpisodeStop(Ending.BROWSER, cause_of(error)))
    except Exception as error:
        if isinstance(error, InputError) or not isinstance(plan.task, Standalone):
            raise
        return state.episode(EpisodeStop(Ending.SITE, describe_crash("the environment", error)))


@contextlib.asynccontextmanager
async def _environment(
    plan: Plan, opening: AbstractAsyncContextManager[Page | EpisodePage], own_context: bool
) -> AsyncIterator[Environment]:
    """What the agent acts on, a browser session or the task's own, between set-up and teardown."""
    task = plan.task
    async with contextlib.AsyncExitStack() as stack:
        page = None
        if not isinstance(task, Standalone):
            opened = EpisodePage.of(await stack.enter_async_context(opening))
            page = opened.page
            await stack.enter_async_context(scoped_headers(page, task, own_context=own_context))
            for instrument in plan.instruments:
                await instrument.start(page)
                stack.push_async_callback(instrument.stop, page)
        stack.push_async_callback(run_stage, "teardown", task.teardown, page)
        await run_stage("set-up", task.setup, page)
        if isinstance(task, Standalone):
            yield await stack.enter_async_context(task.environment())
            return
        session = (DrivenSession if plan.driving else BrowserSession)(
            opened,
            task,
            own_context=own_context,
            hang_seconds=min(HANG_SECONDS, max(plan.limits.timeout, _SHORTEST_HANG_SECONDS)),
            clock=task.start_time,
            dismiss_cookie_banners=plan.dismiss_cookie_banners,
            instruments=plan.instruments,
        )
        yield await stack.enter_async_context(session)


def _settled(plan: Plan, episode: Episode) -> Episode:
    """The episode with its secrets masked and its model calls added. This saves its cassette."""
    episode = without_secrets(episode, secrets := secrets_of(plan.task))
    if plan.call_log is None:
        return episode
    return plan.call_log.whole_calls.attached_to(
        plan.call_log.settle(episode), driving=bool(plan.driving), has_secrets=bool(secrets)
    )
