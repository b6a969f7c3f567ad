"""The loop for an agent that drives the page itself. A step is one of its model calls."""

import asyncio
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import NoReturn

from pytest_webagent.browser.debuggable import CDP_URLS
from pytest_webagent.browser.lending import DrivenSession
from pytest_webagent.core.action import Action
from pytest_webagent.core.checkpoint import gated_by
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.guard import Guard
from pytest_webagent.core.task import Task
from pytest_webagent.runner.course import Course, ended

_CLEAN_UP_SECONDS = 5


async def let_drive(course: Course) -> NoReturn:
    """Ends by raising the EpisodeStop that says why."""
    session = course.environment
    if not isinstance(session, DrivenSession):
        raise InputError(f"{course.plan.task.id} has no page for a self-driving agent to drive")
    for guard in course.guards:
        if type(guard).before_action is not Guard.before_action:
            name = type(guard).__name__
            raise InputError(f"{name} must see each action, and a self-driving agent shows none")
    extras = {}
    if course.plan.driving == "cdp":
        if session.page.context not in CDP_URLS:
            raise InputError(
                "the agent asks for a cdp_url, which only a browser that webagent starts has. "
                "Give it no page, webagent_page or webagent_browser of your own."
            )
        extras["cdp_url"] = CDP_URLS[session.page.context]

    gate = _Gate(course)
    course.steps.append(Step(observation=(await course.observe()).observation))
    task, page, agent = _brief(course), session.page, course.host.agent
    with course.listening(0), gated_by(gate):
        running = course.host.begin(lambda: agent.run(task, page, **extras))
    try:
        await _follow(course, session, gate, running)
    finally:
        gate.close()
        running.cancel()
        await asyncio.wait([running], timeout=_CLEAN_UP_SECONDS)


async def _follow(
    course: Course, session: DrivenSession, gate: "_Gate", running: asyncio.Task[object]
) -> NoReturn:
    ledger = course.plan.ledger
    while True:
        started, stop = time.monotonic(), None
        try:
            if ledger and not ledger.tape.unused:
                ledger.end_if_recording_timed_out(len(course.steps) - 1)
            with course.listening(len(course.steps) - 1):
                gate.open()
                answer = await course.host.outcome(running, unless=gate.reached)
            if ledger:
                ledger.end_if_recording_timed_out(len(course.steps) - 1)
        except EpisodeStop as error:
            if error.ending.is_error:
                raise
            stop = error
            gate.close()
            running.cancel()
        course.amend_step(reply=gate.reply, agent_seconds=time.monotonic() - started)
        if stop is None and running.done() and not gate.refused:
            stop = ended(Ending.ANSWERED)
            if answer is not None:
                said = Action("send_msg_to_user", course.mask.hide(str(answer)))
                course.answer = course.mask.reveal(said).arguments["text"]
                course.amend_step(actions=(said,))
        await course.show_step()
        await session.rest()
        sight = await course.observe()
        if ending := await session.poll():
            raise ended(ending)
        if stop:
            raise stop
        if len(course.steps) >= course.plan.limits.max_steps:
            raise course.out_of_steps()
        course.steps.append(Step(observation=sight.observation))


class _Gate:
    """Holds a call that would be the second of its step, until the page has been looked at."""

    def __init__(self, course: Course) -> None:
        self.reached = asyncio.Event()
        self.refused = False
        self._course, self._ledger = course, course.plan.ledger
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()
        self._lock = threading.Lock()
        self._held: list[Future[bool]] = []
        self._begin_step()
        self._closed = False

    @property
    def reply(self) -> str:
        calls = self._ledger.calls[self._calls_before :] if self._ledger else ()
        return "\n".join(call.reply for call in calls)

    def _begin_step(self) -> None:
        ledger = self._ledger
        self._calls_before = len(ledger.calls) if ledger else 0
        self._decisions_before = ledger.decisions if ledger else 0

    def _step_goes_on(self) -> bool:
        """Whether the next call belongs to this step. A replay keeps to its recording's steps."""
        ledger = self._ledger
        return (
            ledger is None
            or ledger.decisions == self._decisions_before
            or ledger.tape.next_recorded_step == len(self._course.steps) - 1
        )

    def __call__(self, blocks: bool) -> Future[bool]:
        leave: Future[bool] = Future()
        with self._lock:
            if self._closed or self._step_goes_on():
                leave.set_result(not self._closed)
            elif blocks and threading.current_thread() is self._thread:
                leave.set_result(self._step_unseen())
            else:
                self._held.append(leave)
                self._loop.call_soon_threadsafe(self._wake)
        return leave

    def open(self) -> None:
        with self._lock:
            self._begin_step()
            self.reached.clear()
            self._release(True)

    def close(self) -> None:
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
        """A blocking client on our own loop leaves no time to look, but its calls still count."""
        course = self._course
        if len(course.steps) >= course.plan.limits.max_steps:
            self.refused = self._closed = True
            self.reached.set()
            return False
        course.amend_step(reply=self.reply)
        course.steps.append(
            Step(observation=replace(course.steps[-1].observation, step=len(course.steps)))
        )
        self._begin_step()
        if self._ledger:
            self._ledger.tape.step = len(course.steps) - 1
        return True


def _brief(course: Course) -> Task:
    """The task with its real goal, and without its check or a benchmark's answers."""
    task = course.plan.task
    return Task(
        course.instructions,
        task.url,
        id=task.id,
        seed=task.seed,
        max_steps=course.plan.limits.max_steps,
        allowed_hosts=task.allowed_hosts,
        files=task.files,
        goal_images=[image.data for image in course.images],
        secrets=task.secrets,
    )
