"""From a plan to an episode: set the stage, play, grade, and clear up whatever happens."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from playwright.async_api import Error, Page

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.browser.launch import cause_of
from pytest_webagent.browser.lending import DrivenSession, LendingSession
from pytest_webagent.browser.loan import Loan
from pytest_webagent.browser.network.headers import scoped_headers
from pytest_webagent.browser.session import HANG_SECONDS
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment, Standalone
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.runner.course import Course
from pytest_webagent.runner.driving import let_drive
from pytest_webagent.runner.grading import (
    grade,
    refuse_checks_that_hold_at_start,
    with_visible_text,
)
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.remembering import recall, remember
from pytest_webagent.runner.secrecy import without_secrets
from pytest_webagent.runner.stages import run_stage
from pytest_webagent.runner.stepping import take_steps

_SHORTEST_HANG_SECONDS = 10.0


async def run_episode(
    plan: Plan,
    page: AbstractAsyncContextManager[Page | Loan],
    *,
    own_context: bool = True,
    on_start: Callable[[AgentClock, Callable[[EpisodeStop], Episode]], None] | None = None,
    time_limit: float | None = None,
) -> Episode:
    """Whatever goes wrong becomes the episode's ending. Only bad input and cancellation are raised.

    `on_start` gets the agent's clock and, for an episode that is cancelled or never returns, a
    function that any thread may call to end it as far as it came, with its model calls.
    `page` is not entered for a task that brings its own environment.
    `time_limit` counts every second until the episode is graded, not only the agent's.
    """
    course = Course(plan)
    if on_start:
        on_start(course.clock, lambda stop: _settled(plan, course.episode(stop)))
    try:
        course.recalled = await recall(plan, plan.task.url)
        episode = await _within(time_limit, _play(course, _environment(plan, page, own_context)))
        if episode is None:
            episode = course.episode(EpisodeStop(Ending.TIMEOUT, "the time limit was reached"))
            plan = replace(plan, lesson_model=None)  # No time is left to ask it.
    except BaseException as error:
        if plan.ledger:
            plan.ledger.tape.close()
        if isinstance(error, asyncio.CancelledError):
            await remember(plan, course.episode(EpisodeStop(Ending.CANCELLED, "")))
        raise
    finally:
        course.host.close()
    for instrument in () if isinstance(plan.task, Standalone) else plan.instruments:
        episode = instrument.conclude(episode)
    return await remember(plan, _settled(plan, episode))


async def _within(seconds: float | None, playing: Awaitable[Episode]) -> Episode | None:
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await playing
    except TimeoutError:
        if not deadline.expired():
            raise
        return None


async def _play(course: Course, opening: AbstractAsyncContextManager[Environment]) -> Episode:
    plan = course.plan
    try:
        async with opening as environment:
            try:
                await course.open(environment)
                await refuse_checks_that_hold_at_start(course)
                await course.start_agent()
                await (let_drive if plan.driving else take_steps)(course)
            except EpisodeStop as stop:
                if stop.ending.is_error:
                    raise
                episode = course.episode(stop)
            await environment.finish(plan.downloads)
            episode = await with_visible_text(course, episode)
            return replace(episode, verdict=await grade(course, episode), seconds=course.seconds)
    except EpisodeStop as stop:
        return course.episode(stop)
    except Error as error:
        return course.episode(EpisodeStop(Ending.BROWSER, cause_of(error)))
    except Exception as error:
        if isinstance(error, InputError) or not isinstance(plan.task, Standalone):
            raise
        return course.episode(EpisodeStop(Ending.SITE, describe_crash("the environment", error)))


@contextlib.asynccontextmanager
async def _environment(
    plan: Plan, opening: AbstractAsyncContextManager[Page | Loan], own_context: bool
) -> AsyncIterator[Environment]:
    task = plan.task
    async with contextlib.AsyncExitStack() as stack:
        page = loan = None
        if not isinstance(task, Standalone):
            opened = await stack.enter_async_context(opening)
            page, loan = (opened.page, opened) if isinstance(opened, Loan) else (opened, None)
            await stack.enter_async_context(scoped_headers(page, task, own_context=own_context))
            for instrument in plan.instruments:
                await instrument.start(page)
                stack.push_async_callback(instrument.stop, page)
        stack.push_async_callback(run_stage, "teardown", task.teardown, page)
        await run_stage("set-up", task.setup, page)
        if isinstance(task, Standalone):
            yield await stack.enter_async_context(task.environment())
            return
        assert page is not None
        session = (DrivenSession if plan.driving else LendingSession).on(
            page,
            task,
            own_context=own_context,
            hang_seconds=min(HANG_SECONDS, max(plan.limits.timeout, _SHORTEST_HANG_SECONDS)),
            clock=task._start_time,
            dismiss_cookie_banners=plan.dismiss_cookie_banners,
            loan=loan,
        )
        yield await stack.enter_async_context(session)


def _settled(plan: Plan, episode: Episode) -> Episode:
    episode = without_secrets(episode, plan.task._hidden)
    return plan.ledger.settle(episode) if plan.ledger else episode
