"""WebLINX: predict one step of a recorded conversation, from the page as it was stored."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from pytest_webagent.benchmarks.weblinx import scoring
from pytest_webagent.benchmarks.weblinx.demonstrations import Demonstration, Store, read_splits
from pytest_webagent.benchmarks.weblinx.task import StepTask
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task

_UPSTREAM_CACHE = "BROWSERGYM_WEBLINX_CACHE_DIR"


class WebLINX:
    """Single steps of recorded conversations, on stored pages and with no browser."""

    name = "weblinx"

    def __init__(self, data: str | None = None, pass_mark: float = 0.5) -> None:
        if not 0 < pass_mark <= 1:
            raise InputError(f"{self.name}: pass_mark must be above 0 and at most 1")
        folder = data or os.environ.get(_UPSTREAM_CACHE)
        self._store = Store(user_path(folder).absolute() if folder else None, not data)
        self._pass_mark = pass_mark

    def set_up(self) -> Iterator[str]:
        """Fetch the default split for `webagent setup`. A run fetches any other that it needs."""
        yield f"Have {self._store.metadata()}"
        for demonstration in next(iter(self._demonstrations.values())):
            if demonstration.task_numbers:
                yield f"Have {self._store.locate(demonstration.name)}"
        if problem := scoring.missing_requirement():
            yield f"To run the tasks, {problem}"

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        return {
            split: [f"{each.name}.{number}" for each in members for number in each.task_numbers]
            for split, members in self._demonstrations.items()
        }

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[StepTask]:
        known = {each.name: each for members in self._demonstrations.values() for each in members}
        return [
            StepTask(
                id=f"{self.name}/{name}",
                seed=seed,
                demonstration=known[name.rpartition(".")[0]],
                number=name.rpartition(".")[2],
                store=self._store,
                pass_mark=self._pass_mark,
            )
            for name in names
            for seed in repeats_of(seeds, self.name)
        ]

    def check_sites(self, tasks: Sequence[Task]) -> None:
        if problem := scoring.missing_requirement():
            raise InputError(f"{self.name}: {problem}")
        for name in dict.fromkeys(t.demonstration.name for t in tasks if isinstance(t, StepTask)):
            self._store.locate(name)

    @cached_property
    def _demonstrations(self) -> dict[str, list[Demonstration]]:
        return read_splits(self._store.metadata())
