"""Call a user's function from the event loop, whether it is plain or a coroutine function."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await a coroutine function, or run a plain one in a thread, where it is free to block."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result
