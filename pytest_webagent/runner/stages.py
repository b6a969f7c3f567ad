"""A task's set-up and teardown, which are the user's code."""

import inspect
from collections.abc import Callable

from pytest_webagent.agents.host import describe_crash
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.threads import call_test_code


async def run_stage(name: str, stage: Callable[..., object] | None, page: object) -> None:
    """Run a task's set-up or teardown function. If it raises, the episode is a `site` error."""
    if stage is None:
        return
    parameters = inspect.signature(stage).parameters.values()
    wants_page = any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    try:
        await call_test_code(stage, *[page] * wants_page)
    except (EpisodeStop, InputError):
        raise
    except (Exception, SystemExit) as error:
        raise EpisodeStop(Ending.SITE, describe_crash(f"the task's {name}", error)) from None
