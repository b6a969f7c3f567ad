"""What a secret is, and how it is masked.

`credentials`, `traffic` and `prose` recognise secrets: in a task, in HTTP messages and in free
text. `search` finds known values in a text, and `mask` swaps them for placeholders and back.
"""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pytest_webagent.redaction.credentials import credentials_of, redacted, without_credentials
from pytest_webagent.redaction.mask import Mask

if TYPE_CHECKING:
    from pytest_webagent.core.task import Task

__all__ = ["in_context", "mask_of", "redacted", "secrets_of", "without_credentials"]


class _SecretsInContext(dict[str, str]):
    """A task's declared secrets, with the options of the browser context that it will run in."""

    options: Mapping[str, Any]


def secrets_of(task: "Task") -> Mapping[str, str]:
    """Return, by name, every value of a task that no prompt, cassette, trace or report may hold.

    These are the declared secrets, then the credentials of the start URL and the browser context.
    """
    declared = task.secrets
    outer = declared.options if isinstance(declared, _SecretsInContext) else {}
    found = credentials_of(task.url, task.context_options, outer)
    for value in found.values():
        value.typed = value.distinct and value in task.goal
    return {**declared, **{name: value for name, value in found.items() if name not in declared}}


def mask_of(task: "Task") -> Mask:
    """Return the mask for a task's secrets. It leaves the addresses of the task's sites alone."""
    return Mask(secrets_of(task), {})


def in_context(task: "Task", options: Mapping[str, Any]) -> "Task":
    """Return an equal task whose secrets include the credentials in these `new_context` options."""
    if not credentials_of("", options):
        return task
    task, secrets = copy.copy(task), _SecretsInContext(task.secrets)
    secrets.options = options
    object.__setattr__(task, "secrets", secrets)
    return task
