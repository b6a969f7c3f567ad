"""A folder of cassettes: a subfolder for each agent and model, and in it a file for each case."""

import json
from collections.abc import Iterable
from pathlib import Path

from pytest_webagent.cassettes.file import read_header
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.portable import file_name


def cassette_path(folder: Path, agent: str, model: str | None, case: str) -> Path:
    return _subfolder(folder, agent, model) / f"{file_name(case)}.yaml"


def pairs_in(folder: Path) -> list[tuple[str, str | None]]:
    """Each agent and model that has cassettes here, from the header of one file per subfolder."""
    found = (_pair(subfolder) for subfolder in sorted(folder.glob("*" + "[0-9a-f]" * 10)))
    return list(dict.fromkeys(pair for pair in found if pair))


def unused_in(folder: Path, agent: str, model: str | None, used: Iterable[Path]) -> list[Path]:
    kept = {path.resolve() for path in used}
    cassettes = _cassettes(_subfolder(folder, agent, model))
    return [path for path in cassettes if path.resolve() not in kept]


def _subfolder(folder: Path, agent: str, model: str | None) -> Path:
    pair = [agent] if model is None else [agent, model]
    return folder / file_name(json.dumps(pair, ensure_ascii=False))


def _cassettes(subfolder: Path) -> list[Path]:
    return sorted(subfolder.glob("[!.]*.yaml"))


def _pair(subfolder: Path) -> tuple[str, str | None] | None:
    errors = []
    for path in _cassettes(subfolder):
        try:
            header = read_header(path)
        except InputError as error:
            errors.append(error)  # One damaged file costs its own episode, not the run.
            continue
        agent, model = header.get("agent"), header.get("model")
        if isinstance(agent, str) and isinstance(model, str | None):
            return agent, model
    if errors:
        raise errors[0]
    return None
