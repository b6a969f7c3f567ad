"""Keep a provider's failures out of an agent's time and out of its score."""

import threading
import time
from dataclasses import dataclass

from pytest_webagent.core.clock import AgentClock

# A time limit of a few seconds is too short to tell a slow provider from a dead one.
_SHORTEST_WAIT_FOR_A_REPLY = 15.0
_SHORTEST_WAIT_FOR_RECOVERY = 30.0
_MOST_FAILURES_IN_A_ROW = 20
_MOST_OUTAGES = 10


@dataclass
class _Request:
    """A live request that the monitor follows."""

    model: str | None
    """The model that is asked, or None if the request goes to no model's provider."""
    began: float
    """The request's start on the agent's clock."""
    started: float
    """The request's start on `time.monotonic()`."""
    answered: bool = False
    failure: str = ""
    overtaken: bool = False
    """Whether its model answered another request while this one was under way."""


class OutageMonitor:
    """Follows an episode's live requests, and tells the agent's clock what not to count.

    An outage lasts from the start of a request that fails to the start of the next one that is
    answered, so it includes any client's back-off. The time of a request in flight is not counted
    until its answer arrives. Both have a bound, past which the provider has failed for good.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._clock: AgentClock | None = None
        self._in_flight: dict[int, _Request] = {}
        self._lost = 0.0
        self._last_answer = 0.0
        self._outage: _Request | None = None
        self._failures, self._last_failure, self._failed_at = 0, "", 0.0
        self._failing: dict[str, _Request] = {}
        self._answered_in_step: set[str] = set()
        self._gone_without: list[tuple[_Request, bool]] = []
        self._any_answer = False
        self._given_up = ""

    @property
    def given_up(self) -> str:
        """Why the provider is not waited for any longer, or an empty string."""
        with self._lock:
            if self._clock and self._outage and self._failures >= _MOST_FAILURES_IN_A_ROW:
                # Back-off that stops the clock would never reach the bound in `excused`.
                seconds = time.monotonic() - self._outage.started
                if seconds > self._clock.limit:
                    self._give_up_on_outage(seconds)
            return self._given_up

    def attach(self, clock: AgentClock) -> None:
        self._clock = clock

    def excused(self, elapsed: float) -> float:
        """How much of the clock's `elapsed` seconds is not the agent's."""
        with self._lock:
            assert self._clock is not None
            limit = self._clock.limit
            patience = max(2 * limit, _SHORTEST_WAIT_FOR_RECOVERY)
            waits = [self._since(request) for request in self._in_flight.values()]
            waited = elapsed - min(filter(self._is_in_time, waits), default=elapsed)
            down = elapsed - self._since(self._outage) if self._outage else 0.0
            if waited > max(limit, _SHORTEST_WAIT_FOR_A_REPLY):
                silence = f"the provider had not answered after {waited:.0f} s"
                self._given_up = self._given_up or silence
            elif down > patience or self._lost > _MOST_OUTAGES * patience:
                self._give_up_on_outage(self._lost + down)
            return 0.0 if self._given_up else self._lost + max(waited, down, 0.0)

    def begin(self, number: int, model: str | None) -> None:
        """Note that a live request has started. `model` is None if it goes to no provider."""
        with self._lock:
            if self._is_in_time(now := self._now()):
                self._in_flight[number] = _Request(model, now, time.monotonic())

    def answer(self, number: int, model: str | None) -> None:
        """Note a usable response. `model` is None if it did not come from a model's provider."""
        with self._lock:
            self._any_answer |= model is not None
            request = self._in_flight.pop(number, None)
            if request is None or request.model is None:
                return
            request.answered = True
            if self._outage:
                self._lost += max(request.began - self._since(self._outage), 0.0)
            self._outage, self._failures, self._last_answer = None, 0, self._now()
            self._failing.pop(request.model, None)
            self._answered_in_step.add(request.model)
            for other in self._in_flight.values():
                other.overtaken |= other.model == request.model

    def fail(self, number: int, cause: str, *, cancelled: bool = False) -> None:
        """Note that a request has failed, which starts an outage or prolongs one."""
        with self._lock:
            request = self._in_flight.pop(number, None)
            if request is None or request.model is None:
                return
            if cancelled and request.overtaken:  # The agent raced two requests.
                return
            request.failure = self._last_failure = cause
            self._failing[request.model] = request
            if self._is_in_time(self._since(request)) and (
                self._outage is None or request.began < self._outage.began
            ):
                self._outage = request
            if request.started >= self._failed_at:  # Requests that fail together count once.
                self._failures, self._failed_at = self._failures + 1, time.monotonic()

    def end_step(self) -> None:
        """Note the requests whose answers the agent has had to do without in this step."""
        with self._lock:
            for request in (*self._failing.values(), *self._in_flight.values()):
                if request.failure or (request.model is not None and not request.overtaken):
                    # Beside an answered request, one in flight may be sent ahead for the next step.
                    needed = request.model not in self._answered_in_step
                    self._gone_without.append((request, needed))
            self._answered_in_step.clear()

    @property
    def ongoing_failure(self) -> str:
        """How the latest request to some model failed, or an empty string if none did."""
        with self._lock:
            return next((request.failure for request in self._failing.values()), "")

    def handicap(self, *, succeeded: bool) -> str:
        """Why the episode's result says nothing about the agent, or an empty string.

        A success stands despite a missing answer, unless no model answered at all.
        """
        with self._lock:
            if succeeded and self._any_answer:
                return ""
            causes = [
                request.failure or "it had not answered"
                for request, needed in self._gone_without
                if request.failure or (needed and not request.answered)
            ]
            return causes[-1] if causes else ""

    def _give_up_on_outage(self, seconds: float) -> None:
        outage = f"the provider kept failing for {seconds:.0f} s: {self._last_failure}"
        self._given_up = self._given_up or outage

    def _now(self) -> float:
        return self._clock.elapsed if self._clock else 0.0

    def _since(self, request: _Request) -> float:
        """The moment from which a request's wait is excused: never before the last answer."""
        return max(request.began, self._last_answer)

    def _is_in_time(self, moment: float) -> bool:
        """Whether the agent had time left at that reading of its clock."""
        if self._outage:
            moment = min(moment, self._since(self._outage))
        return self._clock is None or moment - self._lost < self._clock.limit
