"""Workers that wait between episodes: importing upstream's packages takes seconds."""

import queue
from collections.abc import Callable

from pytest_webagent.bridge.worker import Worker


class Pool:
    """A worker serves one episode at a time, so episodes that overlap get one each."""

    def __init__(self, make: Callable[[], Worker]) -> None:
        self._make = make
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def take(self) -> Worker:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            return self._make()
        return worker if worker.alive else self._make()

    def give_back(self, worker: Worker) -> None:
        self._idle.put(worker)
