"""The loop for an agent that drives the page itself. A step is one of its model calls."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import NoReturn

from pytest_webagent.agents.command import CommandAgent
from pytest_webagent.browser.session import DrivenSession
from pytest_webagent.core.actions import Action
from pytest_webagent.core.checkpoint import gated_by, may_block_loop
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.task import Task
from pytest_webagent.runner.state import EpisodeState, ended

_CLEAN_UP_SECONDS = 5


async def let_drive(state: EpisodeState) -> NoReturn:
    """Let a self-driving agent run on the page, until an EpisodeStop says why it has ended."""
    session = state.environment
    if not isinstance(session, DrivenSession):
        raise InputError(f"{state.plan.task.id} has no page for a self-driving agent to drive")
    for guard in state.guards:
        if guard is not state.script and type(guard).before_action is not Guard.before_action:
            name = type(guard).__name__
            raise InputError(f"{name} must see each action, and a self-driving agent shows none")
    extras = {}
    if state.plan.driving == "cdp":
        if session.cdp_url is None:
            raise InputError(
                "the agent asks for a cdp_url, which only a browser that webagent starts has. "
                "Give it no page, webagent_page or webagent_browser of your own."
            )
        extras["cdp_url"] = session.cdp_url

    gate = _Gate(state)
    state.steps.append(Step(observation=(await state.observe()).observation))
    task, page, agent = _brief(state), session.page, state.host.agent
    async with contextlib.AsyncExitStack() as stack:
        if isinstance(agent, CommandAgent):
            from pytest_webagent.runner.mcp_tools import serving_tools

            extras["mcp_url"] = await stack.enter_async_context(serving_tools(state, session, gate))
        with state.listening(0), gated_by(gate):
            running = state.host.begin(lambda: agent.run(task, page, **extras))
        try:
            try:
                await _follow(state, session, gate, running)
            finally:
                gate.close()
                running.cancel()
                await asyncio.wait([running], timeout=_CLEAN_UP_SECONDS)
        except EpisodeStop as stop:
            if isinstance(agent, CommandAgent):
                stop.attachments = {**stop.attachments, **agent.output}
            raise


async def _follow(
    state: EpisodeState, session: DrivenSession, gate: "_Gate", running: asyncio.Task[object]
) -> NoReturn:
    """Record a step at each of the running agent's model calls, until the episode ends."""
    call_log = state.plan.call_log
    while True:
        started, stop = time.monotonic(), None
        try:
            if call_log and not call_log.cassette.unused:
                call_log.end_if_recording_timed_out(len(state.steps) - 1)
            with state.listening(len(state.steps) - 1):
                gate.open()
                answer = await state.host.outcome(running, unless=gate.reached)
            if gate.stop:
                raise gate.stop
            if call_log:
                call_log.end_if_recording_timed_out(len(state.steps) - 1)
        except EpisodeStop as error:
            if error.ending.is_error:
                raise
            stop = error
            gate.close()
            running.cancel()
        state.amend_step(reply=gate.reply, agent_seconds=time.monotonic() - started)
        if stop is None and running.done() and not gate.refused:
            stop = ended(Ending.ANSWERED)
            if answer is not None:
                said = Action("send_msg_to_user", state.mask.hide(str(answer)))
                state.answer = state.mask.reveal(said).arguments["text"]
                state.amend_step(actions=(*state.steps[-1].actions, said))
        await state.show_step()
        async with gate.using_page:
            if not session.frozen:
                await session.settle()
            snapshot = await state.observe(state.steps[-1].error)
            if ending := await session.poll():
                raise ended(ending)
        if stop:
            raise stop
        if len(state.steps) >= state.plan.limits.max_steps:
            raise state.out_of_steps()
        state.steps.append(Step(observation=snapshot.observation))


class _Gate:
    """Holds a self-driving agent's next model call until the runner has observed the page."""

    def __init__(self, state: EpisodeState) -> None:
        self.reached = asyncio.Event()
        self.refused = False
        self.stop: Exception | None = None
        """The ending that one of the agent's MCP actions has brought about."""
        self.using_page = asyncio.Lock()
        """Held by whichever of the runner and an MCP tool observes the page or acts on it."""
        self._state, self._call_log = state, state.plan.call_log
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()
        self._lock = threading.Lock()
        self._held: list[Future[bool]] = []
        self._begin_step()
        self._closed = False

    @property
    def reply(self) -> str:
        """The text of the model's replies in the current step."""
        calls = self._call_log.calls[self._calls_before :] if self._call_log else ()
        return "\n".join(call.reply for call in calls)

    @property
    def _has_decided(self) -> bool:
        return self._call_log is not None and self._call_log.decisions != self._decisions_before

    def _begin_step(self) -> None:
        call_log = self._call_log
        self._calls_before = len(call_log.calls) if call_log else 0
        self._decisions_before = call_log.decisions if call_log else 0

    def _step_goes_on(self) -> bool:
        """Whether the next call belongs to this step. A replay keeps to its recording's steps."""
        call_log = self._call_log
        return (
            call_log is None
            or not (self._has_decided or self._state.steps[-1].actions)
            or call_log.cassette.next_recorded_step == len(self._state.steps) - 1
        )

    def __call__(self, blocks: bool) -> Future[bool]:
        leave: Future[bool] = Future()
        with self._lock:
            if self._closed or self._step_goes_on():
                leave.set_result(not self._closed)
            elif may_block_loop.get() or (blocks and threading.current_thread() is self._thread):
                leave.set_result(self._step_unseen())
            else:
                self._held.append(leave)
                self._loop.call_soon_threadsafe(self._wake)
        return leave

    async def before_action(self) -> bool:
        """Wait until an MCP action has a step, and return whether it may be carried out.

        The actions that follow one model call share its step, where the limits allow several.
        """
        leave: Future[bool] = Future()
        shares = self._has_decided and self._state.plan.limits.multi_action
        with self._lock:
            if self._closed or ((shares or not self._state.steps[-1].actions) and not self._held):
                return not self._closed
            self._held.append(leave)
            self.reached.set()
        return await asyncio.wrap_future(leave)

    def end(self, stop: Exception) -> None:
        """End the episode for what an MCP action has brought about."""
        self.stop = self.stop or stop
        self.close()
        self.reached.set()

    def open(self) -> None:
        """Begin the next step, and let the calls that are held go ahead."""
        with self._lock:
            self._begin_step()
            if not self.stop:
                self.reached.clear()
            self._release(True)

    def close(self) -> None:
        """Refuse the calls that are held, and all later ones."""
        with self._lock:
            self._closed = True
            self._release(False)

    def _wake(self) -> None:
        if self._held:
            self.reached.set()

    def _release(self, allowed: bool) -> None:
        while self._held:
            if (leave := self._held.pop(0)).set_running_or_notify_cancel():
                leave.set_result(allowed)

    def _step_unseen(self) -> bool:
        """Count a step without observing the page, and return whether its call may go ahead.

        A blocking client on the runner's own loop leaves no time to observe.
        """
        state = self._state
        if len(state.steps) >= state.plan.limits.max_steps:
            self.refused = self._closed = True
            self.reached.set()
            return False
        state.amend_step(reply=self.reply)
        state.steps.append(
            Step(observation=replace(state.steps[-1].observation, step=len(state.steps)))
        )
        self._begin_step()
        if self._call_log:
            self._call_log.cassette.step = len(state.steps) - 1
        return True


def _brief(state: EpisodeState) -> Task:
    """The task with its real goal, and without its check or a benchmark's answers."""
    task = state.plan.task
    return Task(
        state.instructions,
        task.url,
        id=task.id,
        seed=task.seed,
        max_steps=state.plan.limits.max_steps,
        allowed_hosts=task.allowed_hosts,
        files=task.files,
        goal_images=[image.data for image in state.images],
        secrets=task.secrets,
    )
