"""Get the event loop back from an async agent that blocks it past its time limit."""

import asyncio
import ctypes
import signal
import threading
from collections.abc import Callable

from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop

_TICK_SECONDS = 1.0
_PATIENCE = 3
"""How many ticks an agent may overrun. A suspended or starved process counts none."""
_SIGNAL = getattr(signal, "SIGUSR2", None)


class Blocked(EpisodeStop):
    """The `timeout` ending of an async agent that kept the event loop from running."""

    def __init__(self) -> None:
        message = "the agent blocked the event loop until its time was up. Make `act` a plain def"
        super().__init__(Ending.TIMEOUT, f"{message}, or await what it waits for")


class Watchdog:
    """Raises `Blocked` inside the agent, after which the episode is graded as usual.

    Off the main thread, an exception cannot enter a call that waits, such as `time.sleep`. Then
    `give_up` is called, and whoever waits for the loop must leave it behind.
    """

    def __init__(self, clock: AgentClock, give_up: Callable[[], None]) -> None:
        """Start watching the running event loop. This must be called on that loop's thread."""
        self._clock, self._give_up = clock, give_up
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()
        self._remaining = clock.remaining
        self._over = threading.Event()
        self._by_signal = bool(_SIGNAL) and self._thread is threading.main_thread()
        threading.Thread(target=self._watch, name="webagent-watchdog", daemon=True).start()
        if _SIGNAL and self._by_signal:
            self._previous = signal.signal(_SIGNAL, self._on_signal)

    def close(self) -> None:
        self._over.set()
        if _SIGNAL and self._by_signal and threading.current_thread() is self._thread:
            signal.signal(_SIGNAL, self._previous or signal.SIG_DFL)

    def _watch(self) -> None:
        overdue, holder = 0, None
        while not self._over.wait(_TICK_SECONDS):
            # Only while one task keeps the loop: anywhere else, an exception could break the loop.
            before, holder = holder, asyncio.current_task(self._loop)
            blocked = holder is not None and holder is before and self._is_overrunning()
            overdue = overdue + 1 if blocked else 0
            if overdue >= 2 * _PATIENCE:
                self._give_up()
                overdue = 0
            elif overdue >= _PATIENCE and asyncio.current_task(self._loop) is holder:
                self._raise_in_agent()

    def _is_overrunning(self) -> bool:
        """Whether the agent's clock is past its limit and still runs, as only on a blocked loop."""
        before, self._remaining = self._remaining, self._clock.remaining
        return self._remaining < min(before, 0)

    def _raise_in_agent(self) -> None:
        thread = self._thread.ident or 0
        if _SIGNAL and self._by_signal:
            signal.pthread_kill(thread, _SIGNAL)
        else:
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(thread), ctypes.py_object(Blocked))

    def _on_signal(self, *_: object) -> None:
        if not self._over.is_set():
            raise Blocked
