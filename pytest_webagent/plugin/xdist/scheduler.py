"""xdist's scheduler for a run that has dependencies, or whose workers come and go on Ray.

A worker holds a test back until it has the next one, so blocked tests cannot be withheld. Instead
each worker has two, assigned in an order that agrees with the graph, and waits for a permit to
start each. The earliest unfinished test is then always at the head of a queue, and free to run.
A dead worker's tests go to the others only where that keeps this true.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_webagent.core.graph import Frontier
from pytest_webagent.plugin.xdist import internals
from pytest_webagent.plugin.xdist.processes import controller_of
from pytest_webagent.runner.dependencies import DependencyState, Permit

_QUEUE_LENGTH = 2
_CHOICES = 8


def schedule_by_dependencies(
    config: pytest.Config, state: DependencyState, passed: Callable[[str], bool]
) -> "DependencyScheduling":
    """Have xdist hand out the collected tests by their dependencies, in place of `--dist`."""
    binds = state.order.binds
    if (mode := config.option.dist) not in ("load", "worksteal"):
        why = "these tests have dependencies" if binds else "the workers are on Ray"
        text = f"webagent: {why}, so --dist={mode} has no effect"
        config.issue_config_time_warning(pytest.PytestConfigWarning(text), 2)

    def send(node: Any, permit: Permit | None) -> None:
        if binds:  # Otherwise the workers do not wait for permits.
            controller_of(config).tell(node, "permit", permit and tuple(permit))

    session, workers = internals.session_of(config), internals.worker_count(config)
    scheduler = DependencyScheduling(session, state, workers, passed, send)
    internals.replace_scheduler(config, scheduler)
    config.pluginmanager.register(scheduler, "webagent-scheduler")
    return scheduler


class DependencyScheduling:
    """An xdist scheduler that assigns the longest chain first, and permits each test to start."""

    def __init__(
        self,
        session: Any,
        state: DependencyState,
        workers: int,
        passed: Callable[[str], bool],
        send: Callable[[Any, Permit | None], None],
    ) -> None:
        """`session` is xdist's. `send` gives a worker its permit, or None to make it stop."""
        self._session, self._state, self._workers = session, state, workers
        self._passed, self._send = passed, send
        self.make_room: Callable[[Any], None] = lambda _: None
        """Gets each waiting worker when only a new one can go on. It may end it, for its place."""
        graph, tests = state.order.graph, state.order.tests
        self._places = {node: index for index, node in enumerate(tests)}
        self._chains = graph.chains(tests)
        plan = graph.longest_chain_first(tests, workers)
        self._unassigned = Frontier(graph, {node: (place,) for place, node in enumerate(plan)})
        self._choices = _CHOICES * workers if state.order.binds else 1
        self._collection: list[str] = []
        self._collected: set[Any] = set()
        self._queues: dict[Any, deque[int]] = {}
        self._ranks: dict[int, int] = {}
        """The order in which tests were first assigned."""
        self._orphaned: list[int] = []
        """The tests of dead workers, by rank."""
        self._running: set[Any] = set()
        self._stopping = False

    @property
    def nodes(self) -> list[Any]:
        return list(self._queues)

    @property
    def collection_is_completed(self) -> bool:
        return len(self._collected) >= self._workers

    @property
    def has_pending(self) -> bool:
        return any(self._queues.values()) or bool(self._orphaned)

    @property
    def has_tests_left(self) -> bool:
        return bool(self._unassigned) or self.has_pending

    @property
    def tests_finished(self) -> bool:
        # xdist asks after each event, which is the only chance to free the workers that wait.
        if self._is_stopping():
            return True
        return self.collection_is_completed and not self.has_tests_left

    def add_node(self, node: Any) -> None:
        self._queues[node] = deque()

    def add_node_collection(
        self, node: Any, collection: Sequence[str], group_names: object = None
    ) -> None:
        self._collection = self._collection or list(collection)
        if list(collection) != self._collection:
            raise pytest.UsageError(
                f"webagent: worker {node.gateway.id} collected other tests than the first worker"
            )
        self._collected.add(node)

    def has_collected(self, node: Any) -> bool:
        return node in self._collected

    def start(self) -> None:
        """Begin with the workers that have collected, and wait no longer for the others."""
        self._workers = min(self._workers, len(self._collected))
        self.schedule()

    def running_on(self, node: Any) -> str | None:
        """The test that a worker has been permitted to start, if any."""
        return self._collection[self._queues[node][0]] if node in self._running else None

    def take_back(self, node: Any) -> None:
        """Just before a dead worker is removed, take its test as not started, to run it again."""
        self._running.remove(node)
        self._state.abandon(self._queues[node][0])

    def schedule(self) -> None:
        if self._is_stopping() or not self.collection_is_completed:
            return
        short = {
            node: queue
            for node, queue in self._queues.items()
            if len(queue) < _QUEUE_LENGTH and node in self._collected and not node.shutting_down
        }
        for size in range(_QUEUE_LENGTH):
            for node, queue in short.items():
                if len(queue) == size and (index := self._choose(queue)) is not None:
                    self._assign(node, index)
        for node, queue in short.items():
            if len(queue) < _QUEUE_LENGTH:
                node.shutdown()  # There is no test for it, and this lets it start its last one.
        for node, queue in self._queues.items():
            if queue and node not in self._running and (permit := self._state.admit(queue[0])):
                self._running.add(node)
                self._send(node, permit)
        if self._orphaned and not self._running and all(self._queues.values()):
            for node in self._queues:
                self.make_room(node)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if getattr(report, "webagent_reset", False):
            self._state.has_reset(report.item_index)
            self.schedule()

    def mark_test_complete(self, node: Any, item_index: int, duration: float = 0) -> None:
        self._queues[node].remove(item_index)
        self._running.discard(node)
        self._state.finish(item_index, passed=self._passed(self._collection[item_index]))
        self.schedule()

    def mark_test_pending(self, item: str) -> None:
        """Queue a crashed test again, as another plugin asks. Its dependants do not wait for it."""
        self._orphan([self._collection.index(item)])

    def remove_pending_tests_from_node(self, node: Any, indices: Sequence[int]) -> None:
        raise NotImplementedError("this scheduler never takes tests back from a worker")

    def remove_node(self, node: Any) -> str | None:
        queue, crashed = self._queues.pop(node), None
        if node in self._running:
            self._running.remove(node)
            self._state.finish(index := queue.popleft(), passed=False)
            crashed = self._collection[index]
        self._orphan(queue)
        self.schedule()
        return crashed

    def _orphan(self, indices: Iterable[int]) -> None:
        self._orphaned = sorted([*self._orphaned, *indices], key=self._ranks.__getitem__)

    def _choose(self, queue: deque[int]) -> int | None:
        """A worker's next test: an orphan, or the longest chain that would not keep it waiting."""
        held = [self._state.order.tests[index] for index in queue]
        # An orphan must not go behind a later test that may be waiting for it.
        if self._orphaned and all(
            self._ranks[index] < self._ranks[self._orphaned[0]]
            or self._state.is_free_after(node, ())
            for index, node in zip(queue, held, strict=True)
        ):
            return self._orphaned.pop(0)
        if not (offered := self._unassigned.first(self._choices)):
            return None
        free = [node for node in offered if self._state.is_free_after(node, held)]
        chosen = max(free, key=self._chains.__getitem__, default=offered[0])
        self._unassigned.take(chosen)
        self._ranks[self._places[chosen]] = len(self._ranks)
        return self._places[chosen]

    def _assign(self, node: Any, index: int) -> None:
        self._queues[node].append(index)
        with suppress(OSError):  # It has died, and xdist is about to say so.
            node.send_runtest_some([index])

    def _is_stopping(self) -> bool:
        self._stopping |= bool(self._session.shouldstop)
        if self._stopping or (self._session.shuttingdown and self.has_pending):
            self._stopping = True
            for node in self._queues:
                self._send(node, None)
        return self._stopping
