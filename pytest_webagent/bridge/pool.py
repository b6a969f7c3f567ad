"""Workers that wait between episodes: importing upstream's packages takes seconds."""

import queue
from collections.abc import Callable

from pytest_webagent.bridge.worker import Worker


class Pool:
    """The idle workers of one kind. Each serves one episode at a time."""

    def __init__(self, make: Callable[[], Worker]) -> None:
        self._make = make
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def take(self) -> Worker:
        """Return an idle worker that is still alive, or else a new one."""
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            return self._make()
        return worker if worker.alive else self._make()

    def give_back(self, worker: Worker) -> None:
        self._idle.put(worker)
