"""Any task that is registered with BrowserGym, run by its own class."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pytest_webagent.benchmarks.browsergym.source import TaskSource
from pytest_webagent.benchmarks.browsergym.task import BridgedTask, task_of
from pytest_webagent.bridge.interpreter import BROWSERGYM
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task


class Bridged:
    """The base of the benchmarks whose tasks are BrowserGym's classes, run in a worker."""

    _source: TaskSource

    def set_up(self) -> Iterator[str]:
        return replace(BROWSERGYM, named=self._source.python).set_up()

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Check that the first task of each family, such as workarena, can be created."""
        bridged = [task for task in tasks if isinstance(task, BridgedTask)]
        for task in {task.name.partition(".")[0]: task for task in reversed(bridged)}.values():
            task.check_site()


class BrowserGym(Bridged):
    """BrowserGym's own task classes, named as browsergym:ID or browsergym:GLOB."""

    name = "browsergym"
    _pattern: ClassVar[str] = "miniwob.*"
    _roots: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, module: str | None = None, kwargs: str = "{}", python: str | None = None
    ) -> None:
        self._source = TaskSource(python, module, self._roots)
        self._kwargs = _object_in(kwargs)

    @classmethod
    def named(cls, pattern: str, roots: Sequence[Path]) -> type:
        """Return a subclass for the tasks that match the pattern in `browsergym:PATTERN`."""
        pattern = pattern.strip().removeprefix("browsergym/")
        return type(cls.__name__, (cls,), {"_pattern": pattern, "_roots": tuple(map(str, roots))})

    @cached_property
    def splits(self) -> Mapping[str, Sequence[str]]:
        pattern, about = self._pattern.lower(), f"browsergym:{self._pattern}"
        family = pattern.partition(".")[0]
        known = self._source.ask(about, "task_ids", family=family, **self._source.imports)
        # It is always registered, has no check, and cannot start without `kwargs`.
        offered = [name for name in known if name != "openended" or pattern == name]
        if names := sorted(name for name in offered if fnmatchcase(name.lower(), pattern)):
            return {"all": names}
        raise InputError(
            f"{about}: {unknown('task', self._pattern, known)}. For tasks of another package, "
            "name its environment with python=PATH, or its module with module=NAME."
        )

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[BridgedTask]:
        return [
            task_of(f"browsergym/{name}", name, seed or 0, self._source, self._kwargs)
            for name in names
            for seed in repeats_of(seeds, self.name)
        ]


def _object_in(text: str) -> dict[str, Any]:
    try:
        if isinstance(value := json.loads(text), dict):
            return value
    except (ValueError, RecursionError):
        pass
    example = '{"start_url": "http://localhost:8000"}'
    raise InputError(f"browsergym: kwargs must be a JSON object such as {example}")
