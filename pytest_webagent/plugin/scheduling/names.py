"""Find the tests that a name in a dependency marker stands for."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import pytest

from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.plugin.entrants import name_of
from pytest_webagent.plugin.identity import case_of, without_entrant
from pytest_webagent.runner.registry import BENCHMARKS

_Tests = tuple[pytest.Item, ...]


class Directory:
    def __init__(self, collected: Sequence[pytest.Item]) -> None:
        self._collected = collected
        self._named: dict[str, list[pytest.Item]] = defaultdict(list)
        self._known: set[str] = set()
        self._tasks: set[str] = set()
        """The ids of all tasks of the run's benchmarks, selected or not."""
        self._opened: set[Path] = set()
        self._found: dict[Hashable, _Tests] = {}

    def find(self, name: str, asker: pytest.Item) -> _Tests:
        """Those of the asker's own agent, model and seed. Empty for a task that was left out."""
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
        if file.endswith(".py"):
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
        if not found and not self._is_task(name):
            short = [key for key in {*self._named, *self._tasks} if ".py" not in key]
            hint = "" if rest else "\nName a test of a file that is not in this run as FILE::NAME."
            raise InputError(unknown("test or task", name, short) + hint)
        return found

    def _is_task(self, name: str) -> bool:
        benchmark, slash, _ = name.partition("/")
        if any(task.startswith(f"{benchmark}/") for task in self._tasks):
            return name in self._tasks
        return bool(slash) and benchmark in BENCHMARKS.names()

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
        """The arguments may have left out the file, or part of it. Its tests still give order."""
        if path in self._opened or not path.is_file():
            return
        self._opened.add(path)
        try:
            self._enter(list(_items_of(pytest.Module.from_parent(session, path=path))))
        except pytest.skip.Exception:
            pass
        except Exception as error:
            cause = str(error).strip().splitlines()[-1:]
            raise InputError(f"{path} cannot be collected: {''.join(cause)}") from None


def _items_of(collector: pytest.Collector) -> Iterator[pytest.Item]:
    for node in collector.collect():
        yield from [node] if isinstance(node, pytest.Item) else _items_of(node)


def _names_of(item: pytest.Item) -> Iterator[str]:
    if case := case_of(item):
        yield from (case.task.id, repr(case))
    if not item.nodeid.partition("::")[0].endswith(".py"):
        yield item.nodeid
        return
    yield (path := str(item.path.resolve()))
    full = [each.partition("::")[2] for each in (item.nodeid, without_entrant(item))]
    parts = full[0].partition("[")[0].split("::")
    for name in (*full, *("::".join(parts[: n + 1]) for n in range(len(parts)))):
        yield from (name, f"{path}::{name}")
    yield parts[-1]


def _traits(item: pytest.Item) -> tuple[object, object, object]:
    params, case = getattr(getattr(item, "callspec", None), "params", {}), case_of(item)
    agent = params.get("_webagent_agent")
    return agent and agent.name, name_of(params.get("_webagent_model")), case and case.task.seed
