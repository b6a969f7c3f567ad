"""The agent's time budget. It runs only while the agent thinks, so load cannot change a score."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

_current: ContextVar["AgentClock | None"] = ContextVar("webagent_clock", default=None)
_monitor: ContextVar["Monitor | None"] = ContextVar("webagent_clock_monitor", default=None)
debugging = threading.Event()
"""Set while a person debugs the running test. No time limit is reached meanwhile."""


class Monitor(Protocol):
    """Decides afterwards which of a clock's seconds were lost through no fault of the agent."""

    def attach(self, clock: "AgentClock") -> None: ...

    def excused(self, elapsed: float) -> float: ...


class AgentClock:
    """A stopwatch for the time that an agent spends thinking, with its limit in seconds."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._used = 0.0
        self._since = 0.0
        self._level = 0  # The clock runs while this is positive.
        self._lock = threading.Lock()
        self._monitor: Monitor | None = None

    @property
    def elapsed(self) -> float:
        """The seconds that the clock has run, excused ones included."""
        with self._lock:
            return self._used + (time.monotonic() - self._since if self._level > 0 else 0.0)

    @property
    def remaining(self) -> float:
        """The seconds that the agent has left, not counting those that the monitor excuses."""
        if debugging.is_set():
            return math.inf
        elapsed = self.elapsed
        return self.limit - elapsed + (self._monitor.excused(elapsed) if self._monitor else 0.0)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the clock during this block, and let `off_the_clock` in it pause this clock."""
        if monitor := _monitor.get():
            monitor.attach(self)
            self._monitor = monitor
        token = _current.set(self)
        try:
            with self._shifted(1):
                yield
        finally:
            _current.reset(token)

    @contextmanager
    def _shifted(self, by: int) -> Iterator[None]:
        self._shift(by)
        try:
            yield
        finally:
            self._shift(-by)

    def _shift(self, by: int) -> None:
        with self._lock:
            now = time.monotonic()
            if self._level > 0:
                self._used += now - self._since
            self._since = now
            self._level += by


@contextmanager
def monitored_by(monitor: Monitor) -> Iterator[None]:
    """Make any clock that is started in this block leave out the time that `monitor` excuses."""
    token = _monitor.set(monitor)
    try:
        yield
    finally:
        _monitor.reset(token)


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Pause the agent's clock for a wait that is not its doing, such as a provider's back-off."""
    clock = _current.get()
    if clock is None:
        yield
    else:
        with clock._shifted(-1):
            yield
