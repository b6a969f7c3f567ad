"""Read task files in WebArena's format, and BrowserGym's table of their splits and order."""

import csv
import re
from pathlib import Path

from pytest_webagent.benchmarks.datafile import Config, read_json
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import is_address

_NAME = re.compile(r"\w[\w.-]{0,99}")
_OPTIONAL = {"additional_instructions": str, "geolocation": dict, "viewport_size": dict}


def read_tasks(path: Path) -> dict[str, Config]:
    """Read tasks by id from a JSON list, a single task, or a folder of numbered files."""
    files = [path]
    if path.is_dir():
        numbered = (file for file in path.glob("*.json") if file.stem.isdecimal())
        files = sorted(numbered, key=lambda file: (int(file.stem), file.stem))
    tasks: dict[str, Config] = {}
    for file in files:
        content = read_json(file)
        for number, config in enumerate(content if isinstance(content, list) else [content], 1):
            if problem := _problem_in(config):
                raise InputError(f"{file}, entry {number}: {problem}")
            if (name := str(config["task_id"])) in tasks:
                raise InputError(f"{file}, entry {number}: the task_id {name} is used twice")
            if config.get("sites"):  # A site that is not recognised would get no login.
                config["sites"] = [site.lower() for site in texts(config["sites"])]
            tasks[name] = config
    if not tasks:
        raise InputError(f"{path} holds no tasks")
    return tasks


def start_urls(config: Config) -> list[str]:
    return texts(config.get("start_urls") or str(config.get("start_url") or "").split(" |AND| "))


def texts(value: object) -> list[str]:
    """Return a task's field as a list of texts, whether it is absent, one text or a list."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [str(item).strip() for item in items]


def read_table(path: Path) -> dict[str, dict[str, str]]:
    """Read BrowserGym's CSV table: each task's sites, split and dependencies, by task id."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file, restval="") if any(row.values())]
        names = {row["task_name"]: row["task_id"] for row in rows}
        return {
            row["task_id"]: {
                "sites": row["sites"],
                "split": row["browsergym_split"],
                "depends_on": " ".join(names[each] for each in row["depends_on"].split()),
            }
            for row in rows
        }
    except (KeyError, ValueError, OSError, csv.Error) as error:
        raise InputError(f"{path} is not BrowserGym's table of tasks: {error!r}") from None


def _problem_in(config: object) -> str | None:
    """Describe what is wrong with a task's entry, or return None if it is valid."""
    if not isinstance(config, dict):
        return "a task must be a JSON object"
    if missing := [key for key in ("task_id", "intent", "eval") if config.get(key) in (None, "")]:
        return f"it has no {missing[0]}"
    if type(config["task_id"]) not in (int, str) or not _NAME.fullmatch(str(config["task_id"])):
        return "task_id must be a whole number or a short name"
    for key, kind in {"intent": str, "sites": list, **_OPTIONAL}.items():
        if config.get(key) is not None and not isinstance(config[key], kind):
            return f"{key} must be {({str: 'text', list: 'a list', dict: 'an object'})[kind]}"
    if not all(type(n) is int and n > 0 for n in (config.get("viewport_size") or {}).values()):
        return "viewport_size must hold whole numbers"
    for url in start_urls(config):
        if not is_address(url) and not re.match(r"__[A-Z][A-Z0-9_]*__", url):
            return f"a start URL must begin with __SITE__ or http, not {url[:80]!r}"
    return None
