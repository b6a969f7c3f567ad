"""The controller and the workers of a run, and a channel between them for what reports can't carry.

A run without xdist is a controller with no workers. Every pytest run imports this module, so it
imports nothing heavy.
"""

from __future__ import annotations

import marshal
import os
import queue
import signal
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_webagent.core.folders import new_run_path
from pytest_webagent.plugin.options import SETTINGS
from pytest_webagent.plugin.xdist import internals

STOPPED = "webagent stopped the run"
_CONTROLLER = "webagent-controller"
_WIND_DOWN_SECONDS = 30


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def is_first_process(config: pytest.Config) -> bool:
    """Whether this is the first worker, or a run without workers."""
    return bool(getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0")


def has_spare_core(config: pytest.Config) -> bool:
    """Whether this machine has more cores than the run has processes that play episodes."""
    return int(getattr(config, "workerinput", {}).get("workercount", 1)) < (os.cpu_count() or 1)


def has_workers(config: pytest.Config) -> bool:
    """Whether this process hands its tests out to workers, and so runs none itself."""
    return internals.session_of(config) is not None


def asks_for_workers(config: pytest.Config) -> bool:
    """Whether the run was given `-n`, even as `-n0`."""
    return getattr(config.option, "numprocesses", None) is not None


def take_variables(config: pytest.Config) -> None:
    """In a worker, set the controller's PYTEST_WEBAGENT_* variables, which SSH does not pass on."""
    for name, value in getattr(config, "workerinput", {}).get("webagent_variables", {}).items():
        os.environ.setdefault(name, value)


def pack(value: Any) -> bytes:
    """Plain data about every test, as bytes. execnet would go through it for each worker."""
    return zlib.compress(marshal.dumps(value, 4), 1)


def unpack(packed: bytes) -> Any:
    return marshal.loads(zlib.decompress(packed))


def controller_of(config: pytest.Config) -> Controller:
    """The run's `Controller`, in the process that the user started."""
    if not config.pluginmanager.has_plugin(_CONTROLLER):
        config.pluginmanager.register(Controller(config), _CONTROLLER)
    controller: Controller = config.pluginmanager.getplugin(_CONTROLLER)
    return controller


class Controller:
    """The process that the user started, with its end of each worker's channel.

    Workers' messages arrive on execnet's threads, one for each worker.
    """

    is_lost = in_test = False
    """These matter only to a worker."""

    def __init__(self, config: pytest.Config) -> None:
        self.stop_reason: str | None = None
        self.lost: dict[str, int] = {}
        """The number of each episode's latest attempt that was lost with its worker."""
        self.shared: dict[str, Any] = {"lost": self.lost}
        """Plain data that each worker gets as it starts."""
        self.on_collected: Callable[[bytes], None] = lambda _: None
        """Gets what a worker that uses the plugin has collected, packed."""
        self.on_crash: Callable[[pytest.TestReport, dict[str, Any]], bool] = lambda *_: False
        """Gets the report of a test whose worker died, and the identity of the episode that the
        worker began last. Returns whether the test plays episodes."""
        self.on_loss: Callable[[dict[str, Any]], dict[str, int]] = lambda _: {}
        """Gets the identity of an episode that was lost with its worker, and will be retried.
        Returns the number of that attempt, by the episode's id."""
        self.serve_files: Callable[[str, Any], Any] = lambda *_: None
        """Answers the requests of a worker on another machine."""
        self._config = config
        self._default_folder = new_run_path(config.invocation_params.dir)
        self._channels: dict[Any, Any] = {}
        self._running: set[Any] = set()
        self._collections: dict[Any, bytes] = {}
        self._begun: dict[Any, dict[str, Any]] = {}

    @property
    def run_folder(self) -> Path:
        return self._config.stash[SETTINGS].out or self._default_folder

    @property
    def is_stopped(self) -> bool:
        return self.stop_reason is not None

    def stop(self, reason: str) -> None:
        """End the run, in every process. Episodes that are under way are played out."""
        self.stop_reason = self.stop_reason or reason
        self._tell_all("stop")

    def tell(self, node: Any, kind: str, value: object = None) -> None:
        """Send a message to one worker."""
        with suppress(OSError):  # It has died, which xdist reports.
            self._channels[node].send((kind, value))

    def note_loss(self, node: Any, test: str) -> None:
        """Note that a test was lost with its worker, so that its next attempt carries it on."""
        if (begun := self._begun.pop(node, {})).get("test") == test:
            self.lost.update(attempts := self.on_loss(begun))
            self._tell_all("attempts", attempts)

    def interrupt_workers(self) -> None:
        """After Ctrl-C, have the workers cancel their episodes, and wait for their reports."""
        self._tell_all("interrupt")
        for node in self._running:
            node.shutdown()
        if self._running:
            internals.drain_reports(self._config, self._running, _WIND_DOWN_SECONDS)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel, spec = node.gateway.newchannel(), node.gateway.spec
        self._channels[node] = channel
        self._running.add(node)
        channel.setcallback(lambda message: self._receive(node, *message))
        if self.stop_reason:
            self.tell(node, "stop")
        variables = {k: v for k, v in os.environ.items() if k.startswith("PYTEST_WEBAGENT_")}
        node.workerinput |= {
            "webagent_channel": channel,
            "webagent_shared": self.shared,
            "webagent_variables": variables,
            "webagent_out": str(self.run_folder),
            "webagent_each": self._config.option.dist == "each",
            "webagent_remote": bool(not spec.popen or spec.via or spec.chdir),
        }

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._running.discard(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        if message := self._collections.pop(node, None):
            self.on_collected(message)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        is_ours = self.on_crash(report, self._begun.pop(report.node, {}))
        if is_ours and self._config.option.maxworkerrestart is None:
            # xdist's default limit would end a long run. The circuit breaker ends a hopeless one.
            internals.forgive_crash(self._config)

    def _tell_all(self, kind: str, value: object = None) -> None:
        for node in list(self._channels):
            self.tell(node, kind, value)

    def _receive(self, node: Any, kind: str, value: Any) -> None:
        if kind == "collected":
            self._collections[node] = value
        elif kind == "begun":
            self._begun[node] = value
        elif kind == "stop":
            self.stop(value)
        else:
            self.tell(node, "answer", self.serve_files(kind, value))


class WorkerChannel:
    """A worker's end of its channel to the controller, and what it was given at its start.

    It also turns the controller's Ctrl-C into a KeyboardInterrupt in the running test.
    """

    def __init__(self, config: pytest.Config) -> None:
        given = config.workerinput  # type: ignore[attr-defined]
        self.shared: dict[str, Any] = given["webagent_shared"]
        self.lost: dict[str, int] = self.shared["lost"]
        self.run_folder = Path(given["webagent_out"])
        self.is_remote: bool = given["webagent_remote"]
        self.runs_every_test: bool = given["webagent_each"]
        """Whether the run has `--dist=each`."""
        self.is_stopped = self.is_lost = False
        self.in_test = False
        """Whether a test's function is running. Between tests there is nothing to interrupt."""
        self._channel, self._interrupted = given["webagent_channel"], False
        self._permits: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._asking = threading.Lock()
        self._channel.setcallback(lambda message: self._receive(*message), endmarker=("lost", None))
        handle_signal(config, signal.SIGINT, self._on_sigint)

    def stop(self, reason: str) -> None:
        """End the run, in every process. Episodes that are under way are played out."""
        self.is_stopped = True
        self.tell("stop", reason)

    def tell(self, kind: str, value: object) -> None:
        """Send a message to the controller."""
        with suppress(OSError):
            self._channel.send((kind, value))

    def ask(self, kind: str, value: object) -> Any:
        """Send a request and return the controller's answer, or None if the controller has gone."""
        with self._asking:
            self.tell(kind, value)
            return None if self.is_lost else self._answers.get()

    def wait_for_permit(self) -> Any:
        """Wait for the permit to start the next test. None means that the run is over."""
        return self._permits.get()

    def _receive(self, kind: str, value: Any) -> None:
        if kind in ("permit", "answer"):
            (self._permits if kind == "permit" else self._answers).put(value)
            return
        if kind == "attempts":
            self.lost.update(value)
            return
        self.is_stopped, self.is_lost = True, self.is_lost or kind == "lost"
        self._permits.put(None)
        if self.is_lost:
            self._answers.put(None)
        if kind != "stop" and self.in_test and signal.getsignal(signal.SIGINT) == self._on_sigint:
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:
                signal.raise_signal(signal.SIGINT)

    def _on_sigint(self, *_: object) -> None:
        # Ctrl-C may come twice, from the terminal and from the controller.
        if not self._interrupted:
            self._interrupted = True
            raise KeyboardInterrupt


Process = Controller | WorkerChannel
"""This process's place in the run. Either kind can `stop` the run and tell if it `is_stopped`."""


def handle_signal(config: pytest.Config, number: signal.Signals, handler: Any) -> None:
    """Set a signal's handler until pytest ends, if this is the main thread."""
    if threading.current_thread() is threading.main_thread():
        previous = signal.signal(number, handler)

        def restore() -> None:
            signal.signal(number, previous)

        config.add_cleanup(restore)
