"""Call a user's function from the event loop, whether it is plain or a coroutine function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

_Caller = Callable[[Callable[[], Any]], Awaitable[Any]]
_caller: ContextVar[_Caller] = ContextVar("webagent_test_code_caller", default=asyncio.to_thread)


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await a coroutine function, or run a plain one in a thread, where it is free to block."""
    return await _call(asyncio.to_thread, partial(function, *args, **kwargs))


async def call_test_code(function: Callable[..., Any], /, *args: Any) -> Any:
    """Call a task's check, set-up or teardown as `call_off_loop` does, or where its test asks."""
    return await _call(_caller.get(), partial(function, *args))


@contextmanager
def routing_test_code(caller: _Caller) -> Iterator[None]:
    """Have `caller`, and not a thread, run the test code of episodes that start in this block."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


async def _call(caller: _Caller, function: Callable[[], Any]) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function()
    result = await caller(function)
    return await result if inspect.isawaitable(result) else result
