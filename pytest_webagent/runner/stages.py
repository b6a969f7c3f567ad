"""A task's set-up and teardown, which are the user's code."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError


async def run_stage(name: str, stage: Callable[..., object] | None, page: object) -> None:
    """A plain function runs off the loop, where it may block."""
    if stage is None:
        return
    parameters = inspect.signature(stage).parameters.values()
    wants_page = any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    call = partial(stage, page) if wants_page else stage
    try:
        result = call() if inspect.iscoroutinefunction(stage) else await asyncio.to_thread(call)
        if inspect.isawaitable(result):
            await result
    except (EpisodeStop, InputError):
        raise
    except (Exception, SystemExit) as error:
        raise EpisodeStop(Ending.SITE, describe_crash(f"the task's {name}", error)) from None
