"""Detect an agent that repeats itself without making progress."""

from collections.abc import Hashable, Sequence

from pytest_webagent.core.actions import Action

_PATIENCE_FOR_WAITS = 8 / 3  # Waiting for a slow page changes nothing either, for a while.


class LoopDetector:
    """Counts stale steps, whose actions have led from the same state to the same state before.

    Any step that is not stale is progress, and starts the count again. So pressing a counter's
    button twenty times is no loop, and flipping between two pages is one.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen: set[Hashable] = set()
        self._stale = 0
        self._waits = 0

    def is_stuck(self, before: Hashable, actions: Sequence[Action], after: Hashable) -> bool:
        """Record a step, and return whether the stale steps in a row have reached the limit."""
        transition = (before, tuple(actions), after)
        if transition not in self._seen:
            self._seen.add(transition)
            self._stale = self._waits = 0
        elif all(action.name == "noop" for action in actions):
            self._waits += 1
        else:
            self._stale += 1
        return 0 < self._limit <= self._stale + self._waits / _PATIENCE_FOR_WAITS
