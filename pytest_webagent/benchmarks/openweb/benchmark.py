"""A benchmark whose tasks come from the Hugging Face hub or the user's file."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.hub import HubDataset
from pytest_webagent.benchmarks.openweb.rows import Row, read_rows
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task, is_address
from pytest_webagent.redaction.credentials import redacted

SEARCH_ENGINE = "https://google.com"
_NAME = re.compile(r"[\w-][\w.-]{0,99}")


class Entry(NamedTuple):
    """One task of a data set, with the split and the file that it came from."""

    config: Config
    split: str
    file: Path


class _BadRow(NamedTuple):
    """A row that cannot be run. It stays in its split, so the other rows still run and count."""

    split: str
    problem: str


class OpenWebBenchmark:
    """A benchmark of a data set's rows. A subclass implements `_config` and `_task`."""

    name: ClassVar[str]
    repository: ClassVar[str]
    files: ClassVar[Mapping[str, str]]
    """The path of each split's file in the repository. The first split is the default."""
    id_column: ClassVar[str]

    def __init__(
        self, data: str | None = None, start_url: str = SEARCH_ENGINE, revision: str = "main"
    ) -> None:
        if not is_address(start_url):
            shown = redacted(start_url)
            raise InputError(
                f"{setting('start_url')} must begin with http:// or https://, not {shown!r}"
            )
        self._data = user_path(data) if data else None
        self._start_url, self._hub = start_url, HubDataset(self.repository, revision)

    def set_up(self) -> Iterator[str]:
        """Fetch the data for `webagent setup`, and yield a line for each file and each bad row."""
        if self._data is None:
            for name in self.files.values():
                yield f"Have {self._hub.file(name, refresh=True)}"
        for name, row in self._rows.items():
            if isinstance(row, _BadRow):
                yield f"Cannot be run: {row.problem}"
            else:
                self.tasks([name], None)

    @classmethod
    def read_configs(cls, path: Path) -> dict[str, Config]:
        """Read the tasks of a file by name, for `webagent rescore --data`."""
        return cls(str(path)).configs

    @property
    def configs(self) -> dict[str, Config]:
        return {name: self._entry(name).config for name in self._rows}

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The task names of each split. A file that the user names is run whole by default."""
        rows = {
            name: row
            for name, row in self._rows.items()
            if isinstance(row, _BadRow) or self._wants(row.config)
        }
        named = {s: [name for name, row in rows.items() if row.split == s] for s in self.files}
        named, whole = {s: names for s, names in named.items() if names}, {"all": list(rows)}
        return whole | named if self._data and self._data.is_file() else named | whole

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[Task]:
        repeats = repeats_of(seeds, self.name)
        tasks = (replace(self._task(self._entry(n)), id=f"{self.name}/{n}") for n in names)
        return [replace(task, seed=seed) for task in tasks for seed in repeats]

    def _config(self, row: Row) -> Config:
        """Extract what a task needs from a row, besides its id. Raise ValueError for a bad row."""
        raise NotImplementedError

    def _task(self, entry: Entry) -> Task:
        raise NotImplementedError

    def _split_of(self, config: Config) -> str:
        """Choose the split of a row whose file is not one of the repository's."""
        return "all"

    def _wants(self, config: Config) -> bool:
        """Tell whether the benchmark's settings, such as GAIA's level, select this task."""
        return True

    def _entry(self, name: str) -> Entry:
        if isinstance(row := self._rows[name], _BadRow):
            raise InputError(row.problem)
        return row

    @cached_property
    def _rows(self) -> dict[str, Entry | _BadRow]:
        """Every row of the data files, by task name."""
        rows: dict[str, Entry | _BadRow] = {}
        sources = self._sources()
        for split, file in sources.items():
            for place, value in read_rows(file):
                name = f"{split} {place}"  # Until it proves to have an id. No id has a space.
                try:
                    name = self._id_of(row := Row(value), rows)
                    config = {"task_id": name, **self._config(row)}
                    rows[name] = Entry(config, split or self._split_of(config), file)
                except ValueError as error:
                    problem = f"{file}, {place}: {error}"
                    if len(sources) == 1:
                        raise InputError(problem) from None
                    rows[name] = _BadRow(split, problem)
        if not rows:
            raise InputError(f"{self._data or self.repository} holds no tasks")
        return rows

    def _id_of(self, row: Row, taken: Container[str]) -> str:
        if not _NAME.fullmatch(name := row.required(self.id_column).strip()):
            raise ValueError(f"its id must be one short word, not {name[:120]!r}")
        if name in taken:
            raise ValueError(f"the id {name} is used twice")
        return name

    def _sources(self) -> dict[str, Path]:
        """Return each split's data file. A folder is read as a copy of the repository."""
        if (data := self._data) is None:
            return {split: self._hub.file(name) for split, name in self.files.items()}
        if not data.is_dir():
            return {"": data}
        found: dict[str, Path] = {}
        for split, name in self.files.items():
            parts = Path(name).parts
            places = (data.joinpath(*parts[start:]) for start in range(len(parts)))
            paths = (path for place in places for path in (place, place.with_suffix(".jsonl")))
            if file := next(filter(Path.is_file, paths), None):
                found[split] = file
        if not found:
            raise InputError(f"{data} holds neither {' nor '.join(self.files.values())}")
        if len(set(found.values())) < len(found):  # One split's own folder.
            return {"": next(iter(found.values()))}
        return found
