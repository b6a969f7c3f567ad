"""Grade an episode, and refuse a check that passes whatever the agent does."""

import asyncio
import contextlib
from collections.abc import Mapping, Set
from dataclasses import replace

from playwright.async_api import Error

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.browser.session import HANG_SECONDS, BrowserSession
from pytest_webagent.core import checks
from pytest_webagent.core.checks.page import visible_text
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Verdict, watch
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.task import Task, has_own_grader
from pytest_webagent.runner.state import EpisodeState

_PAGE_CHECKS = ("url", "text", "script")
"""The named checks that can hold before the agent has said anything, cheapest first."""
_AGENTS_OWN = frozenset({"ending", "detail", "answer", "steps", "calls"})
_START_CHECK_SECONDS = 5  # A script may wait for something that only the agent brings about.
_REMEDY = (
    "so a pass would prove nothing. Check for something that the agent must bring about, or set "
    "passes_at_start on a task that is meant to change nothing."
)


async def with_visible_text(state: EpisodeState, episode: Episode) -> Episode:
    """The episode with the last page's text as the `text` check reads it, and with its script.

    An observation's text is kept only if the page cannot be read any more. It takes in some text
    that no person sees, and what was typed into an editor.
    """
    episode = replace(episode, script=await state.script.finish())
    if (page := state.environment.page) is not None:
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(HANG_SECONDS):
                return replace(episode, text=await visible_text(page, state.mask))
    return episode


async def grade(state: EpisodeState, episode: Episode) -> Verdict | None:
    """The task's verdict on the episode. A replay that cannot vouch for a pass ends in an error."""
    watched, read = watch(episode)
    with state.replay.grading(episode) if state.replay else contextlib.nullcontext():
        verdict = await _verdict(state, episode, watched, read)
    if state.replay:
        state.replay.graded(replace(episode, verdict=verdict), answer_read="answer" in read)
    return verdict


async def _verdict(
    state: EpisodeState, episode: Episode, watched: Episode, read: Set[str]
) -> Verdict | None:
    """Run the task's check on the `watched` copy. One that raises is a `grader` error."""
    plan, judge = state.plan, state.plan.judge
    if judge and plan.call_log:
        judge = plan.call_log.as_judge(judge, len(state.steps))
    logging = plan.call_log.grading(len(state.steps)) if plan.call_log else contextlib.nullcontext()
    try:
        async with asyncio.timeout(max(plan.limits.timeout, HANG_SECONDS)):
            with logging:
                verdict = await plan.task.grade(state.environment.page, watched, judge)
    except EpisodeStop as stop:
        if stop.ending.is_error:
            raise
        # A judge's refusal is not the agent's, and must not leave the episode ungraded.
        stop.ending = Ending.GRADER
        raise
    except (InputError, asyncio.CancelledError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise EpisodeStop(Ending.GRADER, describe_crash("the check", error)) from None
    if verdict is None:
        return None
    # A function may have effects, so it is not tried on the start page. This finds it out instead.
    ignored_agent = callable(plan.task.check) and _AGENTS_OWN.isdisjoint(read)
    if (
        verdict.passed
        and ignored_agent
        and _must_change(plan.task)
        and _did_nothing(state, episode)
    ):
        message = f"the task's check holds although the agent stopped without acting, {_REMEDY}"
        raise EpisodeStop(Ending.GRADER, message)
    return replace(verdict, reason=state.mask.hide(verdict.reason))


async def refuse_checks_that_hold_at_start(state: EpisodeState) -> None:
    """End the episode as a `grader` error if the task's named checks all hold on the start page."""
    task, session = state.plan.task, state.environment
    wanted = task.check
    if not (
        isinstance(wanted, Mapping) and set(wanted) <= set(_PAGE_CHECKS) and _must_change(task)
    ):
        return
    if not isinstance(session, BrowserSession) or session.frozen:
        return
    start = state.episode(EpisodeStop(Ending.DONE, ""))
    evidence = checks.Evidence(session.page, start, None, task.url, state.mask)

    async def all_hold() -> bool:
        try:
            async with asyncio.timeout(_START_CHECK_SECONDS):
                for name in _PAGE_CHECKS:
                    if name in wanted and not await checks.apply({name: wanted[name]}, evidence):
                        return False
        except (EpisodeStop, TimeoutError):  # A script may be able to run only on a later page.
            return False
        return True

    if await session.run_with_hang_limit(all_hold()):
        names = ", ".join(wanted)
        message = f"the task's checks ({names}) already hold before the first action, {_REMEDY}"
        raise EpisodeStop(Ending.GRADER, message)


def _must_change(task: Task) -> bool:
    """Whether the task's `check` alone decides, and is not declared to hold from the start."""
    return not task.passes_at_start and not has_own_grader(task)


def _did_nothing(state: EpisodeState, episode: Episode) -> bool:
    """Whether the agent neither acted on the page nor finished."""
    names = {action.name for step in episode.steps for action in step.actions}
    acted = state.plan.driving or names - {"report_infeasible"}
    return not acted and not episode.ending.is_finished
