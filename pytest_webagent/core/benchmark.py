"""The protocols that a benchmark implements: one that is required, and three optional ones."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from pytest_webagent.core.task import Task


class Dependency(NamedTuple):
    """The name of a task that must run before another."""

    name: str
    required: bool = False
    """Whether the later task is skipped unless this one passed. If not, only the order counts."""


class Benchmark(Protocol):
    """A named list of tasks, which can be listed with no browser or site.

    The parameters of its constructor are its settings.
    """

    @property
    def name(self) -> str: ...

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The task names of each split. The first is the default."""

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> Sequence[Task]:
        """Return a task for each name and seed, with ids like `NAME/TASK`.

        `seeds` is None for the benchmark's own list, or a word for another list that it knows.
        """


@runtime_checkable
class Ordered(Protocol):
    """A benchmark whose tasks depend on each other."""

    def dependencies(self) -> Mapping[str, Sequence[Dependency]]:
        """Return the tasks that come before each task, by name, whether it is selected or not."""


@runtime_checkable
class Hosted(Protocol):
    """A benchmark whose sites run elsewhere."""

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Raise an InputError if a site of `tasks` is unset or down. Called once before the run."""


@runtime_checkable
class Stateful(Protocol):
    """A benchmark whose episodes change its sites. `Task.on_instance` picks a copy of them."""

    @property
    def instances(self) -> int:
        """The number of copies of the sites, or 0 if they need not be kept apart or reset."""

    def reset(self, instance: int) -> None:
        """Reset one copy of the sites and return when it is ready, or raise EpisodeStop."""
