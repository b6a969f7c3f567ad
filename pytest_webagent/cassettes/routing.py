"""Decide which episode's cassette, if any, an HTTP request belongs to.

An agent's code carries its route in a context variable, and all its requests follow that route.
Other code, such as a check or a thread that was running before the episode, has only its model
calls routed.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol, runtime_checkable

from pytest_webagent.cassettes.content import content_of
from pytest_webagent.cassettes.messages import Headers, Request, Response
from pytest_webagent.core.checkpoint import on_halt
from pytest_webagent.core.model_requests import is_surely_model_call

Keep = Callable[[Response], None]


class Call(NamedTuple):
    """A cassette's answer to a request: a recorded reply, or else permission to go live."""

    reply: Response | None
    live: Callable[[], AbstractContextManager[Keep]]
    """Opens the block in which to send the request. It yields the function that takes the reply."""


class Recorder(Protocol):
    """What requests are routed to: a `Cassette`, or its proxy in a worker process."""

    closed: bool
    replaying: bool

    def call(self, request: Request) -> Call: ...

    def unrecordable(self, what: str) -> None: ...

    def halt(self, error: BaseException) -> object: ...


@runtime_checkable
class HasGateway(Protocol):
    """A recorder that also takes the model calls of the processes that its agent starts."""

    def environment(self, base: Mapping[str, str]) -> Mapping[str, str]: ...


class Upstream(NamedTuple):
    """A provider's base URL, and the headers that hold its key."""

    url: str
    headers: Headers
    refusal: Exception | None = None
    """What to raise in place of a live call, if none can be made."""


class Upstreams(Protocol):
    """The providers to which a gateway forwards, and the variables that lead a process to it."""

    @property
    def names(self) -> Sequence[str]: ...

    def find(self, name: str) -> Upstream: ...

    def environment(
        self, base: Mapping[str, str], url: str, token: str, *, replaying: bool
    ) -> dict[str, str]: ...


class Route(NamedTuple):
    """Where the requests of a piece of code go. With no recorder, they all go live."""

    recorder: Recorder | None
    model_calls_only: bool = False
    from_thread_start: bool = False
    """Whether the code has this route only because the agent started its thread."""


_route: ContextVar[Route | None] = ContextVar("webagent_route", default=None)
_running: list[Recorder] = []


def current() -> Recorder | None:
    """The recorder that takes all the requests of the calling code, if there is one."""
    route = _route.get()
    if route is None or route.recorder is None or route.model_calls_only:
        return None
    # A worker thread that outlived its episode serves the next, if it is clear which that is.
    if route.from_thread_start and route.recorder.closed and len(running := _open()) == 1:
        return running[0]
    return route.recorder


def recorder_for(peek: Callable[[], Request]) -> Recorder | None:
    """The recorder that takes a request, or None if the request is to go live untouched.

    `peek` gives the request without consuming its body, so with no body if that is a stream.
    """
    if recorder := current():
        return recorder
    route = _route.get()
    candidates = _open() if route is None else [route.recorder] if route.recorder else []
    if not candidates or not is_surely_model_call((request := peek()).url, content_of(request)):
        return None
    if len(candidates) == 1:
        return candidates[0]
    for candidate in candidates:
        candidate.unrecordable("a thread that several episodes share at the same time")
    return None


def has_route() -> bool:
    """Whether the calling code runs for an episode, as opposed to in a thread of somebody else."""
    return _route.get() is not None


@contextmanager
def following(route: Route) -> Iterator[None]:
    """Give the requests of this block, and of the asyncio tasks that it starts, this route."""
    token, halt_token = _route.set(route), on_halt.set(_halt)
    try:
        yield
    finally:
        on_halt.reset(halt_token)
        _route.reset(token)


def unrecorded() -> AbstractContextManager[None]:
    """A block whose requests are neither recorded nor replayed."""
    return following(Route(None))


@contextmanager
def running(recorder: Recorder) -> Iterator[None]:
    """Offer the recorder, during this block, the model calls of code that has no route."""
    _running.append(recorder)
    try:
        yield
    finally:
        _running.remove(recorder)


def _halt(error: BaseException) -> None:
    route = _route.get()
    if recorder := current() or (route and route.recorder):
        recorder.halt(error)


def _open() -> list[Recorder]:
    return [each for each in dict.fromkeys(_running.copy()) if not each.closed]
