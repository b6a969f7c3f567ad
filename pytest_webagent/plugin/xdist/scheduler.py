"""xdist's scheduler for a run that has dependencies.

A worker holds a test back until it has the next one, so blocked tests cannot be withheld. Instead
each worker has two, assigned in an order that agrees with the graph, and waits for a permit to
start each. The earliest unfinished test is then always at the head of a queue, and free to run.
"""

from collections import deque
from collections.abc import Callable, Sequence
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
) -> None:
    """Have xdist hand out the collected tests by their dependencies, in place of `--dist`."""
    if (mode := config.option.dist) not in ("load", "worksteal"):
        text = f"webagent: these tests have dependencies, so --dist={mode} has no effect"
        config.issue_config_time_warning(pytest.PytestConfigWarning(text), 2)

    def send(node: Any, permit: Permit | None) -> None:
        controller_of(config).tell(node, "permit", permit and tuple(permit))

    session, workers = internals.session_of(config), internals.worker_count(config)
    scheduler = DependencyScheduling(session, state, workers, passed, send)
    internals.replace_scheduler(config, scheduler)
    config.pluginmanager.register(scheduler, "webagent-scheduler")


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
        graph, tests = state.order.graph, state.order.tests
        self._places = {node: index for index, node in enumerate(tests)}
        self._chains = graph.chains(tests)
        plan = graph.longest_chain_first(tests, workers)
        self._unassigned = Frontier(graph, {node: (place,) for place, node in enumerate(plan)})
        self._collection: list[str] = []
        self._collected: set[Any] = set()
        self._queues: dict[Any, deque[int]] = {}
        self._orphaned: deque[deque[int]] = deque()
        """Dead workers' queues. Each goes whole to a new worker, or a later test could block it."""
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
    def tests_finished(self) -> bool:
        # xdist asks after each event, which is the only chance to free the workers that wait.
        if self._is_stopping():
            return True
        return self.collection_is_completed and not self._unassigned and not self.has_pending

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

    def schedule(self) -> None:
        if self._is_stopping() or not self.collection_is_completed:
            return
        ready = [n for n in self._queues if n in self._collected and not n.shutting_down]
        for node in ready:
            if self._orphaned and not self._queues[node]:
                self._assign(node, list(self._orphaned.popleft()))
        for size in range(_QUEUE_LENGTH):
            for node in ready:
                if self._unassigned and len(self._queues[node]) <= size:
                    self._assign(node, [self._choose(self._queues[node])])
        for node, queue in self._queues.items():
            if not self._unassigned and node in ready:
                node.shutdown()  # It lets the worker start its last test.
            if queue and node not in self._running and (permit := self._state.admit(queue[0])):
                self._running.add(node)
                self._send(node, permit)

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
        self._orphaned.append(deque([self._collection.index(item)]))

    def remove_pending_tests_from_node(self, node: Any, indices: Sequence[int]) -> None:
        raise NotImplementedError("this scheduler never takes tests back from a worker")

    def remove_node(self, node: Any) -> str | None:
        queue, crashed = self._queues.pop(node), None
        if node in self._running:
            self._running.remove(node)
            self._state.finish(index := queue.popleft(), passed=False)
            crashed = self._collection[index]
        if queue:
            self._orphaned.append(queue)
        self.schedule()
        return crashed

    def _choose(self, queue: deque[int]) -> int:
        """The next test for a worker: the longest chain that would not keep it waiting, if any."""
        held = [self._state.order.tests[index] for index in queue]
        offered = self._unassigned.first(_CHOICES * self._workers)
        free = [node for node in offered if self._state.is_free_after(node, held)]
        chosen = max(free, key=self._chains.__getitem__, default=offered[0])
        self._unassigned.take(chosen)
        return self._places[chosen]

    def _assign(self, node: Any, indices: list[int]) -> None:
        self._queues[node] += indices
        with suppress(OSError):  # It has died, and xdist is about to say so.
            node.send_runtest_some(indices)

    def _is_stopping(self) -> bool:
        self._stopping |= bool(self._session.shouldstop)
        if self._stopping or (self._session.shuttingdown and self.has_pending):
            self._stopping = True
            for node in self._queues:
                self._send(node, None)
        return self._stopping
