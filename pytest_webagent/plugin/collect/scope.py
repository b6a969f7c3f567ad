"""Watch pytest's collection, to learn which tests the run looked for and which it found."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_webagent.core.benchmark import Benchmark
from pytest_webagent.core.spec import Spec
from pytest_webagent.plugin.collect.arguments import runs_benchmarks_alone
from pytest_webagent.plugin.collect.benchmarks import (
    case_name,
    case_of,
    id_without_pair,
    is_generated,
)
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.module import BenchmarkModule
from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Scope, TaskChoice
from pytest_webagent.runner.cases import Case, Selection
from pytest_webagent.runner.registry import TASK_FILES

COLLECTION_LOG = "webagent-collection-log"


class CollectionLog:
    """A pytest plugin that notes what is collected, passed over, skipped or broken."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._named: list[pytest.Item | pytest.Collector] = []
        self._items: list[pytest.Item] = []
        self._modules: list[BenchmarkModule] = []
        self._ignored: list[Path] = []
        self._unread: dict[str, list[str]] = {"skipped": [], "failed": []}

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, object, object]:
        ignored = yield
        if ignored and collection_path.name != "__pycache__":
            self._ignored.append(collection_path)
        return ignored

    # Inside the wrapper of `--lf`, which takes tests out of the report.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self._items += (node for node in report.result if isinstance(node, pytest.Item))
        if isinstance(collector, pytest.Session):
            self._named = list(report.result)
        elif not report.passed:
            self._unread[report.outcome].append(self._name(collector))
        elif isinstance(collector, pytest.File) and not report.result:
            # `--lf` reports a file as empty without importing it.
            self._ignored += [collector.path] if self._config.getoption("lf", False) else []
        if isinstance(collector, BenchmarkModule) and report.passed:
            self._modules.append(collector)
        return report

    def scope(self, matrix: Matrix, selected: Collection[pytest.Item]) -> Scope:
        """The scope of a run, or of one shard, whose tests are `selected`."""
        config, here = self._config, self._config.invocation_params.dir
        ignored = [*self._ignored, *(here / path for path in config.option.ignore or ())]
        by_ini = config.args_source == pytest.Config.ArgsSource.TESTPATHS
        by_ini &= not runs_benchmarks_alone(config)
        left_out = set(self._items).difference(selected)
        unopened = set(self._ignored)
        in_part = unopened | {node.path for node in self._named if isinstance(node, pytest.Item)}
        whole = [each.selection for each in self._modules if each.path not in in_part]
        return Scope(
            searched=sorted(set(self._searched(unopened))),
            testpaths=[
                self._relative(here / pattern)
                for pattern in (config.getini("testpaths") if by_ini else ())
                if not config.getoption("lf", False)
            ],
            ignored=sorted(set(map(self._relative, ignored))),
            ignored_globs=[self._relative(here / each) for each in config.option.ignore_glob or ()],
            skipped=self._unread["skipped"],
            broken=self._unread["failed"],
            deselected=sorted({name for item in left_out for name in _case_names(item)}),
            choices=_task_choices(matrix, whole, self._items),
        )

    def _searched(self, unopened: Collection[Path]) -> Iterator[str]:
        """The folders, files and functions that pytest's arguments named, as node ids."""
        whole = [arg.rpartition("::")[2] for arg in self._config.args if "[" not in arg]
        for node in self._named:
            if isinstance(node, pytest.Item):
                if node.name.partition("[")[0] in whole:
                    yield node.nodeid.partition("[")[0]
            elif node.path not in unopened and not isinstance(node, BenchmarkModule):
                yield self._name(node)

    def _name(self, collector: pytest.Collector) -> str:
        if not isinstance(collector, pytest.Directory):
            return collector.nodeid
        above_root = self._config.rootpath.is_relative_to(collector.path)
        return "." if above_root else self._relative(collector.path)

    def _relative(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self._config.rootpath)).as_posix()
        except ValueError:  # On Windows, it is on another drive.
            return path.as_posix()


def scope_of(config: pytest.Config, matrix: Matrix, selected: Collection[pytest.Item]) -> Scope:
    """The run's scope. It covers nothing if the run has no gate, shard or cassettes to use it."""
    log = config.pluginmanager.get_plugin(COLLECTION_LOG)
    return log.scope(matrix, selected) if isinstance(log, CollectionLog) else Scope()


def episode_named(case: str, agent: str, model: str | None, config: pytest.Config) -> Record:
    """As much of a record as a scope needs, made from the names in a cassette's header."""
    episode = Record(case=case, task=case, agent=agent, model=model, outcome="passed")
    if "::" in case:
        return episode
    task = re.sub(r"(-seed\d+(\.\d+)?)?(\[.*\])?$", "", case, count=1)
    if not (found := re.match(r".*?\.webagent(?=/)", case, re.IGNORECASE)):
        return replace(episode, task=task, benchmark=case.partition("/")[0])
    files = [found[0] + ending for ending in TASK_FILES]  # The name lacks only its file's ending.
    file = next((each for each in files if (config.rootpath / each).exists()), files[0])
    return replace(episode, task=task, benchmark=found[0], file=file)


def _case_names(item: pytest.Item) -> Iterable[str]:
    """The names that a test's first episode can have in a baseline."""
    if is_generated(item):
        return [case_name(item)]
    return item.nodeid, id_without_pair(item)


def _task_choices(
    matrix: Matrix, whole: Iterable[Selection], items: Sequence[pytest.Item]
) -> dict[str, TaskChoice]:
    """For each benchmark collected whole and marked test, the tasks that exist and those chosen."""
    choices = {
        each.benchmark.name: TaskChoice(_task_ids(each.benchmark), _patterns(each.tasks))
        for each in whole
    }
    marked: dict[str, dict[Case, pytest.Item]] = defaultdict(dict)
    for item in items:
        if (case := case_of(item)) and not is_generated(item):
            marked[item.nodeid.partition("[")[0]][case] = item
    for function, cases in marked.items():
        first, item = next(iter(cases.items()))
        marker = item.get_closest_marker("webagent_benchmark")
        assert marker is not None
        given = {**Spec.parse(marker.args[0]).settings, **marker.kwargs}
        in_marker = {key for key in ("tasks", "split", "seeds") if given.get(key) is not None}
        by_option = {k for k in {"tasks", "split"} - in_marker if getattr(matrix.settings, k)}
        seeds = defaultdict(list)
        for case in cases:
            seeds[case.task.id].append(case.label.removeprefix(case.name))
        fixed_tasks = bool(in_marker - {"seeds"}) and not by_option
        choices[function] = TaskChoice(
            available=list(seeds) if fixed_tasks else _task_ids(first.source),
            patterns=_patterns(matrix.settings.tasks) if "tasks" in by_option else None,
            seeds=dict(seeds),
            fixed_seeds="seeds" in in_marker,
        )
    return choices


def _task_ids(benchmark: Benchmark) -> list[str]:
    """The ids of the tasks in all splits of a benchmark."""
    splits = benchmark.splits.values()
    return sorted({f"{benchmark.name}/{name}" for names in splits for name in names})


def _patterns(tasks: object) -> str | None:
    if isinstance(tasks, list | tuple):
        return ",".join(map(str, tasks))
    return None if tasks is None else str(tasks)
