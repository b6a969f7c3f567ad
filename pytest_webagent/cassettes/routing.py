"""Which tape, if any, the running code's calls belong to."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from pytest_webagent.cassettes.messages import Request, Response
from pytest_webagent.cassettes.patching import patch


class Call(NamedTuple):
    """A tape's answer to a request: a reply, or else leave to go live."""

    reply: Response | None
    live: Callable[[], AbstractContextManager[Callable[[Response], None]]]
    """Send the request inside this block, and hand the response to the function that it gives."""


class Recorder(Protocol):
    closed: bool

    def call(self, request: Request) -> Call: ...

    def unrecordable(self, what: str) -> None: ...


class _Route(NamedTuple):
    cassette: Recorder
    by_thread: bool = False


_route: ContextVar[_Route | None] = ContextVar("webagent_tape", default=None)
_entered: list[Recorder] = []


def current() -> Recorder | None:
    route = _route.get()
    if route is None:
        return None
    if route.by_thread and route.cassette.closed:
        # A worker thread that outlived its episode serves the next, if it is clear which that is.
        running = {cassette for cassette in _entered.copy() if not cassette.closed}
        if len(running) == 1:
            return running.pop()
    return route.cassette


@contextmanager
def routed_to(cassette: Recorder) -> Iterator[None]:
    patch(threading.Thread, "start", _start)
    patch(ThreadPoolExecutor, "submit", _submit)
    _entered.append(cassette)
    try:
        with _following(_Route(cassette)):
            yield
    finally:
        _entered.remove(cassette)


def unrecorded() -> AbstractContextManager[None]:
    """Calls made in this block are neither recorded nor replayed."""
    return _following(None)


@contextmanager
def _following(route: _Route | None) -> Iterator[None]:
    token = _route.set(route)
    try:
        yield
    finally:
        _route.reset(token)


def _bound(route: _Route, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with _following(route):
            return function(*args, **kwargs)

    return run


def _start(start: Callable[..., None], thread: threading.Thread) -> None:
    if cassette := current():
        vars(thread)["run"] = _bound(_Route(cassette, by_thread=True), thread.run)
    start(thread)


def _submit(submit: Callable[..., Any], pool: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    cassette = current()
    if cassette is None:
        return submit(pool, job, *args, **kwargs)
    # The job belongs to the tape. A thread that the pool starts for it will serve others too.
    with unrecorded():
        return submit(pool, _bound(_Route(cassette), job), *args, **kwargs)
