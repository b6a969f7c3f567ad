"""After collection: cut the tests down to this shard and to what is left to do, and order them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace

import pytest

from pytest_webagent.core.benchmark import Stateful
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.identity import case_of
from pytest_webagent.plugin.options import Settings
from pytest_webagent.plugin.scheduling.board import Order
from pytest_webagent.plugin.scheduling.dependencies import Dependencies, pass_of

_MOST_SHARDS = 1000


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text, re.ASCII)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
        raise InputError(
            f"--webagent-shard must be I/N, from 1/N to N/N with N up to {_MOST_SHARDS}, "
            f"not {text!r}"
        )
    return int(found[1]), int(found[2])


class Agenda:
    def __init__(
        self,
        collected: Sequence[pytest.Item],
        selected: Sequence[pytest.Item],
        settings: Settings,
        finished: Mapping[str, bool],
        holders: Mapping[str, str | None],
        changed: Collection[pytest.Item],
    ) -> None:
        """`finished` and `holders` are what an earlier session of the run left.

        The `changed` tests have another definition than they had then. They run again, and so do
        the tests that require them.
        """
        dependencies = Dependencies(collected)
        if not settings.ignore_dependencies:
            dependencies.read()
        self._items = {dependencies.node(item): item for item in selected}
        graph = self._graph = dependencies.graph
        graph.prune(self._items)
        ids = "\n".join(sorted(item.nodeid for item in selected))
        self.fingerprint = hashlib.sha256(ids.encode(errors="replace")).hexdigest()[:16]
        """Of the selection before it was cut into shards."""
        self.elsewhere = self._take_shard(settings.shard) if settings.shard else []
        self.whole = list(self._items.values())
        """All tests of this run or shard, finished or not."""

        ended = {n: finished[i.nodeid] for n, i in self._items.items() if i.nodeid in finished}
        for node in graph.requiring([dependencies.node(item) for item in changed]):
            ended.pop(node, None)
        self.order = Order(graph, [], ended, holders=dict(holders))
        self.instances: dict[pytest.Item, int] = {}
        self._take_turns()
        graph.sorted_nodes()
        self.order.tests = graph.in_given_order([n for n in self._items if n not in ended])
        self.items = [self._items[node] for node in self.order.tests]

    def _take_shard(self, text: str) -> list[pytest.Item]:
        index, count = parse_shard(text)
        own = set(self._graph.split(list(self._items), count)[index - 1])
        others = [self._items.pop(node) for node in list(self._items) if node not in own]
        self._graph.prune(own)
        return others

    def _take_turns(self) -> None:
        passes: dict[str, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        counts = {}
        for node in self._graph.in_given_order(list(self._items)):
            case = case_of(item := self._items[node])
            if case and isinstance(case.source, Stateful) and case.source.instances:
                passes[case.benchmark][pass_of(item)].append(node)
                counts[case.benchmark] = case.source.instances
        turns = {benchmark: list(found.values()) for benchmark, found in passes.items()}
        for benchmark, count in counts.items():
            if (spare := count // len(turns[benchmark])) > 1:
                parts = (p for nodes in turns[benchmark] for p in self._graph.split(nodes, spare))
                turns[benchmark] = list(filter(None, parts))
        for benchmark, count in counts.items():
            self._queue_up(benchmark, turns[benchmark], count)

    def _queue_up(self, benchmark: str, turns: list[list[int]], count: int) -> None:
        """A turn that was under way goes on first, where it was: a reset would undo its work."""
        graph, order = self._graph, self.order
        waiting = {
            min(graph.names[node] for node in nodes): nodes
            for nodes in turns
            if not order.ended.keys() >= set(nodes)
        }
        instances = [f"{benchmark}#{index}" for index in range(count)]
        queues = [
            {held: waiting.pop(held)} if (held := order.holders.get(each)) in waiting else {}
            for each in instances
        ]
        for name, nodes in waiting.items():
            # What its finished tests did to the site is gone, and some of it is required.
            if len(left := set(nodes) - order.ended.keys()) < len(nodes):
                failed = [node for node, passed in order.ended.items() if not passed]
                for node in graph.needed_by(left, failed).intersection(nodes):
                    order.ended.pop(node, None)
            min(queues, key=lambda queue: sum(map(len, queue.values())))[name] = nodes
        for index, queue in enumerate(queues):
            start = graph.add()
            for turn, nodes in queue.items():
                end = graph.add()
                for node in (each for each in nodes if each not in order.ended):
                    graph.link(start, node)
                    graph.link(node, end)
                    order.turns[node] = instances[index], str(turn)
                    self._move(self._items[node], index)
                start = end

    def _move(self, item: pytest.Item, index: int) -> None:
        assert isinstance(item, pytest.Function)
        case = item.callspec.params["webagent_task"]
        item.callspec.params["webagent_task"] = replace(  # type: ignore[type-var]
            case,
            task=case.task.on_instance(index),  # type: ignore[attr-defined]
        )
        self.instances[item] = index
