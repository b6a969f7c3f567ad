"""A graph of dependencies among tests or goals, and the orders in which they can run.

Nodes are numbers. One that is no test of this run stands for a test that was left out, or joins
many edges into one. Order passes through it, so no edge has to be rewritten when a selection
changes.
"""

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from pytest_webagent.core.errors import InputError

_LONGEST_CYCLE_SHOWN = 12


@dataclass
class Graph:
    """A directed graph of dependencies.

    It is plain data, so that it can be sent to another process.
    """

    names: list[str] = field(default_factory=list)
    """The name of each node. It is empty for a node that only joins others."""
    before: list[dict[int, bool]] = field(default_factory=list)
    """For each node, those that come before it, and whether each must have passed."""

    @classmethod
    def of(cls, earlier: Mapping[str, Iterable[str]]) -> "Graph":
        """The graph in which each name follows its `earlier` ones, with nodes in that order."""
        nodes = {name: node for node, name in enumerate(earlier)}
        return cls(
            list(nodes), [{nodes[each]: False for each in names} for names in earlier.values()]
        )

    def add(self, name: str = "") -> int:
        self.names.append(name)
        self.before.append({})
        return len(self.names) - 1

    def link(self, earlier: int, later: int, *, required: bool = False) -> None:
        self.before[later][earlier] = required or self.before[later].get(earlier, False)

    def followers(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.names]
        for node, earlier in enumerate(self.before):
            for each in earlier:
                found[each].append(node)
        return found

    def cycle(self) -> list[str]:
        """The names along a cycle, from one back to itself, or none if there is no cycle."""
        try:
            TopologicalSorter(dict(enumerate(self.before))).prepare()
        except CycleError as error:
            names = [self.names[node] for node in error.args[1][:-1] if self.names[node]]
            return [*names, names[0]]
        return []

    def sorted_nodes(self) -> list[int]:
        """All nodes, each after those that it depends on. A cycle is an InputError."""
        if names := self.cycle()[:0:-1]:
            if len(names) > _LONGEST_CYCLE_SHOWN:
                names[_LONGEST_CYCLE_SHOWN:] = [f"{len(names) - _LONGEST_CYCLE_SHOWN} more"]
            path = "\n  after ".join([*names, names[0]])
            raise InputError(f"the dependencies form a cycle:\n  {path}")
        return list(TopologicalSorter(dict(enumerate(self.before))).static_order())

    def prune(self, tests: Collection[int]) -> None:
        """Keep only the edges that lie on a path from one of `tests` to another."""
        kept = _reached(tests, self.before) & _reached(tests, self.followers())
        self.before = [
            {each: required for each, required in earlier.items() if each in kept}
            if node in kept
            else {}
            for node, earlier in enumerate(self.before)
        ]

    def needed_by(self, nodes: Collection[int], failed: Collection[int]) -> set[int]:
        """All that `nodes` require, however indirectly, but for those that `failed` will skip."""
        required = [[each for each in earlier if earlier[each]] for earlier in self.before]
        return _reached(set(nodes) - self.requiring(failed), required)

    def requiring(self, nodes: Collection[int]) -> set[int]:
        """`nodes`, and all that require one of them, however indirectly."""
        direct = [
            [each for each in later if self.before[each][node]]
            for node, later in enumerate(self.followers())
        ]
        return _reached(nodes, direct)

    def split(self, tests: Sequence[int], count: int) -> list[list[int]]:
        """`count` parts of about one size, with no path between two of them."""
        neighbours = [[*a, *b] for a, b in zip(self.before, self.followers(), strict=True)]
        root: dict[int, int] = {}
        groups = defaultdict(list)
        for test in sorted(tests, key=self.names.__getitem__):  # The same on every machine.
            if test not in root:
                root |= dict.fromkeys(_reached([test], neighbours), test)
            groups[root[test]].append(test)
        parts: list[list[int]] = [[] for _ in range(count)]
        for group in sorted(groups.values(), key=len, reverse=True):
            min(parts, key=len).extend(group)
        return parts

    def in_given_order(self, tests: Sequence[int]) -> list[int]:
        """The `tests` in their given order, with each put off only for as long as it has to be."""
        return self._walk({test: (place,) for place, test in enumerate(tests)}, 1)

    def chains(self, tests: Collection[int]) -> list[int]:
        """For each node, how many of `tests` are on the longest path that starts there."""
        chosen, followers, chain = set(tests), self.followers(), [0] * len(self.names)
        for node in reversed(self.sorted_nodes()):
            longest = max((chain[each] for each in followers[node]), default=0)
            chain[node] = longest + (node in chosen)
        return chain

    def longest_chain_first(self, tests: Sequence[int], workers: int) -> list[int]:
        """The order in which `workers` would start `tests` if all took equally long."""
        chain = self.chains(tests)
        return self._walk({t: (-chain[t], place) for place, t in enumerate(tests)}, workers)

    def _walk(self, ranks: Mapping[int, tuple[int, ...]], width: int) -> list[int]:
        frontier, order = Frontier(self, ranks), []
        while started := frontier.first(width):
            for node in started:
                frontier.take(node)
            order += started
        return order


class Frontier:
    """Walks the tests in `ranks`, offering by rank those whose predecessors have all been taken."""

    def __init__(self, graph: Graph, ranks: Mapping[int, tuple[int, ...]]) -> None:
        self._ranks = ranks
        self._sorter = TopologicalSorter(dict(enumerate(graph.before)))
        self._sorter.prepare()
        self._open: list[int] = []
        self._advance()

    def __bool__(self) -> bool:
        return bool(self._open)

    def first(self, count: int) -> list[int]:
        return self._open[:count]

    def take(self, node: int) -> None:
        self._open.remove(node)
        self._sorter.done(node)
        self._advance()

    def _advance(self) -> None:
        while nodes := self._sorter.get_ready():
            for node in nodes:
                if node in self._ranks:
                    bisect.insort(self._open, node, key=self._ranks.__getitem__)
                else:
                    self._sorter.done(node)


def in_order(earlier: Mapping[str, Iterable[str]], source: str) -> list[str]:
    """Return the tasks in their given order, as far as the `earlier` ones of each allow."""
    graph = Graph.of(earlier)
    if cycle := graph.cycle():
        raise InputError(f"{source}: the tasks {cycle} form a circle")
    return [graph.names[node] for node in graph.in_given_order(range(len(graph.names)))]


def _reached(starts: Iterable[int], neighbours: Sequence[Iterable[int]]) -> set[int]:
    seen = set(starts)
    frontier = list(seen)
    while frontier:
        fresh = [each for each in neighbours[frontier.pop()] if each not in seen]
        seen.update(fresh)
        frontier += fresh
    return seen
