"""Which test may start now, given its dependencies and the tests that have ended."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from pytest_webagent.core.graph import Graph


@dataclass
class RunOrder:
    """A run's tests, the dependencies among them, and their turns on sites that keep state."""

    graph: Graph
    tests: list[int]
    """The node of each collected test."""
    ended: dict[int, bool] = field(default_factory=dict)
    """The nodes that ran before the run was resumed, and whether each passed."""
    turns: dict[int, tuple[str, str]] = field(default_factory=dict)
    """For a node on a stateful site: its instance, and the name of its turn there."""
    holders: dict[str, str | None] = field(default_factory=dict)
    """For each instance, the turn for which it was last reset."""

    @property
    def binds(self) -> bool:
        """Whether any test has to wait for another."""
        return bool(self.turns) or any(self.graph.before)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "graph": vars(self.graph)}

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Self:
        fields: dict[str, Any] = plain | {"graph": Graph(**plain["graph"])}
        return cls(**fields)


class Permit(NamedTuple):
    """The permission for a test to start, with whether it must be skipped or reset its site."""

    skip: str | None = None
    """The reason to skip the test, if there is one."""
    reset: bool = False
    """Whether the test must first reset its instance. The rest of its turn waits for that."""
    unmet: tuple[str, ...] = ()
    """For a test to be skipped, the tests that it requires and that did not pass."""


class DependencyState:
    """Tracks which tests have ended, and so which may start. A test is named by its index."""

    def __init__(self, order: RunOrder, on_holder: Callable[[str, str | None], None]) -> None:
        """`on_holder` is told when an instance is given to another turn, or to none."""
        self.order, self._on_holder = order, on_holder
        self._graph, self._tests = order.graph, set(order.tests)
        self._followers = self._graph.followers()
        self._waiting = [len(earlier) for earlier in self._graph.before]
        self._unmet: dict[int, set[str]] = {}
        """For a node, the names of the tests that it requires and that did not pass."""
        self._resetting: dict[str, int] = {}
        self._ended: set[int] = set()
        for node in [n for n, count in enumerate(self._waiting) if not count]:
            if node not in self._tests:
                self._end(node, order.ended.get(node))

    def admit(self, index: int) -> Permit | None:
        """The permit for a test to start, or None while it has to wait."""
        node = self.order.tests[index]
        if self._waiting[node]:
            return None
        if node in self._unmet:
            unmet = tuple(sorted(self._unmet[node]))
            return Permit(skip=f"it requires {unmet[0]}, which did not pass", unmet=unmet)
        if node not in self.order.turns:
            return Permit()
        instance, turn = self.order.turns[node]
        if self.order.holders.get(instance) == turn:
            return Permit()
        if self._resetting.setdefault(instance, node) != node:
            return None
        self._hold(instance, None)
        return Permit(reset=True)

    def is_free_after(self, node: int, others: Collection[int]) -> bool:
        """Whether a node waits for no node but `others`."""
        return self._waiting[node] == sum(each in self._graph.before[node] for each in others)

    def has_reset(self, index: int) -> None:
        """Note that a test has reset its instance, so that the rest of its turn may start."""
        self._hold(*self.order.turns[self.order.tests[index]])

    def abandon(self, index: int) -> None:
        """Note that a test is no longer running, so that another may reset its instance."""
        node = self.order.tests[index]
        self._resetting = {key: each for key, each in self._resetting.items() if each != node}

    def finish(self, index: int, *, passed: bool) -> None:
        self.abandon(index)
        if (node := self.order.tests[index]) not in self._ended:
            self._end(node, passed)

    def _hold(self, instance: str, turn: str | None) -> None:
        self.order.holders[instance] = turn
        self._on_holder(instance, turn)

    def _end(self, first: int, passed: bool | None) -> None:
        """Mark a node as ended, and stop its dependants from waiting for it.

        If `passed` is None the node did not run, and its dependants inherit its failed
        requirements.
        """
        ending = [(first, passed)]
        while ending:
            node, passed = ending.pop()
            self._ended.add(node)
            name = self._graph.names[node]
            culprits = self._unmet.get(node) if passed is None else None if passed else {name}
            for later in self._followers[node]:
                if culprits and self._graph.before[later][node]:
                    self._unmet.setdefault(later, set()).update(culprits)
                self._waiting[later] -= 1
                if not self._waiting[later] and later not in self._tests:
                    ending.append((later, self.order.ended.get(later)))
