"""The working plugin: what one pytest process knows of the run, and what it shares among tests."""

import asyncio
import os
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.browser.pages.discovery import Location, find_browser
from pytest_webagent.core.model import Model
from pytest_webagent.core.spec import Spec
from pytest_webagent.plugin import cases, preflight
from pytest_webagent.plugin.collection import BenchmarkCollector
from pytest_webagent.plugin.controller import Controller
from pytest_webagent.plugin.engine import LoopThread, wait_for
from pytest_webagent.plugin.entrants import Cassettes, Entrant, Models, named_pair, pair_up
from pytest_webagent.plugin.interrupts import WorkerInterrupt
from pytest_webagent.plugin.link import KEY, SWITCHBOARD, Link
from pytest_webagent.plugin.options import Settings
from pytest_webagent.plugin.resume import History, Past, check_settings
from pytest_webagent.plugin.scheduling.dispatch import Dispatch
from pytest_webagent.plugin.shipping import Outpost, RemoteSpend
from pytest_webagent.plugin.worker import Worker
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.registry import find_agent

if TYPE_CHECKING:
    from pytest_webagent.plugin.supervision import SupervisedLauncher

_SDK_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
_CLOSE_SECONDS = 20


class Run:
    MARKER_OPTIONS = frozenset(
        {"tasks", "split", "seeds", "data", "agent", "model", "actions", "max_steps", "timeout"}
        | {"loop_limit", "scoring", "screenshots", "observe", "observation_tokens"}
    )
    """The options that `webagent_benchmark` can set. Its other arguments go to the benchmark."""

    def __init__(self, config: pytest.Config, settings: Settings, folder: Path) -> None:
        self.config, self.settings, self.folder = config, settings, RunFolder(folder)
        self.home = self.folder
        """The run folder as the user sees it. `folder` is another on a remote worker."""
        self.roots = list(dict.fromkeys([config.invocation_params.dir, config.rootpath]))
        self.models = Models(config.rootpath)
        self.spend = Spend(folder, settings.max_cost)
        self.selections: list[cases.Selection] = []
        self.bad_input: list[str] = []
        """Found during collection, where pytest would print an exception with its traceback."""
        self.browser_version: str | None = None
        self.history: History | None = None
        """On the controller of a resumed run."""
        self.past = Past()
        self.interrupt = WorkerInterrupt(config)
        self.link: Link | None = None
        self.outpost: Outpost | None = None
        self._stop_reason: str | None = None
        self._claim: ExitStack | None = None
        self._named: dict[object, tuple[list[Entrant], list[Model]]] = {}
        self._thread: LoopThread | None = None
        self._launcher: SupervisedLauncher | None = None
        self._environment = pytest.MonkeyPatch()
        self.worker, self.controller, self.dispatch = Worker(self), Controller(self), Dispatch(self)
        config.pluginmanager.register(self.worker, "webagent-worker")
        if hasattr(config, "workerinput"):
            self._join(config.workerinput)
        else:
            config.pluginmanager.register(self.controller, "webagent-controller")
        self._register_extras()
        if (cassettes := Cassettes.of(settings, config.rootpath)) and cassettes.mode == "none":
            self._lend_dummy_keys()

    def check_benchmarks(self) -> None:
        for text in self.settings.benchmark:
            self.selections.append(self.select(Spec.parse(text), None))
        preflight.check_benchmarks(self)
        self.config.pluginmanager.register(BenchmarkCollector(self.selections))

    def open_folder(self) -> None:
        """Take the folder of `--webagent-out`, and read what it holds if it is to be resumed."""
        if not self.runs_nothing:
            preflight.check_folder(self)
        if self.settings.resume and self.folder.manifest.exists():
            here = self.config.invocation_params.dir
            check_settings(self.folder.read_manifest(), self.settings, here)
            self.history = History(self.folder)
            self.past = self.history.past

    def claim_folder(self) -> None:
        if self._claim is None:
            claim = ExitStack()
            claim.enter_context(self.folder.claimed())
            self.config.add_cleanup(claim.close)
            self._claim = claim

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["webagent_past"] = asdict(self.past)

    def episode_folder(self, identity: Identity) -> Path:
        """That of its latest attempt."""
        return self.folder.episode(identity.id, self.past.attempts.get(identity.id, 1))

    def select(self, spec: Spec, node: Any) -> cases.Selection:
        return cases.select(spec, self.settings_for(node), self.roots)

    def settings_for(self, node: Any) -> Settings:
        marker = node.get_closest_marker("webagent_benchmark") if node else None
        given = (
            {k: v for k, v in marker.kwargs.items() if k in self.MARKER_OPTIONS} if marker else {}
        )
        return self.settings.overridden(given, "webagent_benchmark", self.config.rootpath)

    def entrants_for(self, node: Any) -> list[Entrant]:
        return self._named_for(node)[0]

    def named_models(self, node: Any) -> list[Model]:
        return self._named_for(node)[1]

    @cached_property
    def location(self) -> Location:
        return find_browser(self.settings.browser, headed=self.settings.headed)

    def new_launcher(self) -> "SupervisedLauncher":
        from pytest_webagent.plugin.supervision import SupervisedLauncher

        return SupervisedLauncher(self.location, headed=self.settings.headed)

    def worker_loop(self) -> asyncio.AbstractEventLoop:
        self._thread = self._thread or LoopThread()
        return self._thread.loop

    def worker_browser(self) -> tuple["SupervisedLauncher", asyncio.AbstractEventLoop]:
        self._launcher = self._launcher or self.new_launcher()
        return self._launcher, self.worker_loop()

    def abandon(self, loop: asyncio.AbstractEventLoop) -> None:
        """Leave a blocked loop behind, with its browser. The next episode gets new ones."""
        if self._thread is not None and self._thread.loop is loop:
            thread, self._thread, self._launcher = self._thread, None, None
            thread.abandon()

    def stop(self, reason: str) -> None:
        """End the run, in every process. Episodes that are under way are played out."""
        self._stop_reason = self._stop_reason or reason
        if self.link is not None:
            self.link.tell("stop", reason)
        elif switchboard := self.config.stash.get(SWITCHBOARD, None):
            switchboard.stop(reason)

    @property
    def stop_reason(self) -> str | None:
        switchboard = self.config.stash.get(SWITCHBOARD, None)
        return switchboard.stop_reason if switchboard else self._stop_reason

    @property
    def is_stopped(self) -> bool:
        return bool(self.stop_reason or (self.link and self.link.stopped))

    @property
    def runs_nothing(self) -> bool:
        # Each comes from a plugin of pytest's that `-p no:...` can turn off.
        modes = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")
        return any(self.config.getoption(mode, False) for mode in modes)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.models.close()
        self._environment.undo()
        if self._thread is not None:
            thread, launcher = self._thread, self._launcher
            self._thread = self._launcher = None
            try:
                closing = launcher.close() if launcher else asyncio.sleep(0)
                wait_for(thread.loop, closing, seconds=_CLOSE_SECONDS)
            except TimeoutError:  # Ctrl-C came while an agent was blocking the loop.
                thread.abandon()
            finally:
                thread.close()
        if self.outpost is not None:
            self.outpost.ship()

    def _join(self, given: dict[str, Any]) -> None:
        """Set up as one of xdist's workers."""
        self.link = Link(given[KEY], self.interrupt.trigger)
        self.interrupt.install()
        self.past = Past(**given.get("webagent_past", {}))
        if given["webagent_remote"]:
            self.outpost = Outpost(self.config, self.link)
            self.folder = RunFolder(self.outpost.path / "run")
            self.spend = RemoteSpend(self.outpost, self.link, self.settings.max_cost)
            if Cassettes.of(self.settings, self.config.rootpath):
                mirror = {"cassettes": self.outpost.path / "cassettes"}
                self.settings = Settings(self.settings.values | mirror)

    def _register_extras(self) -> None:
        settings, plugins = self.settings, self.config.pluginmanager
        if settings.gated:
            from pytest_webagent.plugin.gate import Gate

            plugins.register(Gate(self), "webagent-gate")
        if getattr(self.config.option, "allure_report_dir", None):
            from pytest_webagent.plugin.allure import Allure

            plugins.register(Allure(self), "webagent-allure")

    def _named_for(self, node: Any) -> tuple[list[Entrant], list[Model]]:
        settings = self.settings_for(node)
        if (key := (settings.agent, settings.model)) not in self._named:
            agents, named = named_pair(settings, self.config.rootpath)
            models = [found for each in named if (found := self.models.find(each, settings))]
            kinds = [find_agent(agent, self.roots) for agent in agents]
            self._named[key] = pair_up(kinds, models), models
        return self._named[key]

    def _lend_dummy_keys(self) -> None:
        """An agent's own SDK client refuses to be made without a key, even for a replay."""
        for variable in _SDK_KEYS:
            if not os.environ.get(variable):
                self._environment.setenv(variable, "replay")
