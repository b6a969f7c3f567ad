"""`webagent run` as Python functions."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pytest_webagent.assistant.chain import follow, read_chain
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.saving import TaskSaver
from pytest_webagent.assistant.session import Assistant, notify
from pytest_webagent.assistant.settings import read_settings
from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.guards.approvals import Request
from pytest_webagent.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
OnStep = Callable[[Step], object]
Ask = Callable[[Request], bool | Awaitable[bool]]


async def arun_goal(
    goal: str | Task,
    url: str | None = None,
    *,
    secrets: Iterable[str] = (),
    save_task: str | os.PathLike[str] | None = None,
    on_step: OnStep | None = None,
    ask: Ask | None = None,
    **settings: Any,
) -> Result:
    """Hand one goal to an agent. `settings` are the flags of `webagent run`.

    `ask` decides whether an action that needs approval may run. Without it, none may.
    """
    chosen = read_settings(settings)
    if isinstance(goal, Task) and (url or secrets):
        raise InputError("a Task has its own url and secrets")
    task = goal if isinstance(goal, Task) else task_for(goal, url, secrets=secrets)
    async with _assistant(chosen, on_step, ask) as assistant:
        if save_task is None:
            return await assistant.do(task)
        return await TaskSaver(Path(save_task), task, chosen).carry_out(assistant)


async def arun_chain(
    path: str | os.PathLike[str],
    *,
    time_limit: float | None = None,
    on_step: OnStep | None = None,
    ask: Ask | None = None,
    **settings: Any,
) -> list[Result]:
    """Run the goals of a task file in one browser, each after those that it names."""
    async with _assistant(read_settings(settings), on_step, ask) as assistant:
        return await follow(assistant, read_chain(Path(path)), time_limit=time_limit)


def _assistant(settings: Settings, on_step: OnStep | None, ask: Ask | None) -> Assistant:
    async def asking(request: Request) -> bool:
        return await notify(ask, request) is True

    return Assistant(settings, on_step=on_step, ask=asking if ask else None)


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        with contextlib.suppress(RuntimeError):
            asyncio.get_running_loop()
            raise InputError(f"an event loop is running: write `await {function.__name__}(...)`")
        return asyncio.run(function(*args, **kwargs))

    run.__name__ = run.__qualname__ = function.__name__.removeprefix("a")
    return run


run_goal = _blocking(arun_goal)
run_chain = _blocking(arun_chain)
