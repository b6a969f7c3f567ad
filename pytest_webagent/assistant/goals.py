"""Make a task of the goal and address that a person gives."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import NOWHERE, Task


@dataclass(frozen=True)
class CurrentTabTask(Task):
    """A task that starts wherever the tab is, and opens no page."""

    async def open(self, page: Any) -> str:
        return self.goal


def task_for(
    goal: str, url: str | None = None, id: str = "", *, secrets: Iterable[str] = ()
) -> Task:
    """The task for a person's goal.

    `secrets` names the variables whose values the agent may type.
    """
    if not isinstance(goal, str) or not goal.strip():
        raise InputError(f"the goal must be a text that is not empty, not {goal!r}")
    values = {name: os.environ.get(name, "") for name in secrets}
    if values and not url:
        raise InputError("a secret is typed only on the site of --url, and there is none")
    return (Task if url else CurrentTabTask)(goal.strip(), url or NOWHERE, id=id, secrets=values)
