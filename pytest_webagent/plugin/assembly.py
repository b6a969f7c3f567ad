"""Make the parts of the working plugin in one pytest process, and hand each what it needs."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.graph import Graph
from pytest_webagent.plugin.collect.benchmarks import is_generated, needs_browser
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.overrides import BROWSER_FIXTURES, is_overridden
from pytest_webagent.plugin.collect.plan import CollectionSummary, TestPlan, parse_shard
from pytest_webagent.plugin.collect.preflight import Preflight
from pytest_webagent.plugin.collect.sources import TaskSources
from pytest_webagent.plugin.execute.debugging import DebuggerHooks
from pytest_webagent.plugin.execute.reporter import EpisodeReporter
from pytest_webagent.plugin.execute.sync_playwright import AsyncAfterSyncHooks
from pytest_webagent.plugin.execute.waiter import DependencyWaiter
from pytest_webagent.plugin.options import SETTINGS, runs_nothing
from pytest_webagent.plugin.report.collector import ResultCollector
from pytest_webagent.plugin.report.terminal import TerminalSummary
from pytest_webagent.plugin.xdist.files import RemoteSpend, RemoteWorkerFiles
from pytest_webagent.plugin.xdist.processes import (
    Process,
    WorkerChannel,
    asks_for_workers,
    controller_of,
    has_workers,
    is_worker,
    pack,
    unpack,
)
from pytest_webagent.plugin.xdist.scheduler import schedule_by_dependencies
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.resume import ResumeState, RunHistory, check_settings
from pytest_webagent.results.spend import Spend
from pytest_webagent.results.writer import RunWriter
from pytest_webagent.runner.builder import PlanBuilder
from pytest_webagent.runner.cassette_folder import CassetteFolder
from pytest_webagent.runner.dependencies import DependencyState, RunOrder
from pytest_webagent.runner.shared_browser import SharedBrowser

if TYPE_CHECKING:
    from pytest_webagent.plugin.xdist.ray.workers import RayWorkers


class Assembly:
    """The parts of the plugin in one process. Only the fixtures and activation hooks reach it."""

    def __init__(self, config: pytest.Config) -> None:
        settings, here, root = config.stash[SETTINGS], config.invocation_params.dir, config.rootpath
        if settings.shard:
            parse_shard(settings.shard)
        self.process: Process = (
            WorkerChannel(config) if is_worker(config) else controller_of(config)
        )
        process, folder = self.process, RunFolder(self.process.run_folder)
        self._config, self._files, self._has_collection = config, None, False
        if isinstance(process, WorkerChannel) and process.is_remote:
            files = self._files = RemoteWorkerFiles(config, process)
            spend = RemoteSpend(files, process, settings.max_cost)
            self.builder = PlanBuilder(
                root, RunFolder(files.path / "run"), spend, fetch=files.fetch
            )
            if CassetteFolder.of(settings, root):
                settings = settings.replaced(cassettes=files.path / "cassettes")
        else:
            self.builder = PlanBuilder(root, folder, Spend(folder.path, settings.max_cost))
        self.builder.lost = process.lost
        self.builder.warn = partial(_warn, config)
        self.builder.set_dummy_keys(settings)
        self.browser = SharedBrowser(settings)
        self.matrix = Matrix(config, settings, self.builder.models)
        self.sources = TaskSources(config, self.matrix)

        writer, history = RunWriter(folder, settings, here, root), None
        config.add_cleanup(writer.release)
        self._preflight = Preflight(config, self.matrix, self.builder, self.browser, writer)
        if not is_worker(config) and (settings.out or settings.resume):
            self._preflight.claim_folder()
            if settings.resume and folder.manifest.exists():
                check_settings(folder.read_manifest(), settings, here)
                history = RunHistory(folder)
                process.shared["resumed"] = pack(vars(history.state))
        self._resumed = ResumeState(**unpack(process.shared.get("resumed") or pack({})))
        self.reporter = EpisodeReporter(
            process,
            self.matrix,
            self.builder.folder,
            self.browser,
            self._files,
            self._resumed.attempts,
        )
        self.collector = ResultCollector(config, process, writer, history)
        self._register(history)
        self._ray = self._ray_workers() if settings.ray and not is_worker(config) else None

    def _ray_workers(self) -> "RayWorkers | None":
        config, matrix, settings = self._config, self.matrix, self.matrix.settings
        if runs_nothing(config) or (asks_for_workers(config) and not has_workers(config)):
            return None
        if not asks_for_workers(config):
            raise InputError("--webagent-ray needs the number of workers, as in -n 64")
        from pytest_webagent.plugin.xdist.ray.workers import RayWorkers

        models = matrix.models_for(None) if settings.model else []
        workers = RayWorkers(config, [*models, self.builder.models.judge(settings)])
        config.pluginmanager.register(workers, "webagent-ray")
        return workers

    def _register(self, history: RunHistory | None) -> None:
        config, settings, register = (
            self._config,
            self.matrix.settings,
            self._config.pluginmanager.register,
        )
        register(self.sources, "webagent-sources")
        register(self.reporter, "webagent-reporter")
        register(AsyncAfterSyncHooks(), "webagent-async-after-sync")
        register(DebuggerHooks(), "webagent-debugger")
        if not is_worker(config):
            controller_of(config).on_crash = self.collector.report_crash
            controller_of(config).on_loss = self.collector.report_loss
            register(self.collector, "webagent-collector")
            summary = TerminalSummary(
                config, self.matrix, self.collector, self.builder.spend, history
            )
            register(summary, "webagent-summary")
        if settings.gated:
            from pytest_webagent.plugin.report.gate import GateHooks

            register(GateHooks(config, self.process, self.collector), "webagent-gate")
        if getattr(config.option, "allure_report_dir", None):
            from pytest_webagent.plugin.report.allure import AllureHooks

            register(AllureHooks(config, self.builder.folder, self.collector), "webagent-allure")
        register(self, "webagent-assembly")

    def add_benchmarks(self) -> None:
        """Select the tasks of the benchmarks that the settings or ids name, and check them."""
        self.sources.select_named()
        self._preflight.check_benchmarks()

    def arrange(self, collected: Sequence[pytest.Item], session: pytest.Session) -> None:
        """After collection, leave the session the tests to run, in the order of dependencies."""
        config, process, items = self._config, self.process, session.items
        self.sources.check_collection(session)
        if self.matrix.bad_input:
            raise InputError(self.matrix.bad_input[0])
        plan = TestPlan(config, collected, items, self._resumed, self.sources.module_for)
        if plan.elsewhere:
            config.hook.pytest_deselected(items=plan.elsewhere)
        items[:] = plan.items
        self._preflight.check_items(items)
        if self._files is not None and any(map(_needs_our_browser, items)):
            _ = self.browser.location  # The controller cannot check another machine's.
        summary, state = plan.summary(self.matrix), None
        if not isinstance(process, WorkerChannel):
            self._begin(summary)
        if not isinstance(process, WorkerChannel) or process.runs_every_test:
            state = DependencyState(plan.order, self.collector.note_holder)
        if isinstance(process, WorkerChannel):
            order = plan.order.to_json() if plan.order.binds and state is None else None
            process.tell("collected", pack({"summary": vars(summary), "order": order}))
        waiter = DependencyWaiter(process, plan, state, self._files)
        config.pluginmanager.register(waiter, "webagent-waiter")

    def take_collection(self, packed: bytes) -> None:
        """In xdist's controller, which collects nothing, take what the first worker collected."""
        if self._has_collection:
            return
        self._has_collection, message = True, unpack(packed)
        self._begin(summary := CollectionSummary(**message["summary"]))
        if message["order"] is not None:
            order = RunOrder.from_json(message["order"])
        elif self._ray is not None:
            tests = summary.to_run
            order = RunOrder(Graph(tests, [{} for _ in tests]), list(range(len(tests))))
        else:
            return
        state = DependencyState(order, self.collector.note_holder)
        scheduler = schedule_by_dependencies(self._config, state, self.collector.passed)
        if self._ray is not None:
            self._ray.use(scheduler)

    def _begin(self, summary: CollectionSummary) -> None:
        if summary.planned and not runs_nothing(self._config):
            self._preflight.check_destinations(summary)
        self.collector.begin(summary)

    def pytest_runtest_logstart(self) -> None:
        self.reporter.last_attempts.update(self.process.lost)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.builder.close()
        self.browser.close()
        if self._files is not None:
            self._files.ship()


def _needs_our_browser(item: pytest.Item) -> bool:
    return is_generated(item) and needs_browser(item) and not is_overridden(item, *BROWSER_FIXTURES)


def _warn(config: pytest.Config, text: str) -> None:
    """Add a warning to the summary. Under `-W error`, an ordinary one would fail the test."""
    kind = pytest.PytestWarning
    message = warnings.WarningMessage(kind(text), kind, "webagent", 0)
    config.hook.pytest_warning_recorded.call_historic(
        kwargs={"warning_message": message, "when": "runtest", "nodeid": "", "location": None}
    )
