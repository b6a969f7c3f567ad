"""The loop for an agent that is asked for one step at a time."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import NoReturn

from playwright.async_api import Error

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import CUSTOM, Action, Custom
from pytest_webagent.core.agent import actions_in, text_of, thought_of
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Conversing
from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.threads import call_off_loop
from pytest_webagent.core.truncation import shorten
from pytest_webagent.runner.loop_detection import LoopDetector
from pytest_webagent.runner.state import EpisodeState, ended

MAX_UNREADABLE_REPLIES = 3
LONGEST_RESULT = 4000
_ENDINGS = {"send_msg_to_user": Ending.ANSWERED, "report_infeasible": Ending.INFEASIBLE}


async def take_steps(state: EpisodeState) -> NoReturn:
    """Observe, ask the agent and act, step after step, until an EpisodeStop ends the episode."""
    limits = state.plan.limits
    loops, unreadable = LoopDetector(limits.loop_limit), 0
    before = await state.observe()
    while len(state.steps) < limits.max_steps:
        state.steps.append(step := await _decide(state, before.observation))
        started = time.monotonic()
        results: list[Element] = []
        try:
            ending = await carry_out(state, step, results)
        except EpisodeStop as stop:
            await state.show_step()
            if not stop.ending.is_error:  # The page is graded, so it must be seen as it is.
                await state.observe(state.steps[-1].error)
            raise
        await state.show_step()
        after = await state.observe(state.steps[-1].error, tuple(results))
        state.amend_step(browser_seconds=time.monotonic() - started)
        if ending is not None:
            raise ended(ending)
        unreadable = 0 if step.actions else unreadable + 1
        if unreadable == MAX_UNREADABLE_REPLIES:
            message = f"{unreadable} replies in a row held no allowed action: {step.error}"
            raise EpisodeStop(Ending.UNPARSABLE, message)
        if step.actions and loops.is_stuck(before.state, step.actions, after.state):
            raise EpisodeStop(Ending.LOOP, "the agent kept repeating steps that led nowhere new")
        before = after
    raise state.out_of_steps()


async def _decide(state: EpisodeState, observation: Observation) -> Step:
    """The agent's next step. In a replay it decides on the recorded page, and not on today's."""
    if call_log := state.plan.call_log:
        call_log.end_if_recording_timed_out(observation.step)
    if (replay := state.replay) is None:
        return await _ask(state, observation)
    try:
        await replay.decided(step := await _ask(state, replay.show()))
    except EpisodeStop as stop:
        if not (stop.ending is Ending.CASSETTE_MISS and call_log and replay.can_heal):
            raise
        # The agent has seen the recorded page, and the model must be asked about today's.
        await state.restart_agent(replay.shown)
        call_log.cassette.go_live()
        await replay.decided(step := await _ask(state, replay.show()))
    return replace(step, observation=observation)


async def _ask(state: EpisodeState, observation: Observation) -> Step:
    """Ask the agent for one step, and read the actions in its reply."""
    started, answer = time.monotonic(), None
    try:
        with state.listening(observation.step):
            answer = await state.host.act(observation)
        actions, error = actions_in(answer), None
        state.actions.admit(actions)
    except ActionError as refusal:
        actions, error = (), str(refusal)
    return Step(
        observation=observation,
        actions=actions,
        reply=text_of(answer),
        thought=thought_of(answer),
        error=error,
        agent_seconds=time.monotonic() - started,
    )


async def carry_out(state: EpisodeState, step: Step, results: list[Element]) -> Ending | None:
    """Run a step's actions until one fails, navigates or ends the episode."""
    environment, actions = state.environment, step.actions
    place = environment.place
    state.amend_step(actions=())
    for count, action in enumerate(actions, start=1):
        left = len(actions) - count
        problem, ending = await _attempt(state, count - 1, action, results)
        if problem and len(actions) > 1:
            problem = f"{action}: {problem}"
        if left and not problem and not ending and environment.place != place:
            problem = f"{action} led to another page"
        if problem and left:
            problem += f". The {left} after it {'was' if left == 1 else 'were'} not run"
        if ending or problem:
            state.amend_step(error=problem)
            return ending
    return None


async def _attempt(
    state: EpisodeState, index: int, action: Action, results: list[Element]
) -> tuple[str | None, Ending | None]:
    """Aim one action at today's page and carry it out, if the guards allow it.

    Returns the error that the agent is to be told, and the ending that the action brought about.
    """
    replay, step = state.replay, state.steps[-1]
    state.amend_step(actions=(*step.actions, action))
    try:
        if replay:
            action, targets = await replay.aimed(index, action)
            fingerprints = (*step.fingerprints, targets)
            state.amend_step(actions=(*step.actions, action), fingerprints=fingerprints)
    except ActionError as error:
        return str(error), None
    try:
        await state.ask_guards("before_action", step.observation, action)
    except ActionError as refusal:
        if replay:
            replay.acted(index, action, state.mask.hide(str(refusal)), refused=True)
        return state.mask.hide(str(refusal)), None
    except EpisodeStop as stop:
        state.amend_step(error=state.mask.hide(f"it was not run: {stop}"))
        raise
    problem = await _perform(state, action, results)
    if replay:
        replay.acted(index, action, problem, refused=False)
    try:
        await state.ask_guards("after_action", action, problem)
    except EpisodeStop as stop:
        state.amend_step(error=state.mask.hide(str(stop)))
        raise
    return problem, await _ending_after(state, action, results)


async def _ending_after(
    state: EpisodeState, action: Action, results: list[Element]
) -> Ending | None:
    """The ending that an action has brought about, if any. A task that talks may reply to it."""
    task, environment = state.plan.task, state.environment
    if not isinstance(task, Conversing):
        return _ENDINGS.get(action.name) or await environment.poll()
    task.hear(environment.page, action)
    ending = await environment.poll()
    for text in task.replies(environment.page):
        results.append(Element("", "message", shorten(text, LONGEST_RESULT), visible=True, depth=1))
    if action.name == "report_infeasible" or (ending and action.name in _ENDINGS):
        return _ENDINGS[action.name]
    return ending


async def _perform(state: EpisodeState, action: Action, results: list[Element]) -> str | None:
    """Carry out one action, and return the error that the agent is to be told, if any."""
    task, environment = state.plan.task, state.environment
    try:
        real = state.mask.reveal(action, state.steps[-1].observation.url)
        if action.name == "send_msg_to_user":
            state.answer = real.arguments["text"]
        elif action.name in CUSTOM:
            work = _call(CUSTOM[action.name], environment.page, action)
            in_browser = isinstance(environment, BrowserSession)
            result = await (environment.run_as_action(work) if in_browser else work)  # type: ignore[attr-defined]
            if result is not None:
                text = shorten(state.mask.hide(str(result)), LONGEST_RESULT)
                about = {"of": action.name}
                results.append(Element("", "result", text, visible=True, properties=about, depth=1))
        elif action.name not in _ENDINGS:
            waits = action.name == "noop" and not (task.virtual_clock or task.clock)
            seconds = action.arguments["wait_ms"] / 1000 if waits else 0
            async with _charged(state, seconds) if waits else contextlib.nullcontext():
                await environment.perform(real)
    except ActionError as refusal:
        return state.mask.hide(str(refusal)) or f"{action.name} failed"
    return None


@contextlib.asynccontextmanager
async def _charged(state: EpisodeState, seconds: float) -> AsyncIterator[None]:
    """Run the agent's clock for a wait that it asked for, but not while a person is asked after."""

    async def charge() -> None:
        with state.clock.running():
            await asyncio.sleep(seconds)

    charging = asyncio.create_task(charge())
    try:
        yield
    finally:
        charging.cancel()
        await asyncio.wait([charging])


async def _call(custom: Custom, page: object, action: Action) -> object:
    """Call the function of a user's custom action."""
    arguments = {**({"page": page} if custom.takes_page else {}), **action.arguments}
    try:
        return await call_off_loop(custom.function, **arguments)
    except (ActionError, EpisodeStop):
        raise
    except Error as error:
        raise ActionError(cause_of(error)) from None
    except (Exception, SystemExit) as error:
        crash = describe_crash(f"the action {action.name}", error)
        raise EpisodeStop(Ending.AGENT_CRASH, crash) from None
