"""The task files in a clone of OSWorld: `examples/DOMAIN/ID.json`, listed by `test_*.json`."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pytest_webagent.benchmarks.datafile import Config, read_json
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path

_FOLDER = "evaluation_examples"
_NAME = re.compile(r"\w[\w-]{0,99}")
_CLONE = (
    "Run `git clone https://github.com/xlang-ai/OSWorld`, and name that folder with "
    "--webagent-data=OSWorld or as `osworld,data=OSWorld`."
)


@dataclass(frozen=True)
class Examples:
    folder: Path
    lists: tuple[Path, ...]

    @classmethod
    def at(cls, data: str | None) -> Self:
        """`data` is the clone, its folder of examples, or one list in that folder."""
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
    def home(self) -> Path:
        """Where upstream runs. Tasks name their settings files from there."""
        return self.folder.parent

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        return {path.stem.lower().removeprefix("test_"): _listed(path) for path in self.lists}

    def read(self, name: str) -> Config:
        domain, _, key = name.partition(".")
        config: Config = read_json(path := self.folder / "examples" / domain / f"{key}.json")
        if problem := _fault(config):
            raise InputError(f"{path}: {problem}")
        return config


def evaluators_of(config: Config) -> set[str]:
    """The functions of `desktop_env.evaluators` that grade a task."""
    evaluator = config["evaluator"]
    sources = (each for key in ("result", "expected") for each in _many(evaluator.get(key)))
    getters = {f"getters.get_{source['type']}" for source in sources}
    return getters | {f"metrics.{name}" for name in _many(evaluator["func"])}


def _many(value: Any) -> list[Any]:
    return list(filter(None, value if isinstance(value, list) else [value]))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(_NAME.fullmatch(value))


def _listed(path: Path) -> list[str]:
    domains = read_json(path)
    if not isinstance(domains, dict) or not all(
        isinstance(ids, list) and all(map(_is_name, [domain, *ids]))
        for domain, ids in domains.items()
    ):
        raise InputError(f'{path} is not a list of tasks, such as {{"chrome": ["ID", ...]}}')
    return list(dict.fromkeys(f"{domain}.{key}" for domain, ids in domains.items() for key in ids))


def _fault(config: Any) -> str | None:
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
