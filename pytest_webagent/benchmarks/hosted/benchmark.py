"""A benchmark whose tasks come from a wheel or the user's file, and run on the user's sites."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from pytest_webagent.benchmarks.datafile import Config, placeholders_in
from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.sites import RESET_URL, Sites
from pytest_webagent.benchmarks.hosted.task import HostedTask, TaskOptions
from pytest_webagent.benchmarks.hosted.task_files import read_table, read_tasks, start_urls, texts
from pytest_webagent.benchmarks.wheels import Wheel
from pytest_webagent.core.benchmark import Dependency
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.graph import in_order
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task

TABLES = Wheel(
    "browsergym-experiments",
    "0.14.3",
    "67a3f3d4fc91b78e4fc1c78714eee63d2b7dac0ce7ab376b9ef50c509efc2573",
    tuple(
        f"browsergym/experiments/benchmark/metadata/{name}.csv"
        for name in ("webarena", "visualwebarena")
    ),
)


class HostedBenchmark:
    """A benchmark with tasks in WebArena's format, on sites named by environment variables."""

    name: ClassVar[str]
    task_type: ClassVar[type[HostedTask]]
    wheels: ClassVar[tuple[Wheel, ...]]
    """The wheels that hold the data. The first member of the first wheel is the task file."""
    variables: ClassVar[tuple[str, ...]]
    site_names: ClassVar[tuple[str, ...]]
    table: ClassVar[str | None] = None
    subsets: ClassVar[Mapping[str, Sequence[int]]] = {}

    def __init__(
        self, data: str | None = None, aliases: bool = False, na_hint: bool = False, allow: str = ""
    ) -> None:
        self._data = user_path(data) if data else None
        hosts = tuple(allow.replace(",", " ").split())
        self._protocol = TaskOptions(aliases, na_hint, hosts, self.find)
        self._used: set[str] = set()

    def set_up(self) -> Iterator[str]:
        """Fetch the benchmark's data for `webagent setup`, and yield the lines to print."""
        for wheel in self.wheels:
            yield wheel.fetch()

    @classmethod
    def read_configs(cls, path: Path) -> dict[str, Config]:
        """Read the tasks of a file by name, for `webagent rescore --data`."""
        return read_tasks(path)

    @cached_property
    def configs(self) -> dict[str, Config]:
        name = Path(self.wheels[0].members[0]).name
        if self._data is not None:
            return read_tasks(self._data / name if (self._data / name).is_file() else self._data)
        if (path := self.find(name)) is None:
            raise InputError(
                f"the tasks of {self.name} are not here yet. Run `webagent setup {self.name}`, "
                f"or name a task file with {setting('data')}."
            )
        return read_tasks(path)

    def find(self, name: str) -> Path | None:
        """Find a data file beside the user's task file, or else in the cache."""
        paths = (folder / name for folder in self._folders())
        return next((path for path in paths if path.is_file()), None)

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        order = self._order()
        members = {
            split: {name for name, row in self._rows.items() if row["split"] == split}
            for split in ("train", "test")
        } | {split: set(map(str, ids)) for split, ids in self._subsets().items()}
        named = {split: [n for n in order if n in names] for split, names in members.items()}
        return {"all": order} | {split: names for split, names in named.items() if names}

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[HostedTask]:
        repeats = repeats_of(seeds, self.name)
        return [task for name in names for seed in repeats for task in self._tasks(name, seed)]

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Raise an InputError if a site that the tasks need is unset or down, in any copy."""
        needs: dict[Sites, set[str]] = {}
        for task in tasks:
            if isinstance(task, HostedTask):
                needs.setdefault(task.sites, set()).update(task.needs)
        copies = {
            replace(sites, instance=index): names
            for sites, names in needs.items()
            for index in range(sites.instances)
        }
        try:
            for sites, names in copies.items():
                sites.require(names | ({RESET_URL} if sites.value(RESET_URL) else set()))
            for sites, names in copies.items():
                control.check(sites, names)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    @cached_property
    def _sites(self) -> Sites:
        """The benchmark's sites, and any further ones that the user's own task file names."""
        own = (
            name
            for config in self.configs.values()
            for name in placeholders_in(start_urls(config))
            | (placeholders_in(config) & set(texts(config.get("sites"))))
        )
        # WebArena's variable names Wikipedia's landing page. VisualWebArena's tasks add that path.
        add_path = any("__WIKIPEDIA__/wikipedia_" in str(each) for each in self.configs.values())
        names = sorted({*self.site_names, *own})
        return Sites.from_environment(self.variables, names, wikipedia_root=add_path)

    def _tasks(self, name: str, seed: int | None) -> Iterator[HostedTask]:
        task_id, config = f"{self.name}/{name}", self.configs[name]
        task = self.task_type.of(task_id, config, self._sites, self._protocol, seed=seed)
        self._used |= task.needs
        yield task

    def _folders(self) -> list[Path]:
        own = [self._data if self._data.is_dir() else self._data.parent] if self._data else []
        return [*own, *(wheel.folder for wheel in self.wheels)]

    def _subsets(self) -> Mapping[str, Sequence[int]]:
        return self.subsets

    def _order(self) -> list[str]:
        return list(self.configs)

    @cached_property
    def _rows(self) -> dict[str, dict[str, str]]:
        """BrowserGym's table of splits and order. Empty if it is missing or lists other tasks."""
        path = self.find(self.table) if self.table else None
        rows = read_table(path) if path else {}
        return rows if rows.keys() == self.configs.keys() else {}


class SharedSitesBenchmark(HostedBenchmark):
    """A hosted benchmark whose tasks change the sites, so they run in order after a reset."""

    def dependencies(self) -> Mapping[str, Sequence[Dependency]]:
        """Return BrowserGym's task graph, or else put each task after the last on its sites."""
        if self._rows:
            before = {name: row["depends_on"].split() for name, row in self._rows.items()}
        else:
            before, latest = {}, dict[str, str]()
            for name, config in self.configs.items():
                sites = texts(config.get("sites")) or sorted(placeholders_in(start_urls(config)))
                before[name] = list(dict.fromkeys(latest[s] for s in sites if s in latest))
                latest |= dict.fromkeys(sites, name)
        return {name: [Dependency(each) for each in names] for name, names in before.items()}

    @property
    def instances(self) -> int:
        return self._sites.instances

    def reset(self, instance: int) -> None:
        control.reset_all(replace(self._sites, instance=instance), self._used)

    def _order(self) -> list[str]:
        """Return the task names in the file's order, as far as their dependencies allow."""
        before = self.dependencies()
        earlier = {name: [each.name for each in before[name]] for name in self.configs}
        return in_order(earlier, str(self.table))
