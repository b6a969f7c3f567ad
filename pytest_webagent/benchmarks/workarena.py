"""WorkArena: tasks on a ServiceNow instance, run by upstream's own classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from pytest_webagent.benchmarks.browsergym import Bridged
from pytest_webagent.benchmarks.browsergym.source import TaskSource
from pytest_webagent.benchmarks.browsergym.task import task_of
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task

_PREFIX = "workarena.servicenow."


class _WorkArena(Bridged):
    """One level of WorkArena. Its default episodes are those of upstream's curriculum."""

    name: ClassVar[str]

    def __init__(self, python: str | None = None) -> None:
        self._source = TaskSource(python)

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        return {"all": list(dict.fromkeys(name for name, _ in self._curriculum))}

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[Task]:
        if seeds is None:
            episodes = [(name, seed) for name, seed in self._curriculum if name in names]
        else:
            episodes = [
                (name, seed or 0) for name in names for seed in repeats_of(seeds, self.name)
            ]
        return [
            task_of(f"{self.name}/{name}", _PREFIX + name, seed, self._source)
            for name, seed in episodes
        ]

    @cached_property
    def _curriculum(self) -> list[tuple[str, int]]:
        listed = self._source.ask(self.name, "curriculum", level=self.name.partition("-")[2])
        return [(name.removeprefix(_PREFIX), seed) for name, seed in listed]


class WorkArenaL1(_WorkArena):
    """330 episodes of single tasks on your ServiceNow instance."""

    name = "workarena-l1"


class WorkArenaL2(_WorkArena):
    """235 episodes of composed tasks on your ServiceNow instance, with the steps in the goal."""

    name = "workarena-l2"


class WorkArenaL3(_WorkArena):
    """235 episodes of composed tasks on your ServiceNow instance, given as tickets."""

    name = "workarena-l3"
