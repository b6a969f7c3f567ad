"""The shared vocabulary: frozen data and protocols, on the standard library alone.

A task masks its secrets with the `redaction` package, which is in the row above. This module
declares what a task needs of that package.
"""

from collections.abc import Callable
from typing import Any, Protocol


class TextMask(Protocol):
    """Replaces one task's secrets in a text with their placeholders."""

    def hide(self, text: str) -> str:
        """Return the text with each secret masked."""

    def hide_split(self, text: str) -> str:
        """Return the text with each secret masked, even one that white space has split up."""


class Redactor(Protocol):
    """The functions of `redaction` that a task uses."""

    def mask_of(self, task: Any) -> TextMask:
        """Return the mask for a task's secrets."""

    def redacted(self, url: object) -> str:
        """Return a URL without its credentials, even if it is malformed."""


redactor: Callable[[], Redactor]
"""Loads the redactor. The package's `__init__` sets this once, before any other module loads.

It cannot be an argument, because a user can print or grade a `Task` that no runner has seen.
"""
