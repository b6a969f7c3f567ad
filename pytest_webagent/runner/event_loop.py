"""The event loop on which sync tests run their episodes, and calls from one loop to another.

The package never starts Playwright's sync API, which would claim the main thread for its loop.
"""

import asyncio
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")

WIND_DOWN_SECONDS = 10
_waiting: dict[Future[Any], asyncio.AbstractEventLoop] = {}
_abandoned: set[asyncio.AbstractEventLoop] = set()


class LoopBlocked(Exception):
    """Raised in whoever waits for an event loop that an agent has blocked for good."""

    def __init__(self) -> None:
        super().__init__("this browser was given up, because an agent blocked its event loop")


class LoopThread:
    """An event loop that runs in a thread of its own, and can be abandoned if it is blocked."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._children: list[asyncio.SubprocessTransport] = []
        start_child = self.loop.subprocess_exec

        async def remember_child(*arguments: Any, **options: Any) -> Any:
            started = await start_child(*arguments, **options)
            self._children.append(started[0])
            return started

        self.loop.subprocess_exec = remember_child  # type: ignore[method-assign]
        running = threading.Event()
        self.loop.call_soon(running.set)
        self._thread = threading.Thread(target=self.loop.run_forever, name="webagent", daemon=True)
        self._thread.start()
        running.wait()

    def abandon(self) -> None:
        """Leave a blocked loop behind: end its browsers, and free those who wait for it."""
        _abandoned.add(self.loop)
        self.loop.call_soon_threadsafe(self.loop.stop)
        for child in self._children:
            # At the end of its input, Playwright's driver closes its browsers and clears up.
            if (stdin := child.get_pipe_transport(0)) and (pipe := stdin.get_extra_info("pipe")):
                pipe.close()
        for future in [each for each, loop in _waiting.copy().items() if loop is self.loop]:
            with suppress(InvalidStateError):
                future.set_exception(LoopBlocked())

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join(WIND_DOWN_SECONDS)
        if not self._thread.is_alive():
            if leftovers := asyncio.all_tasks(self.loop):
                for task in leftovers:
                    task.cancel()
                wait_for(self.loop, asyncio.wait(leftovers, timeout=1))
            self.loop.close()


def wait_for(
    loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T], seconds: float | None = None
) -> T:
    """Run `work` on `loop`, and block until it is done. A loop that is idle is run meanwhile."""
    _refuse_if_abandoned(loop, work)
    if not loop.is_running():
        with suspended_loop_hidden():
            return loop.run_until_complete(work)
    over = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            over.set()

    future = _submit(loop, watched())
    try:
        return future.result(seconds)
    finally:
        if future.cancel():  # Ctrl-C, or pytest-timeout: let the episode close its page.
            over.wait(WIND_DOWN_SECONDS)


async def await_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on `loop`, which may be another than the running one."""
    if loop is asyncio.get_running_loop():
        return await work
    _refuse_if_abandoned(loop, work)
    if loop.is_running():
        return await asyncio.wrap_future(_submit(loop, work))
    return await asyncio.to_thread(loop.run_until_complete, work)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return None
    return loop


def in_coroutine() -> bool:
    """Whether a coroutine is calling. Playwright's sync API leaves a loop running with no task."""
    return running_loop() is not None and asyncio.current_task() is not None


@contextmanager
def suspended_loop_hidden() -> Iterator[None]:
    """Let another event loop run on this thread, if Playwright's sync API has suspended its own."""
    if in_coroutine() or (suspended := running_loop()) is None:
        yield
        return
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(suspended)


def _submit(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> Future[T]:
    future = asyncio.run_coroutine_threadsafe(work, loop)
    _waiting[future] = loop
    future.add_done_callback(_waiting.pop)
    return future


def _refuse_if_abandoned(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any]) -> None:
    if loop in _abandoned:
        work.close()
        raise LoopBlocked
