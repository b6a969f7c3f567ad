"""Build the graph of the collected tests from their markers and their benchmarks' dependencies."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from pathlib import Path

import pytest

from pytest_webagent.core.benchmark import Ordered
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.graph import Graph
from pytest_webagent.plugin.collect.arguments import is_collected_file, names_only_tests
from pytest_webagent.plugin.collect.benchmarks import (
    case_of,
    id_without_pair,
    is_generated,
    parameters_of,
)
from pytest_webagent.runner.cases import task_file_of
from pytest_webagent.runner.pairs import name_of
from pytest_webagent.runner.registry import BENCHMARKS, TASK_FILES

OpenTaskFile = Callable[[Path, pytest.Collector], pytest.Collector]
_Tests = tuple[pytest.Item, ...]
_REQUIRED = {"webagent_after": False, "webagent_requires": True}


def pass_of(item: pytest.Item) -> Hashable:
    """A key that is equal for tests of one function, agent, model and seed of a benchmark."""
    assert isinstance(item, pytest.Function)
    case, params = case_of(item), item.callspec.params
    if case and is_generated(item) and task_file_of(case.source):
        # Each task has a function and fixtures of its own.
        return case.benchmark, _traits(item)[:2], case.ordinal
    others = tuple(id(value) for name, value in params.items() if name != "webagent_task")
    return item.parent, item.originalname, others, case and case.ordinal


class Dependencies:
    """Reads the dependencies of collected tests into a `Graph`, with a node for each test."""

    def __init__(self, collected: Sequence[pytest.Item], open_task_file: OpenTaskFile) -> None:
        """`collected` includes the tests that an option has deselected."""
        self.graph = Graph()
        self._collected, self._open_task_file = collected, open_task_file
        self._nodes: dict[pytest.Item, int] = {}
        self._unread: list[pytest.Item] = []
        self._joins: dict[tuple[tuple[pytest.Item, ...], bool], int] = {}

    def node(self, item: pytest.Item) -> int:
        if item not in self._nodes:
            self._nodes[item] = self.graph.add(item.nodeid)
            self._unread.append(item)
        return self._nodes[item]

    def read(self) -> None:
        """Add the edges of benchmarks and of markers, and refuse a cycle."""
        passes = defaultdict(list)
        for item in self._collected:
            self.node(item)
            if (case := case_of(item)) and isinstance(case.source, Ordered):
                passes[pass_of(item)].append(item)
        for items in passes.values():
            self._read_benchmark(items)
        known = _TestNames(self._collected, self._open_task_file)
        while self._unread:  # A name can bring in a test that was not collected.
            self._read_markers(self._unread.pop(), known)
        self.graph.sorted_nodes()

    def _read_benchmark(self, items: list[pytest.Item]) -> None:
        cases = {item: case for item in items if (case := case_of(item))}
        nodes = defaultdict(list)
        for item, case in cases.items():
            nodes[case.name].append(self.node(item))
        source, benchmark = next((case.source, case.benchmark) for case in cases.values())
        assert isinstance(source, Ordered)
        dependencies = source.dependencies()
        for name in [*dependencies, *(name for names in source.splits.values() for name in names)]:
            if name not in nodes:
                nodes[name] = [self.graph.add(f"{benchmark}/{name}")]
        for name, earlier in dependencies.items():
            for each in earlier:
                if each.name not in nodes:
                    raise InputError(f"{benchmark}/{name} depends on an unknown task {each.name!r}")
                for first, then in product(nodes[each.name], nodes[name]):
                    self.graph.link(first, then, required=each.required)

    def _read_markers(self, item: pytest.Item, known: "_TestNames") -> None:
        for owner, marker in item.iter_markers_with_node():
            if (required := _REQUIRED.get(marker.name)) is None:
                continue
            names = [n for a in marker.args for n in (a if isinstance(a, list | tuple) else [a])]
            try:
                if marker.kwargs or not names or not all(isinstance(n, str) for n in names):
                    raise InputError("it takes the names of tests or tasks, as strings")
                groups = [known.find(name, item) for name in names]
            except InputError as error:
                raise InputError(f"{marker.name} on {item.nodeid}: {error}") from None
            for group in groups:
                # A module's marker may name one of its own tests, which then goes first.
                if owner is item or item not in group:
                    self.graph.link(self._join(group, required), self.node(item), required=required)

    def _join(self, group: tuple[pytest.Item, ...], required: bool) -> int:
        """A node that follows all of a group, so that each dependant needs only one edge."""
        if (group, required) not in self._joins:
            join = self._joins[group, required] = self.graph.add()
            for item in group:
                self.graph.link(self.node(item), join, required=required)
        return self._joins[group, required]


class _TestNames:
    """Finds the tests that a name in a dependency marker stands for."""

    def __init__(self, collected: Sequence[pytest.Item], open_task_file: OpenTaskFile) -> None:
        self._collected, self._open_task_file = collected, open_task_file
        self._named: dict[str, list[pytest.Item]] = defaultdict(list)
        self._known: set[str] = set()
        self._tasks: set[str] = set()
        """The ids of all tasks of the run's benchmarks, selected or not."""
        self._opened: set[Path] = set()
        self._found: dict[Hashable, _Tests] = {}

    def find(self, name: str, asker: pytest.Item) -> _Tests:
        """The tests of that name with the asker's agent, model and seed, if any are selected."""
        if not self._known:
            self._enter(self._collected)
        traits = _traits(asker)
        if (key := (name, asker.parent, traits)) not in self._found:
            found = self._look_up(name.strip(), asker)
            for place, wanted in enumerate(traits):
                alike = [item for item in found if _traits(item)[place] in (wanted, None)]
                found = alike if alike and wanted is not None else found
            self._found[key] = tuple(found)
        return self._found[key]

    def _look_up(self, name: str, asker: pytest.Item) -> list[pytest.Item]:
        file, _, rest = name.partition("::")
        if _is_test_file(file):
            paths = [folder / file for folder in (asker.config.rootpath, asker.path.parent)]
            path = next((each.resolve() for each in paths if each.is_file()), paths[0])
            scoped = [f"{path}::{rest}" if rest else str(path)]
        else:
            path, scopes = asker.path.resolve(), asker.nodeid.partition("[")[0].split("::")[1:-1]
            depths = range(len(scopes), -1, -1)
            scoped = ["::".join([str(path), *scopes[:depth], name]) for depth in depths]
        if not any(key in self._named for key in scoped) and name not in self._tasks:
            self._open(path, asker.session)
        found = next((self._named[key] for key in (*scoped, name) if key in self._named), [])
        files = sorted({item.nodeid.partition("::")[0] for item in found})
        if len(files) > 1 and name not in self._tasks:
            raise InputError(f"{name} is in {' and '.join(files)}. Write {files[0]}::{name}")
        if not found and not self._is_task(name, asker.config):
            short = [
                key for key in {*self._named, *self._tasks} if not _is_test_file(key.split("::")[0])
            ]
            hint = "" if rest else "\nName a test of a file that is not in this run as FILE::NAME."
            raise InputError(unknown("test or task", name, short) + hint)
        return found

    def _is_task(self, name: str, config: pytest.Config) -> bool:
        """Whether a name can be that of a task, which need not be in this run."""
        benchmark, slash, _ = name.rpartition("/")
        if any(task.startswith(f"{benchmark}/") for task in self._tasks):
            return name in self._tasks
        if not slash or _is_test_file(name.partition("::")[0]):
            return False
        is_partial = names_only_tests(config) or config.getoption("lf", False)
        is_file = any((config.rootpath / f"{benchmark}{each}").is_file() for each in TASK_FILES)
        return is_partial or is_file or name.partition("/")[0] in BENCHMARKS.names()

    def _enter(self, items: Sequence[pytest.Item]) -> None:
        sources = {}
        for item in items:
            if item.nodeid in self._known:
                continue
            self._known.add(item.nodeid)
            for key in dict.fromkeys(_names_of(item)):
                self._named[key].append(item)
            if case := case_of(item):
                sources[case.benchmark] = case.source
        for benchmark, source in sources.items():
            self._tasks |= {f"{benchmark}/{n}" for names in source.splits.values() for n in names}

    def _open(self, path: Path, session: pytest.Session) -> None:
        """Collect a file that the arguments left out, since order still holds through its tests."""
        if path in self._opened or not path.is_file():
            return
        self._opened.add(path)
        try:
            if is_collected_file(path):
                self._enter(list(_items_of(self._open_task_file(path, session))))
            else:
                self._enter(list(_items_of(pytest.Module.from_parent(session, path=path))))
        except pytest.skip.Exception:
            pass
        except Exception as error:
            cause = str(error).strip().splitlines()[-1:]
            raise InputError(f"{path} cannot be collected: {''.join(cause)}") from None


def _is_test_file(name: str) -> bool:
    return name.endswith(".py") or is_collected_file(Path(name))


def _items_of(collector: pytest.Collector) -> Iterator[pytest.Item]:
    for node in collector.collect():
        yield from [node] if isinstance(node, pytest.Item) else _items_of(node)


def _names_of(item: pytest.Item) -> Iterator[str]:
    """Every name by which a dependency marker can refer to a test."""
    if case := case_of(item):
        yield from (case.task.id, repr(case))
    if not _is_test_file(item.nodeid.partition("::")[0]):
        yield item.nodeid
        return
    yield (path := str(item.path.resolve()))
    full = [each.partition("::")[2] for each in (item.nodeid, id_without_pair(item))]
    parts = full[0].partition("[")[0].split("::")
    for name in (*full, *("::".join(parts[: n + 1]) for n in range(len(parts)))):
        yield from (name, f"{path}::{name}")
    yield parts[-1]


def _traits(item: pytest.Item) -> tuple[object, object, object]:
    """A test's agent, model and seed, each None where it is not parametrized by that."""
    params, case = parameters_of(item), case_of(item)
    agent = params.get("_webagent_agent")
    return agent and agent.name, name_of(params.get("_webagent_model")), case and case.task.seed
