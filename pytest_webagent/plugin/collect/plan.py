"""Cut the collected tests down to this shard and to what is left to do, and order them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pytest

from pytest_webagent.core.benchmark import Stateful
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.collect.benchmarks import case_of, parameters_of, uses
from pytest_webagent.plugin.collect.dependencies import Dependencies, OpenTaskFile, pass_of
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.overrides import (
    AGENT_FIXTURES,
    fixture_functions,
    is_overridden,
)
from pytest_webagent.plugin.collect.scope import scope_of
from pytest_webagent.plugin.options import SETTINGS
from pytest_webagent.results.definitions import Definitions
from pytest_webagent.results.resume import ResumeState
from pytest_webagent.runner.cases import Case
from pytest_webagent.runner.dependencies import RunOrder

_MOST_SHARDS = 1000


def parse_shard(text: str) -> tuple[int, int]:
    """The index and the count in a shard's name, such as `2/4`."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text, re.ASCII)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
        raise InputError(
            f"--webagent-shard must be I/N, from 1/N to N/N with N up to {_MOST_SHARDS}, "
            f"not {text!r}"
        )
    return int(found[1]), int(found[2])


@dataclass
class CollectionSummary:
    """What collection found, as plain data that an xdist worker can send to the controller."""

    selected: list[str] = field(default_factory=list)
    """Every test of the run, finished or not."""
    to_run: list[str] = field(default_factory=list)
    planned: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The first episode of each test that has any, as far as can be told before it runs."""
    shard: dict[str, Any] | None = None
    scope: dict[str, Any] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    """For each test that plays episodes, the hash of what defines its task."""
    own_agent: list[str] = field(default_factory=list)
    """The tests that may play with another agent or model than `planned` has."""


class TestPlan:
    """The tests that this run or shard still has to run, and the order that holds among them."""

    def __init__(
        self,
        config: pytest.Config,
        collected: Sequence[pytest.Item],
        selected: Sequence[pytest.Item],
        resumed: ResumeState,
        open_task_file: OpenTaskFile,
    ) -> None:
        """`collected` includes the deselected tests, through which order still holds."""
        self._config, settings, finished = config, config.stash[SETTINGS], resumed.finished
        # Hashed before any task is moved to an instance of its sites.
        hasher = Definitions(config.rootpath)
        self._definitions = {
            i.nodeid: _definition(i, hasher) for i in selected if uses(i, "webagent")
        }
        changed = [
            item
            for item in selected
            if resumed.definitions.get(item.nodeid)
            not in (None, self._definitions.get(item.nodeid))
        ]
        dependencies = Dependencies(collected, open_task_file)
        if not settings.ignore_dependencies:
            dependencies.read()
        self._items = {dependencies.node(item): item for item in selected}
        graph = self._graph = dependencies.graph
        graph.prune(self._items)
        ids = "\n".join(sorted(item.nodeid for item in selected))
        self._selection_hash = hashlib.sha256(ids.encode(errors="replace")).hexdigest()[:16]
        self.elsewhere = self._take_shard(settings.shard) if settings.shard else []
        """The tests of the other shards."""
        self.whole = list(self._items.values())
        """All tests of this run or shard, finished or not."""

        ended = {n: finished[i.nodeid] for n, i in self._items.items() if i.nodeid in finished}
        for node in graph.requiring([dependencies.node(item) for item in changed]):
            ended.pop(node, None)
        self.order = RunOrder(graph, [], ended, holders=dict(resumed.holders))
        self.instances: dict[pytest.Item, int] = {}
        """For a test on sites that keep state, the index of its copy of those sites."""
        self._take_turns()
        graph.sorted_nodes()
        self.order.tests = graph.in_given_order([n for n in self._items if n not in ended])
        self.items = [self._items[node] for node in self.order.tests]

    def summary(self, matrix: Matrix) -> CollectionSummary:
        shard = None
        if matrix.settings.shard:
            index, count = parse_shard(matrix.settings.shard)
            tests = len(self.whole) + len(self.elsewhere)
            shard = {"index": index, "count": count, "tests": tests, "of": self._selection_hash}
        ours = [item for item in self.items if uses(item, "webagent")]
        return CollectionSummary(
            selected=[item.nodeid for item in self.whole],
            to_run=[item.nodeid for item in self.items],
            planned={item.nodeid: asdict(matrix.planned(item)) for item in ours},
            shard=shard,
            scope=asdict(scope_of(self._config, matrix, self.whole)),
            definitions=self._definitions,
            own_agent=[item.nodeid for item in ours if _may_choose_its_agent(item, matrix)],
        )

    def _take_shard(self, text: str) -> list[pytest.Item]:
        """Keep only the tests of this shard, and return the others."""
        index, count = parse_shard(text)
        own = set(self._graph.split(list(self._items), count)[index - 1])
        others = [self._items.pop(node) for node in list(self._items) if node not in own]
        self._graph.prune(own)
        return others

    def _take_turns(self) -> None:
        """Let one agent, model and seed at a time use each copy of a benchmark's stateful sites."""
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
        """Share out `turns` over `count` copies of a benchmark's sites.

        A turn is the tests of one agent, model and seed. A turn that was under way before a resume
        goes first, with no reset.
        """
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
        """Point a test's task at the copy of its sites that has this index."""
        assert isinstance(item, pytest.Function)
        case = item.callspec.params["webagent_task"]
        item.callspec.params["webagent_task"] = replace(  # type: ignore[type-var]
            case,
            task=case.task.on_instance(index),  # type: ignore[attr-defined]
        )
        self.instances[item] = index


def _definition(item: pytest.Item, hasher: Definitions) -> str:
    """The hash of what defines a test's task."""
    given = [each.task if isinstance(each, Case) else each for each in parameters_of(item).values()]
    return hasher.of([getattr(item, "function", None), *fixture_functions(item)], given)


def _may_choose_its_agent(item: pytest.Item, matrix: Matrix) -> bool:
    """Whether the agent and model that a test is planned with are only a guess."""
    if is_overridden(item, *AGENT_FIXTURES):
        return True
    # The default agent knows only its benchmarks, so a test with its own task passes one to `run`.
    return case_of(item) is None and matrix.pairs_for(item)[0].agent.scripted
