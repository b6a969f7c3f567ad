"""Put xdist's workers on a Ray cluster, and run a test again if its worker is lost.

xdist starts each worker at once. Ray places one when it has room, which may be late or never, so
here a worker joins the run when it is placed, and the run goes on with those that it has.
"""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.plugin.options import SETTINGS, spell, usage_errors
from pytest_webagent.plugin.xdist import internals
from pytest_webagent.plugin.xdist.processes import STOPPED, controller_of
from pytest_webagent.plugin.xdist.ray.connection import ClusterConnection, WorkerPipes
from pytest_webagent.plugin.xdist.ray.project import Shipment
from pytest_webagent.plugin.xdist.scheduler import DependencyScheduling
from pytest_webagent.results.wording import counted
from pytest_webagent.runner.cassette_folder import CassetteFolder

_LAST_ERROR = re.compile(r"\n[\w.]+(?:Error|Failure): (?:webagent: )?")
_PRIVATE_FILES = ("PW_EXTRA_HEADERS", "SNOW_INSTANCE_POOL")
"""The variables that name a file of credentials."""
_WAIT_SECONDS = 120
_GATHER_SECONDS = 5
"""How long the first worker that is ready waits for the others, so that tests are shared evenly."""


class RayWorkers:
    """A pytest plugin in the controller that gets xdist's workers from Ray.

    Other threads wait for Ray and read from workers. They change nothing, but post calls to
    xdist's loop.
    """

    def __init__(self, config: pytest.Config, models: Iterable[Any]) -> None:
        """`models` are those that the settings name, whose keys the workers need."""
        self._config, self._settings = config, config.stash[SETTINGS]
        if config.option.dist == "each":
            raise InputError(f"{setting('ray')} runs each test once, so it takes no --dist=each")
        self._cluster = ClusterConnection(self._settings)
        self._shipment = self._pack(models)
        self._session = internals.LateWorkers(config, self._request)
        self._scheduler: DependencyScheduling | None = None
        self._workers: dict[Any, WorkerPipes] = {}
        self._losses: Counter[str] = Counter()
        self._failed_starts = 0
        self._timers: dict[Callable[[], None], threading.Timer] = {}
        config.add_cleanup(self._close)

    def use(self, scheduler: DependencyScheduling) -> None:
        """Take the run's scheduler, which is made when the first worker has collected."""
        self._scheduler = scheduler
        scheduler.make_room = self._make_room
        self._after(_GATHER_SECONDS, self._start_short_handed)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_setupnodes(self) -> None:
        lost = partial(self._session.post, self._give_up, "the connection to the cluster was lost")
        with usage_errors():
            self._cluster.open(self._shipment, lost)
        self._session.take_over()
        self._watch_for_no_worker()

    def pytest_report_header(self) -> list[str]:
        files, names = self._shipment.files, sorted(self._shipment.variables)
        return [
            f"webagent: Ray at {self._settings.ray}, with {self._cluster.worker_size} a worker",
            f"webagent: the workers get {counted(len(files), 'file')}"
            + (f" and the variables {', '.join(names)}" if names else ""),
        ]

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if (pipes := self._workers.pop(node, None)) is None:
            return
        is_lost, place = pipes.is_lost, f"on the node {pipes.node['host']}"
        pipes.close()
        self._watch_for_no_worker()
        scheduler = self._scheduler
        if messages := internals.usage_error_of(node):
            causes = (each.removeprefix("webagent: ") for each in messages)
            raise pytest.UsageError(f"webagent: {self._reason(place)}: " + "\n".join(causes))
        if error and scheduler and scheduler.has_collected(node):
            if is_lost:
                self._take_back(scheduler, node)
        elif error and not is_lost:  # One that is lost this early counts towards xdist's limit.
            cause = _LAST_ERROR.split(f"{error}\n{pipes.errors}".strip())[-1]
            self._give_up(f"pytest could not start {place}: {cause}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        if self._scheduler is None or self._scheduler.has_tests_left:
            controller_of(self._config).stop("Ray's workers ended before every test had run")
        return result

    def _pack(self, models: Iterable[Any]) -> Shipment:
        config, settings = self._config, self._settings
        shipment = Shipment(config.rootpath, here := config.invocation_params.dir)
        # The workers fetch each cassette when they need it, and send their results back.
        cassettes = CassetteFolder.of(settings, config.rootpath)
        allure = getattr(config.option, "allure_report_dir", None)
        folders = (settings.out, cassettes and cassettes.folder, allure)
        private = (settings.memory_file, *map(os.environ.get, _PRIVATE_FILES))
        try:
            shipment.add_files([(here / each).resolve() for each in (*folders, *private) if each])
            failed = config.rootpath / ".pytest_cache/v/cache/lastfailed"  # For --lf and --ff.
            shipment.files += filter(Path.is_file, [failed])
            shipment.add_variables(settings.ray_env, models)
        except OSError as error:
            raise InputError(
                f"{setting('ray')}: cannot read {error.filename} ({error.strerror}). "
                "If the tests do not need it, list it in .rayignore."
            ) from None
        return shipment

    def _request(self) -> None:
        with suppress(OSError):  # The connection is lost, and the run is about to be stopped.
            pipes = self._cluster.request_worker()
            threading.Thread(target=self._connect, args=(pipes,), daemon=True).start()

    def _connect(self, pipes: WorkerPipes) -> None:
        """In a thread of its own, wait for a requested worker and open a gateway to it."""
        try:
            pipes.wait_until_placed()
            here = self._shipment.on_node(self._shipment.here, pipes.node["folder"])
            self._session.post(self._join, pipes, internals.open_gateway(pipes, here))
        except Exception as error:
            self._session.post(self._on_failed_start, pipes, error)

    def _on_failed_start(self, pipes: WorkerPipes, error: Exception) -> None:
        pipes.close()
        self._failed_starts += 1  # It may have met a node just as that was lost.
        if pipes.is_lost and self._failed_starts <= internals.worker_count(self._config):
            self._request()
        else:
            self._give_up(f"a worker could not be started: {pipes.errors.strip() or repr(error)}")

    def _join(self, pipes: WorkerPipes, gateway: Any) -> None:
        host, folder, found = (pipes.node[key] for key in ("host", "folder", "version"))
        if found != (ours := version("pytest-webagent")):
            has = f"pytest-webagent {found}" if found else "no pytest-webagent"
            self._give_up(f"the node {host} has {has}. Install {ours} in the Python of its Ray.")
            return pipes.close()
        shipment, self._failed_starts = self._shipment, 0
        words = shipment.arguments(list(map(str, self._config.invocation_params.args)), folder)
        more = [f"--rootdir={shipment.on_node(shipment.root, folder)}"]
        if getattr(self._config.option, "allure_report_dir", None):
            more.append(f"--alluredir={folder}/.allure")  # The given folder may not be allowed.
        end = words.index("--") if "--" in words else len(words)
        words[end:end] = more
        events = WorkerEvents(self._session, pipes, self._on_reset)
        try:
            node = self._session.join(gateway, words, events)
        except OSError as error:
            return self._on_failed_start(pipes, error)
        if node is None:
            return pipes.close()
        self._workers[node] = pipes
        self._watch_for_no_worker()
        return None

    def _on_reset(self, report: pytest.TestReport) -> None:
        """Let the rest of a turn start, although the report of its reset is held back."""
        assert self._scheduler is not None
        self._scheduler.pytest_runtest_logreport(report)

    def _make_room(self, node: Any) -> None:
        """End a worker that waits for a lost test, so that Ray can place one that runs it."""
        self._workers[node].fate = "it was ended to make room for a lost test"
        self._workers[node].close()

    def _take_back(self, scheduler: DependencyScheduling, node: Any) -> None:
        """Have a lost worker's test run again, unless it has used up its retries."""
        if (test := scheduler.running_on(node)) is not None:
            self._losses[test] += 1
            if self._losses[test] > self._settings.retries:
                return
            scheduler.take_back(node)
            controller_of(self._config).note_loss(node, test)
        internals.forgive_crash(self._config)

    def _start_short_handed(self) -> None:
        assert self._scheduler is not None
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        count, wanted = len(self._workers), internals.worker_count(self._config)
        if terminal and count < wanted and not self._scheduler.collection_is_completed:
            terminal.write_line(
                f"\nwebagent: Ray has placed {count} of {wanted} workers. "
                "The others join when it has room."
            )
        self._scheduler.start()

    def _watch_for_no_worker(self) -> None:
        given = self._settings.ray_wait
        seconds = _WAIT_SECONDS if given is None else given
        self._after(None if self._workers else seconds, self._on_no_worker)

    def _on_no_worker(self) -> None:
        if not self._workers:
            self._give_up(
                "Ray has started no worker in time. The cluster may have no room for "
                f"{self._cluster.worker_size}. To wait longer, raise {setting('ray_wait')}."
            )

    def _after(self, seconds: float | None, call: Callable[[], None]) -> None:
        """Make a call after a time, or with None never, in place of any that was planned."""
        if earlier := self._timers.pop(call, None):
            earlier.cancel()
        if seconds is not None:
            timer = self._timers[call] = threading.Timer(seconds, self._session.post, [call])
            timer.daemon = True
            timer.start()

    def _give_up(self, cause: str) -> None:
        """End the run: as bad input if it has not begun, or else so that it can be resumed."""
        reason = self._reason(cause)
        if self._scheduler is None:
            raise pytest.UsageError(f"webagent: {reason}")
        if self._scheduler.has_tests_left:
            controller_of(self._config).stop(reason)
            self._session.stop(STOPPED)

    def _reason(self, cause: str) -> str:
        return spell(f"{setting('ray', str(self._settings.ray))}: {cause}")

    def _close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self._cluster.close()


class WorkerEvents:
    """Passes one worker's events to xdist, holding a test's reports back until the test has ended.

    A test whose worker is lost has then left no report, and can be run again and counted once.
    """

    def __init__(
        self,
        session: internals.LateWorkers,
        pipes: WorkerPipes,
        on_reset: Callable[[pytest.TestReport], None],
    ) -> None:
        self._session, self._pipes, self._on_reset = session, pipes, on_reset
        self._held: list[tuple[str, dict[str, Any]]] = []

    def __call__(self, event: tuple[str, dict[str, Any]]) -> None:
        name, details = event
        if name == "errordown" and self._pipes.is_lost:
            self._held.clear()
            details["error"] = self._pipes.fate
        elif name == "testreport" and getattr(details["rep"], "webagent_reset", False):
            self._session.post(self._on_reset, details["rep"])
        self._held.append(event)
        if name not in ("logstart", "testreport", "logfinish", "warning_recorded"):
            for each in self._held:
                self._session.deliver(each)
            self._held.clear()
