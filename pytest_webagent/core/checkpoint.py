"""The runner's hold on an agent's model calls: it can delay one, or end the episode at one."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

Gate = Callable[[bool], Future[bool]]
"""A function that decides if a call may be made. It is told whether the caller blocks a thread."""

_gate: ContextVar[Gate | None] = ContextVar("webagent_gate", default=None)
may_block_loop: ContextVar[bool] = ContextVar("webagent_may_block_loop", default=False)
"""Whether a call comes from a process for which the runner's event loop may be waiting."""
on_halt: ContextVar[Callable[[BaseException], object] | None] = ContextVar(
    "webagent_on_halt", default=None
)
"""The function that `halt_episode` calls. It is set for code whose calls go to a cassette."""


@contextmanager
def gated_by(gate: Gate) -> Iterator[None]:
    """Make each POST request of this block, and of its tasks, wait for the gate's permission."""
    token = _gate.set(gate)
    try:
        yield
    finally:
        _gate.reset(token)


async def before_call(method: str) -> None:
    """Wait until the gate, if there is one, lets a request through. A refusal cancels it."""
    if (gate := _gate_for(method)) and not await asyncio.wrap_future(gate(False)):
        raise asyncio.CancelledError


def before_call_sync(method: str) -> None:
    """Block until the gate, if there is one, lets a request through. A refusal cancels it."""
    if (gate := _gate_for(method)) and not gate(True).result():
        raise asyncio.CancelledError  # An SDK would retry after any ordinary exception.


def _gate_for(method: str) -> Gate | None:
    return _gate.get() if method.upper() == "POST" else None


def halt_episode(error: BaseException) -> None:
    """End the calling code's episode because of `error`, even if that code catches it."""
    if halt := on_halt.get():
        halt(error)
