"""OSWorld: tasks on an Ubuntu desktop in a virtual machine, through upstream's `desktop-env`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pytest_webagent.benchmarks.datafile import Config, read_json
from pytest_webagent.benchmarks.osworld.machine import Machine, Waits
from pytest_webagent.benchmarks.osworld.task import DesktopTask
from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task

VERSION = "1.0.2"
INTERPRETER = Interpreter(
    "osworld", (f"desktop-env=={VERSION}",), versions=("3.11", "3.10"), settings=",data=CLONE"
)
Provider = Literal["docker", "vmware", "virtualbox", "aws", "azure", "aliyun", "volcengine"]
_FOLDER = "evaluation_examples"
_NAME = re.compile(r"\w[\w-]{0,99}")
_CLONE = (
    "Run `git clone https://github.com/xlang-ai/OSWorld`, and name that folder with "
    f"{setting('data', 'OSWorld')} or as `osworld,data=OSWorld`."
)


class OSWorld:
    """Tasks on an Ubuntu desktop, in a virtual machine that desktop-env starts and grades."""

    name = "osworld"

    def __init__(
        self,
        data: str | None = None,
        python: str | None = None,
        provider: Provider = "docker",
        vm: str | None = None,
        region: str | None = None,
        snapshot: str = "init_state",
        proxy: bool = False,
        tree: bool = True,
        start_wait: float = 60,
        action_wait: float = 2,
        grade_wait: float = 20,
    ) -> None:
        self._waits = Waits(start_wait, action_wait, grade_wait)
        if min(self._waits) < 0:
            raise InputError(f"{self.name}: a wait must be 0 seconds or more")
        if vm and provider in ("docker", "vmware", "virtualbox"):
            vm = str(user_path(vm).absolute())
            if not Path(vm).exists():
                raise InputError(f"{self.name}: vm={vm} does not exist")
        self._data, self._tree = data, tree
        self._interpreter = replace(INTERPRETER, named=python)
        self._options = {
            "provider_name": provider,
            "path_to_vm": vm,
            "region": region,
            "snapshot_name": snapshot,
            "enable_proxy": proxy,
        }

    def set_up(self) -> Iterator[str]:
        yield f"Have the tasks in {self._examples.folder}"
        yield from self._interpreter.set_up()

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        return self._examples.splits

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[DesktopTask]:
        return [
            DesktopTask(
                config["instruction"],
                # Never opened. The memory files a task under it, so each program has its own.
                f"http://{name.partition('.')[0]}.osworld.invalid",
                id=f"{self.name}/{name}",
                seed=seed,
                config=config,
                machine=self._machine,
            )
            for name, config in zip(names, map(self._examples.read, names), strict=True)
            for seed in repeats_of(seeds, self.name)
        ]

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Refuse tasks that need evaluators which the installed desktop-env lacks."""
        needs = {t.id: evaluators_of(t.config) for t in tasks if isinstance(t, DesktopTask)}
        lacking = self._machine.lacks(sorted(set().union(*needs.values())))
        if stuck := [name for name, needed in needs.items() if needed & lacking]:
            raise InputError(
                f"{self.name}: desktop-env has no {', '.join(sorted(lacking)[:5])}, which "
                f"{len(stuck)} of the tasks need, such as {stuck[0]}. Leave those out, or install "
                f"your clone of OSWorld and name that Python in {self._interpreter.variable}."
            )

    @cached_property
    def _examples(self) -> "Examples":
        return Examples.at(self._data)

    @cached_property
    def _machine(self) -> Machine:
        return Machine(
            self._interpreter, self._examples.root, self._options, self._waits, tree=self._tree
        )


@dataclass(frozen=True)
class Examples:
    """The task files in a clone of OSWorld: `examples/DOMAIN/ID.json`, listed by `test_*.json`."""

    folder: Path
    lists: tuple[Path, ...]

    @classmethod
    def at(cls, data: str | None) -> Self:
        """Find the tasks, given the clone, its folder of examples, or one list in that folder."""
        if not data:
            raise InputError(f"osworld: its tasks are in its repository. {_CLONE}")
        path = user_path(data).absolute()
        if path.is_file() and (path.parent / "examples").is_dir():
            return cls(path.parent, (path,))
        folder = path / _FOLDER if (path / _FOLDER).is_dir() else path
        if not (whole := folder / "test_all.json").is_file():
            raise InputError(f"osworld: there is no {_FOLDER}/{whole.name} in {path}. {_CLONE}")
        return cls(folder, (whole, *sorted(set(folder.glob("test_*.json")) - {whole})))

    @property
    def root(self) -> Path:
        """The clone's root, where upstream runs. Tasks name their settings files relative to it."""
        return self.folder.parent

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        return {path.stem.lower().removeprefix("test_"): _listed(path) for path in self.lists}

    def read(self, name: str) -> Config:
        domain, _, key = name.partition(".")
        config: Config = read_json(path := self.folder / "examples" / domain / f"{key}.json")
        if problem := _problem_in(config):
            raise InputError(f"{path}: {problem}")
        return config


def evaluators_of(config: Config) -> set[str]:
    """Return the functions of `desktop_env.evaluators` that grade a task."""
    evaluator = config["evaluator"]
    sources = (each for key in ("result", "expected") for each in _many(evaluator.get(key)))
    getters = {f"getters.get_{source['type']}" for source in sources}
    return getters | {f"metrics.{name}" for name in _many(evaluator["func"])}


def _many(value: Any) -> list[Any]:
    return list(filter(None, value if isinstance(value, list) else [value]))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(_NAME.fullmatch(value))


def _listed(path: Path) -> list[str]:
    """Read a list of tasks, and return their names as `DOMAIN.ID`."""
    domains = read_json(path)
    if not isinstance(domains, dict) or not all(
        isinstance(ids, list) and all(map(_is_name, [domain, *ids]))
        for domain, ids in domains.items()
    ):
        raise InputError(f'{path} is not a list of tasks, such as {{"chrome": ["ID", ...]}}')
    return list(dict.fromkeys(f"{domain}.{key}" for domain, ids in domains.items() for key in ids))


def _problem_in(config: Any) -> str | None:
    """Describe what is wrong with an OSWorld task, or return None if it is valid."""
    if not isinstance(config, dict):
        return "a task must be a JSON object"
    if not _is_name(config.get("id")):
        return "its id must be a short name"
    if not isinstance(config.get("instruction"), str) or not config["instruction"].strip():
        return "it has no instruction"
    evaluator = config.get("evaluator")
    if not isinstance(evaluator, dict) or not _many(evaluator.get("func")):
        return "it has no evaluator with a func"
    for key in ("result", "expected"):
        if not all(isinstance(each, dict) and "type" in each for each in _many(evaluator.get(key))):
            return f"each {key} of its evaluator must have a type"
    return None
