"""Find what would fail every episode before the first one starts, and say it once."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pytest

from pytest_webagent.core.benchmark import Hosted
from pytest_webagent.core.environment import Standalone
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.plugin.collect.benchmarks import case_of, needs_browser, uses
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.overrides import (
    AGENT_FIXTURES,
    BROWSER_FIXTURES,
    in_conftests,
    is_overridden,
    out_of_reach,
)
from pytest_webagent.plugin.collect.plan import CollectionSummary
from pytest_webagent.plugin.options import runs_nothing
from pytest_webagent.plugin.xdist.processes import has_workers, is_first_process, is_worker
from pytest_webagent.results.record import Identity
from pytest_webagent.results.writer import RunWriter, write_errors_explained
from pytest_webagent.runner.builder import PlanBuilder
from pytest_webagent.runner.cases import Case
from pytest_webagent.runner.cassette_folder import CassetteFolder
from pytest_webagent.runner.shared_browser import SharedBrowser


@dataclass
class Preflight:
    """The checks that a pytest run makes before its first test. Each raises an InputError."""

    config: pytest.Config
    matrix: Matrix
    builder: PlanBuilder
    browser: SharedBrowser
    writer: RunWriter

    def claim_folder(self) -> None:
        """Lock the run folder that the user named. To be resumed, it must hold a run."""
        folder, settings = self.writer.folder, self.matrix.settings
        if runs_nothing(self.config):
            return
        if settings.out is None:
            raise InputError("--webagent-resume needs --webagent-out=DIR, the run's folder")
        self.writer.check_writable()
        # A run that was killed, or met a full disk, before its first result has no run.json yet.
        signs = (folder.manifest, folder.lock, folder.episodes)
        if settings.resume and not any(each.exists() for each in signs):
            raise InputError(f"--webagent-resume: there is no run in {folder.path}")
        with write_errors_explained(folder):
            self.writer.claim()

    def check_benchmarks(self) -> None:
        """Check the settings' benchmarks, before collection, when no fixture is known yet."""
        config, matrix = self.config, self.matrix
        if not matrix.selections:
            return
        pairs = matrix.pairs_for(None)
        if runs_nothing(config) or is_worker(config):
            return
        if not matrix.settings.agent and pairs[0].agent.scripted:
            _refuse_unseen_agent(config)
        overridden = {name for _, names in in_conftests(config) for name in names}
        for pair in pairs if overridden.isdisjoint(AGENT_FIXTURES) else ():
            pair.agent.check(pair.model)
        cases = [case for selection in matrix.selections for case in selection.cases]
        on_pages = not all(isinstance(case.task, Standalone) for case in cases)
        uses_ours = on_pages and overridden.isdisjoint(BROWSER_FIXTURES)
        self._check(matrix.models_for(None), browser=uses_ours)
        _check_sites(cases)
        if uses_ours and not has_workers(config):
            launcher, loop = self.browser.launcher()  # It starts while pytest collects.
            asyncio.run_coroutine_threadsafe(launcher.start_early(), loop)

    def check_items(self, items: Sequence[pytest.Item]) -> None:
        """Check the tests that lie in files, after collection."""
        if runs_nothing(self.config):
            return
        root = self.config.rootpath  # The tests that have no file were checked as benchmarks.
        own = [item for item in items if item.path != root]
        if is_first_process(self.config):  # Once is enough.
            _check_sites(filter(None, map(case_of, own)))
        if not (ours := [item for item in own if uses(item, "webagent", "webagent_browser")]):
            return
        named = [i for i in ours if uses(i, "webagent") and not is_overridden(i, *AGENT_FIXTURES)]
        for pair in {repr(p): p for item in named for p in self.matrix.pairs_for(item)}.values():
            if pair.model is not None or not pair.agent.needs_model:
                pair.agent.check(pair.model)
        asking = [item for item in ours if uses(item, "_webagent_model")]
        models = {id(model): model for item in asking for model in self.matrix.models_for(item)}
        own_browser = all(is_overridden(i, *BROWSER_FIXTURES) for i in filter(needs_browser, ours))
        self._check(models.values(), browser=not own_browser)

    def check_destinations(self, summary: CollectionSummary) -> None:
        """Refuse a run that could not store what it pays for."""
        self.writer.check_writable()
        settings, unknown = self.matrix.settings, set(summary.own_agent)
        if cassettes := CassetteFolder.of(settings, self.config.rootpath):
            known = [
                Identity(**each) for test, each in summary.planned.items() if test not in unknown
            ]
            cassettes.check_writable(known, har=settings.har, more=bool(unknown))

    def _check(self, models: Iterable[Model], *, browser: bool) -> None:
        if not is_worker(self.config):
            self.writer.check_writable()
        self.builder.check(self.matrix.settings, models)
        if browser and not (self.matrix.settings.ray and has_workers(self.config)):
            _ = self.browser.location


def _refuse_unseen_agent(config: pytest.Config) -> None:
    """Refuse to pass a benchmark with the reference agent while the project's own never runs."""
    seen = (
        names for file, names in in_conftests(config) if config.rootpath.is_relative_to(file.parent)
    )
    if all(set(names).isdisjoint(AGENT_FIXTURES) for names in seen):
        for line in out_of_reach(config, AGENT_FIXTURES):
            raise InputError(f"{line} Or name the agent, as in --webagent-agent=reference.")


def _check_sites(cases: Iterable[Case]) -> None:
    """Have each hosted benchmark check that the sites of its chosen tasks are up."""
    groups = defaultdict(list)
    for case in cases:
        groups[str(case.spec)].append(case)
    for group in groups.values():
        if isinstance(benchmark := group[0].source, Hosted):
            benchmark.check_sites([case.task for case in group])
