"""What a secret is, and how it is masked."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pytest_webagent.redaction.credentials import without_credentials as without_credentials

if TYPE_CHECKING:
    from pytest_webagent.core.task import Task


def secrets_of(task: "Task") -> Mapping[str, str]:
    """By name, every value of a task that no prompt, cassette, trace or report may hold."""
    return task._hidden
