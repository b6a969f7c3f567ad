"""The scheduler against simulated workers, which keep to xdist's protocol in virtual time."""

import csv
import math
import random
import subprocess
import sys
from collections import Counter, deque
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.graph import Graph
from pytest_webagent.plugin.xdist.scheduler import DependencyScheduling
from pytest_webagent.runner.dependencies import DependencyState, RunOrder
from tests.support.shared import shared_data

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


class Worker:
    def __init__(self):
        self.queue, self.permits, self.shutting_down, self.ends = deque(), deque(), False, None

    def send_runtest_some(self, indices):
        assert not self.shutting_down
        self.queue += indices

    def shutdown(self):
        self.shutting_down = True

    @property
    def can_move(self):
        """It holds a test back until it has the next one, or knows that there is none."""
        in_hand = len(self.queue) > 1 or (self.queue and self.shutting_down)
        return in_hand and self.permits if self.queue else self.shutting_down


class Session:
    """Does what xdist's does. It fails if nothing can move before the run is over."""

    def __init__(self, order, workers, *, seconds=lambda node: 1, failing=(), maxfail=None):
        self.shouldstop = self.shuttingdown = False
        self.now, self.started, self.ended, self.skipped, self.resets = 0, {}, {}, set(), []
        self.bad = set()
        self._order, self._seconds, self._failing, self._maxfail = order, seconds, failing, maxfail
        self._board = DependencyState(order, lambda instance, turn: None)
        self._sched = DependencyScheduling(
            self,
            self._board,
            workers,
            lambda test: int(test) not in self.bad,
            lambda worker, permit: worker.permits.append(permit),
        )
        self._workers, self._joining = [], workers
        self.room, self._ending = math.inf, set()
        """How many workers a cluster has room for. Only there is a lost test run again."""

    def on_a_cluster(self, room):
        self.room, self._sched.make_room = room, self._ending.add
        return self

    def run(self, chance=None, crashes=0, restarts=99):
        while self._workers or (self._joining and not self.shuttingdown):
            can_join = self._joining and len(self._workers) < self.room
            idle = [each for each in self._workers if each.ends is None and each.can_move]
            busy = [each for each in self._workers if each.ends is not None]
            if crashes and self._workers and chance.random() < 0.15:
                crashes, restarts = crashes - 1, restarts - 1
                self._crash(chance.choice(self._workers), replace=restarts >= 0)
            elif ending := [each for each in self._workers if each in self._ending]:
                self._crash(ending[0], replace=True)
            elif can_join and (not chance or not (idle or busy) or chance.random() < 0.3):
                self._join()
            elif idle:
                self._start(idle[0])
                continue  # xdist hears nothing of it.
            else:
                assert busy, "every worker is waiting"
                self._finish(min(busy, key=lambda worker: worker.ends))
            if self._sched.tests_finished or self.shouldstop:
                self._shut_down()
        return self

    def _shut_down(self):
        if not self.shuttingdown:
            self.shuttingdown = True
            for worker in self._sched.nodes:
                worker.shutdown()

    def _join(self):
        self._joining -= 1
        if not self.shuttingdown:
            self._workers.append(worker := Worker())
            self._sched.add_node(worker)
            self._sched.add_node_collection(worker, list(map(str, self._order.tests)))
            if self.room < math.inf:
                self._sched.start()
            elif self._sched.collection_is_completed:
                self._sched.schedule()

    def _start(self, worker):
        if not worker.queue or (permit := worker.permits.popleft()) is None:
            self._workers.remove(worker)
            self.shouldstop = self.shouldstop or bool(worker.queue)
            assert worker.queue or self._sched.remove_node(worker) is None
            if self._sched.tests_finished or self.shouldstop:
                self._shut_down()
            return
        node = self._order.tests[worker.queue[0]]
        assert node not in self.started
        self.started[node], worker.ends = self.now, self.now + self._seconds(node)
        if permit.skip:
            self.skipped.add(node)
        if permit.reset:
            self.resets.append(self._order.turns[node])
            self._board.has_reset(worker.queue[0])
            self._sched.schedule()

    def _finish(self, worker):
        self.now, worker.ends, index = worker.ends, None, worker.queue.popleft()
        self.ended[node := self._order.tests[index]] = self.now
        if node in self._failing or node in self.skipped:
            self.bad.add(node)
        self.shouldstop |= len(self.bad - self.skipped) == self._maxfail
        self._sched.mark_test_complete(worker, index)

    def _crash(self, worker, replace):
        self._workers.remove(worker)
        worker.shutting_down = True
        if self.room < math.inf:
            self.room = max(self.room - (worker not in self._ending), 1)
            if (lost := self._sched.running_on(worker)) is not None:
                self.started.pop(int(lost), None)
                self._sched.take_back(worker)
        if (test := self._sched.remove_node(worker)) is not None:
            self.ended[int(test)] = self.now
            self.bad.add(int(test))
        if replace:
            self.shuttingdown, self._joining = False, self._joining + 1
        else:
            self._shut_down()


@st.composite
def graphs(draw):
    """A graph whose numbers are in no valid order, and a selection of its nodes."""
    order = draw(st.permutations(range(draw(st.integers(1, 16)))))
    graph = Graph([f"t{node}" for node in sorted(order)], [{} for _ in order])
    for place, node in list(enumerate(order))[1:]:
        for earlier in draw(st.lists(st.sampled_from(order[:place]), max_size=3)):
            graph.link(earlier, node, required=draw(st.booleans()))
    left_out = draw(st.sets(st.sampled_from(order), max_size=len(order) - 1))
    return graph, [node for node in sorted(order) if node not in left_out]


def ancestors(graph, node, only_required=False):
    parents = [p for p, required in graph.before[node].items() if required or not only_required]
    return set(parents).union(*(ancestors(graph, p, only_required) for p in parents))


def pruned(graph, tests):
    (copy := Graph(graph.names, graph.before)).prune(tests)
    return copy


@quick
@given(graphs(), st.integers(1, 5), st.integers(0, 6), st.sampled_from([None, 1]), st.integers())
def test_order_holds_and_nothing_hangs_whatever_fails(drawn, workers, crashes, maxfail, seed):
    (graph, tests), chance = drawn, random.Random(seed)
    failing = {test for test in tests if chance.random() < 0.2}
    restarts = chance.choice([99, 99, 0, 2])
    run = Session(
        RunOrder(pruned(graph, tests), tests),
        workers,
        seconds=lambda node: chance.randint(1, 9),
        failing=failing,
        maxfail=maxfail,
    ).run(chance, crashes, restarts)
    if maxfail is None and restarts >= crashes:
        assert sorted(run.ended) == tests
    for test, start in run.started.items():
        assert all(run.ended[each] <= start for each in ancestors(graph, test) & set(tests))
        assert (test in run.skipped) == bool(ancestors(graph, test, True) & run.bad)


@quick
@given(graphs(), st.integers(1, 5), st.integers(1, 5), st.booleans(), st.integers())
def test_on_a_shrinking_cluster_each_test_ends_once_in_order(drawn, workers, room, resets, seed):
    (graph, tests), chance = drawn, random.Random(seed)
    turns = dict.fromkeys(tests if resets else (), ("site#0", "first"))
    order = RunOrder(pruned(graph, tests), tests, turns=turns)
    run = Session(order, workers, seconds=lambda node: chance.randint(1, 9))
    run.on_a_cluster(room).run(chance, crashes=6)
    assert (sorted(run.ended), sorted(run.started), run.bad) == (tests, tests, set())
    for test, start in run.started.items():
        assert all(run.ended[each] <= start for each in ancestors(graph, test) & set(tests))


@quick
@given(graphs(), st.integers(1, 5))
def test_shards_cover_every_test_once_and_cut_no_path(drawn, count):
    graph, tests = drawn
    parts = pruned(graph, tests).split(tests, count)
    assert Counter(test for part in parts for test in part) == Counter(tests)
    assert parts == pruned(graph, tests).split(tests[::-1], count)
    for part in parts:
        assert all(ancestors(graph, test) & set(tests) <= set(part) for test in part)


@quick
@given(graphs())
def test_a_valid_order_is_left_as_it_is(drawn):
    graph, tests = drawn
    order = graph.in_given_order(tests)
    assert graph.in_given_order(order) == order
    for place, test in enumerate(order):
        assert ancestors(graph, test) & set(tests) <= set(order[:place])


def test_the_longest_chain_starts_first():
    graph = Graph(list("abcdef"), [{}, {}, {}, {}, {3: False}, {4: False}])
    assert Session(RunOrder(graph, list(range(6))), 2).run().now == 3


def test_a_turn_waits_for_one_reset():
    turns = dict.fromkeys(range(4), ("site#0", "first"))
    run = Session(RunOrder(Graph(list("abcd"), [{}] * 4), [0, 1, 2, 3], turns=turns), 4).run()
    assert (run.resets, run.now) == ([("site#0", "first")], 1)


def test_a_long_cycle_is_shown_in_part():
    graph = Graph([f"t{n}" for n in range(5000)], [{(n + 1) % 5000: False} for n in range(5000)])
    with pytest.raises(InputError, match=r"(?s)t0\n  after t1\n.*after 4988 more\n  after t0$"):
        graph.sorted_nodes()


@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("name", ["webarena", "visualwebarena"])
def test_the_real_graphs_take_little_longer_than_they_must(name, spread):
    with shared_data(f"browsergym_metadata/{name}.csv").open() as file:
        rows = {row["task_name"]: row["depends_on"].split() for row in csv.DictReader(file)}
    nodes, chance = {task: node for node, task in enumerate(rows)}, random.Random(0)
    graph = Graph(list(rows), [{nodes[each]: False for each in row} for row in rows.values()])
    seconds, path = [chance.lognormvariate(0, spread) for _ in rows], {}
    for node in graph.sorted_nodes():
        path[node] = seconds[node] + max((path[each] for each in graph.before[node]), default=0)
    run = Session(RunOrder(graph, list(nodes.values())), 8, seconds=seconds.__getitem__).run()
    assert run.now / max(*path.values(), sum(seconds) / 8) <= 1.15
    if not spread:
        # None can do better. VisualWebArena begins with 21 steps that are only two tasks wide.
        assert run.now == {"webarena": 246, "visualwebarena": 21 + math.ceil((910 - 42) / 8)}[name]


@pytest.mark.slow
def test_no_edge_of_visualwebarena_is_violated_on_eight_real_workers():
    script = Path(__file__).parents[3] / "scripts" / "measure-scheduler"
    graph = shared_data("browsergym_metadata/visualwebarena.csv")
    command = [sys.executable, script, graph, "--seconds=0.002", "--spread=1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert "910 of 910 tasks ran; 0 of 918 edges violated" in done.stdout, done.stderr
