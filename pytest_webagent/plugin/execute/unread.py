"""Fail a test that would otherwise pass only because it never looked at a failed episode."""

import ast
import inspect
import textwrap
from collections.abc import Set

import pytest

from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.task import Task, has_own_grader

# `passed`, `outcome`, `reward` and the episode's truth all read the verdict.
_VERDICT = "verdict"
_RESULTS = frozenset({_VERDICT, "ending", "detail", "answer", "value", "text", "final", "steps"})


class UnreadFailure(AssertionError):
    """An episode failed, and its test never read the result."""


def unread_failure(episode: Episode, read: Set[str], task: Task, item: pytest.Item) -> str | None:
    """Why the episode fails its test, given the attributes that the test has read, or None."""
    if episode.outcome is Outcome.FAILED and _VERDICT not in read:
        assert episode.verdict is not None
        return episode.verdict.reason or episode.detail
    if episode.outcome is not Outcome.UNGRADED or episode.ending.is_finished:
        return None
    if has_own_grader(task) or not _RESULTS.isdisjoint(read):
        return None
    # An agent can do the job in its last step, and a test can see that on the page or the server.
    if episode.ending is Ending.MAX_STEPS and _has_assertion(item):
        return None
    return f"the task has no check, and {episode.detail}"


def _has_assertion(item: pytest.Item) -> bool:
    """Whether the test's function holds an `assert`, or a name such as `expect` or `assertIn`."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(item.function)))  # type: ignore[attr-defined]
    except (AttributeError, OSError, SyntaxError, TypeError):
        return False
    return any(
        isinstance(node, ast.Assert)
        or getattr(node, "id", getattr(node, "attr", "")).startswith(("assert", "expect"))
        for node in ast.walk(tree)
    )
