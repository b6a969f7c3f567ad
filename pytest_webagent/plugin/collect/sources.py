"""Bring benchmarks and task files into pytest's collection, as its arguments ask for them."""

import os
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.selection import select_names
from pytest_webagent.core.spec import Spec
from pytest_webagent.plugin.collect import arguments
from pytest_webagent.plugin.collect.benchmarks import case_of, is_generated
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.module import BenchmarkModule, check_fixtures, check_site
from pytest_webagent.plugin.options import settings_of, usage_errors
from pytest_webagent.runner.cases import Selection, select, task_file_of, with_cases_in
from pytest_webagent.runner.registry import BENCHMARKS, TASK_FILES, locate
from pytest_webagent.settings import Settings


def without_unasked_benchmarks(config: pytest.Config, settings: Settings) -> Settings:
    """The settings, less each configured benchmark that a run of some files or tests leaves out."""
    is_asked = arguments.has_flag(config, ["--webagent-benchmark"])
    if is_asked or arguments.benchmark_ids(config) or not arguments.names_only_tests(config):
        return settings
    roots = [config.invocation_params.dir, config.rootpath]
    named = {path for path, _ in arguments.named_paths(config)}
    kept = (each for each in settings.benchmark if locate(Spec.parse(each).name, roots) in named)
    return settings.replaced(benchmark=tuple(kept))


class TaskSources:
    """A pytest plugin that makes a `BenchmarkModule` of each benchmark and task file of the run."""

    def __init__(self, config: pytest.Config, matrix: Matrix) -> None:
        self._config, self._matrix = config, matrix
        self._ids = arguments.benchmark_ids(config)
        self._in_place: dict[Path, Selection] = {}
        """The files that the settings name, and that are collected where they lie."""
        self._unreached: set[Path] = set()
        self._origins: dict[str, str] = {}
        """For each name of a benchmark, what has that name."""
        self._unmatched: dict[str, InputError] = {}
        """The errors of the task patterns and the split that no collected file has had so far."""
        self._matched: set[str] = set()

    def select_named(self) -> None:
        """Select the tasks of the benchmarks that the settings or pasted ids name."""
        matrix, found = self._matrix, {}
        for spec in map(Spec.parse, matrix.settings.benchmark):
            selection = select(spec, matrix.settings, matrix.roots)
            if (name := selection.benchmark.name) in found:
                raise InputError(f"--webagent-benchmark names {name} 2 times")
            found[name] = selection
        for each in self._ids:
            found[each.benchmark] = found.get(each.benchmark) or self._implied_by(each)
        named = {path for path, _ in arguments.named_paths(self._config)}
        for name, selection in found.items():
            file = task_file_of(selection.benchmark)
            self._origins[name] = str(file.path) if file else f"the benchmark {name}"
            tests = [each.test for each in self._ids if each.benchmark == name]
            if tests and "test" not in tests:
                selection = with_cases_in(selection, [test[5:-1] for test in tests], only=True)
            is_wanted = bool(tests) or not self._ids or (file is not None and file.path in named)
            if file and arguments.is_collected_file(file.path):
                self._in_place[file.path] = selection
                self._unreached |= {file.path} if is_wanted else set()
            elif is_wanted:
                matrix.selections.append(selection)

    def module_for(self, path: Path, parent: pytest.Collector) -> BenchmarkModule:
        """The module of a task file that pytest has come to."""
        if (selection := self._in_place.get(path)) is None:
            select_found = partial(self._select_found, path)
            return BenchmarkModule.from_parent(parent, path=path, select=select_found)
        self._unreached.discard(path)
        return _named_module(parent, path, selection)

    def check_collection(self, session: pytest.Session) -> None:
        """Refuse a run that would silently leave out tasks that were asked for."""
        if session.testsfailed or self._config.getoption("lf", False):
            return
        for path in self._unreached:
            raise InputError(f"--webagent-benchmark names {path}, which pytest is set to ignore")
        for choice, error in self._unmatched.items():
            if choice not in self._matched:
                raise error

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """Leave pytest the arguments that it can find, with each file that is run in place."""
        config, here = self._config, self._config.invocation_params.dir
        files = (task_file_of(each.benchmark) for each in self._matrix.selections)
        paths, ids = {file.path for file in files if file}, {each.argument for each in self._ids}
        kept = [
            each
            for each in ([] if arguments.runs_benchmarks_alone(config) else config.args)
            if each not in ids and Path(os.path.normpath(here / each)) not in paths
        ]
        named = {path for path, _ in arguments.named_paths(config)}
        for path in (each for each in self._in_place if each in self._unreached - named):
            name = self._in_place[path].benchmark.name
            tests = [f"{path}::{each.test}" for each in self._ids if each.benchmark == name]
            kept += tests or [str(path)]
        config.args = kept

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        with usage_errors():
            if isinstance(collector, pytest.Session):
                for selection in self._matrix.selections:
                    # Under a made-up path, `--lf` would drop its tests.
                    module = _named_module(collector, self._config.rootpath, selection)
                    report.result += self._asked_of(module)
            elif isinstance(collector, BenchmarkModule) and collector.is_named and report.passed:
                # `--lf` passes over the file, whose path is not that of its tests' ids.
                report.result = report.result or [*collector.tests()]
        return report

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if case := case_of(item):
            check_fixtures(item, case)

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if is_generated(item) and (case := case_of(item)):
            check_site(item, case)

    def _asked_of(self, module: BenchmarkModule) -> list[pytest.Item | pytest.Collector]:
        """A module's tests that pasted ids name, or else the whole module."""
        ids = [each for each in self._ids if each.benchmark == module.selection.benchmark.name]
        if not ids or any(each.test == "test" for each in ids):
            return [module]
        tests = {item.name: item for item in module.tests()}
        for missing in (each for each in ids if each.test not in tests):
            advice = "If the id names an agent or model, give the options that made it"
            raise InputError(
                next(iter(self._matrix.bad_input), f"not found: {missing.argument}. {advice}")
            )
        return list({each.test: tests[each.test] for each in ids}.values())

    def _implied_by(self, pasted: arguments.BenchmarkId) -> Selection:
        """The benchmark of an id that no setting names: an installed one, or a file of its name."""
        matrix, name = self._matrix, pasted.benchmark
        files = (locate(name + ending, matrix.roots) for ending in TASK_FILES)
        specs = [name] * (name in BENCHMARKS.names()) or [str(f) for f in files if f.is_file()]
        for spec in specs[:1]:
            settings = matrix.settings.replaced(tasks=None, split=None)
            if (selection := select(Spec(spec), settings, matrix.roots)).benchmark.name == name:
                return selection
        raise InputError(f"{pasted.argument}: add the --webagent-benchmark that made this test")

    def _select_found(self, path: Path) -> Selection:
        """Select the tasks of a file that pytest has found by itself."""
        config, matrix = self._config, self._matrix
        name = Path(os.path.relpath(path, config.rootpath)).with_suffix("").as_posix()
        settings = matrix.settings.replaced(tasks=None, split=None)
        selection = select(Spec(str(path), {"name": name}), settings, matrix.roots)
        name = selection.benchmark.name
        if (other := self._origins.setdefault(name, str(path))) != str(path):
            raise InputError(f"{path} is named {name}, as {other} is. Give it another `name:`")
        if not settings_of(config).benchmark:  # Otherwise the tasks and the split are its.
            selection = self._chosen(selection)
        pasted = (rest for named, rest in arguments.named_paths(config) if named == path)
        return with_cases_in(selection, [t.replace("[", "-", 1)[:-1] for t in pasted if "[" in t])

    def _chosen(self, selection: Selection) -> Selection:
        """The cases of a file that the tasks and split settings choose. It may have none."""
        settings, file = self._matrix.settings, selection.benchmark
        names = set(file.splits["all"])
        if (split := settings.split) is not None:
            self._unmatched[split] = InputError(f"no task file has the split {split!r}")
            self._matched |= {split} if split.lower() in file.splits else set()
            names &= set(file.splits.get(split.lower(), ()))
        if settings.tasks is not None:
            chosen = set()
            for pattern in filter(str.strip, settings.tasks.split(",")):
                try:
                    chosen |= set(select_names(file.splits["all"], pattern, file.name))
                    self._matched.add(pattern)
                except InputError as error:
                    self._unmatched[pattern] = error
            names &= chosen
        cases = [case for case in selection.cases if case.name in names]
        return replace(selection, cases=cases, tasks=settings.tasks)


def _named_module(parent: pytest.Collector, path: Path, selection: Selection) -> BenchmarkModule:
    name = f"webagent/{selection.benchmark.name}"
    return BenchmarkModule.from_parent(
        parent, path=path, name=name, nodeid=name, select=lambda: selection, is_named=True
    )
