"""Run an agent's code safely, even if it blocks, hangs, raises or exits."""

import asyncio
import contextlib
import contextvars
import inspect
import queue
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from pytest_webagent.core.agent import Embedded
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.observation import Observation

_PACKAGE = str(Path(__file__).parents[1])


class AgentHost:
    """Runs one episode's agent under its time limit, and turns its exceptions into endings.

    A synchronous agent's constructor and `act` share one thread, off the event loop.
    """

    def __init__(self, make: Callable[[], object], is_async: bool, clock: AgentClock) -> None:
        self.agent: Any = None
        self._make, self._is_async, self._clock = make, is_async, clock
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] | None = None

    async def start(self) -> None:
        """Construct the agent."""
        try:
            self.agent = await self._call(self._make)
        except ActionError as error:
            raise _crash(error) from error

    async def act(self, observation: Observation) -> object:
        return await self._call(lambda: self.agent.act(observation))

    def begin(self, function: Callable[[], object]) -> asyncio.Task[Any]:
        """Start a function of the agent as a task, whose result `outcome` waits for."""
        with self._clock.running():  # The task must know the clock, to be able to pause it.
            return asyncio.create_task(self._contained(function))

    async def outcome(self, task: asyncio.Task[Any], unless: asyncio.Event) -> object:
        """Wait on the agent's clock for a task's result. Return None once `unless` is set."""
        try:
            return await self._wait(task, unless)
        except ActionError as error:
            raise _crash(error) from error

    def close(self) -> None:
        """Release an embedded agent, and let the agent's thread end."""
        if isinstance(self.agent, Embedded):
            self.agent.release()
        if self._jobs is not None:
            self._jobs.put(None)

    async def _call(self, function: Callable[[], object]) -> object:
        task = self.begin(function)
        try:
            return await self._wait(task, asyncio.Event())
        finally:
            task.cancel()

    async def _wait(self, task: asyncio.Task[Any], unless: asyncio.Event) -> object:
        """Wait for the agent's task, and raise the ending that a timeout or exception means."""
        clock = self._clock
        waits = [task, asyncio.create_task(unless.wait())]
        try:
            with clock.running():
                while not task.done() and not unless.is_set() and clock.remaining > 0:
                    # The clock can be paused, and it jumps when a slow request is answered.
                    timeout = min(max(clock.remaining, 0.05), 1)
                    await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            waits[1].cancel()
        result, failure = task.result() if task.done() else (None, None)
        if unless.is_set() and isinstance(failure, asyncio.CancelledError):  # A call was refused.
            failure = None
        if failure is None and clock.remaining <= 0:
            raise EpisodeStop(Ending.TIMEOUT, f"the agent used up its {clock.limit:g} s")
        if isinstance(failure, EpisodeStop | ActionError | InputError):
            raise failure
        if isinstance(failure, KeyboardInterrupt):  # Raised on, it would stop the engine's loop.
            raise EpisodeStop(Ending.CANCELLED, "the agent was interrupted", fatal=True)
        if failure is not None:
            raise _crash(failure) from failure
        return result

    async def _contained(self, function: Callable[[], object]) -> tuple[Any, BaseException | None]:
        """Call the agent's code and return its result and exception as a pair."""
        # SystemExit raised in a task would stop the event loop.
        try:
            if self._is_async:
                result = function()
            else:
                result, failure = await asyncio.wrap_future(self._in_thread(function))
                if failure is not None:
                    return None, failure
            return (await result if inspect.isawaitable(result) else result), None
        except BaseException as error:
            return None, error

    def _in_thread(self, function: Callable[[], object]) -> Future[tuple[Any, Any]]:
        """Queue a function for the agent's own thread, starting that thread on first use."""
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            # A daemon, because nothing can end a thread that hangs.
            threading.Thread(target=_work, args=[self._jobs], name="agent", daemon=True).start()
        future: Future[tuple[Any, Any]] = Future()
        context = contextvars.copy_context()

        def job() -> None:
            try:
                outcome = context.run(function), None
            except BaseException as error:
                outcome = None, error  # type: ignore[assignment]
            with contextlib.suppress(Exception):  # Nobody waits any longer.
                future.set_result(outcome)

        self._jobs.put(job)
        return future


def _crash(error: BaseException) -> EpisodeStop:
    return EpisodeStop(Ending.AGENT_CRASH, describe_crash("the agent", error))


def _work(jobs: "queue.SimpleQueue[Callable[[], None] | None]") -> None:
    while job := jobs.get():
        job()


def describe_crash(culprit: str, error: BaseException) -> str:
    """Format an exception for a report, leaving out this package's leading frames."""
    frames = traceback.extract_tb(error.__traceback__)
    while len(frames) > 1 and frames[0].filename.startswith(_PACKAGE):
        frames.pop(0)
    last_line = "".join(traceback.format_exception_only(error)).strip()
    return f"{culprit} raised {last_line}\n{''.join(traceback.format_list(frames[-8:]))}".rstrip()
