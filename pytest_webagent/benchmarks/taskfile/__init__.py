"""A user's own tasks, from a YAML, JSON or JSON Lines file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from pytest_webagent.benchmarks.taskfile import nodes
from pytest_webagent.benchmarks.taskfile.nodes import Node, TaskFileError
from pytest_webagent.benchmarks.taskfile.schema import Fields, validate, version_in
from pytest_webagent.core import checks
from pytest_webagent.core.benchmark import Dependency
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.graph import Graph
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task, is_address, is_relative
from pytest_webagent.redaction.credentials import redacted

VERSION = 1
ANSWER = re.compile(r"\$\{([^\s{}]+)\.(?:answer|result)\}")
"""Matches `${ID.answer}`, which in a chain's goal stands for an earlier goal's answer."""
_NOT_SETTINGS = ("id", "goal", "url", "after", "requires", "split", "fixtures", "marks")


class TaskFile:
    """The benchmark of one task file. A mistake in the file raises an InputError with its line."""

    _has_site = False
    """Whether whoever runs the tasks has a site for the URLs that the file leaves relative."""

    def __init__(self, path: str, name: str = "") -> None:
        self.path = Path(path)
        self.splits: dict[str, list[str]] = {"all": []}
        self.named: dict[str, Task] = {}
        try:
            file = _file_in(nodes.parse(self._read(), self.path.suffix))
            self.name: str = file.get("name", name or self.path.stem).strip()
            entries = _by_id(file["tasks"])
            for task_name, entry in entries.items():
                self._add(task_name, entry, file)
            self._dependencies = _dependencies(entries)
        except TaskFileError as fault:
            raise self.error(fault.line, str(fault)) from None

    def error(self, line: int | None, message: str) -> InputError:
        """The error for a mistake on a line of the file."""
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {message}")

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> Sequence[Task]:
        """Return the named tasks, once for each seed. A seed changes nothing in a task."""
        repeats = repeats_of(seeds, self.name)
        for found in filter(None, (ANSWER.search(self.named[name].goal) for name in names)):
            raise InputError(
                f"{self.path}: {found[0]} is filled in only by `webagent run {self.path}`. "
                "A test's goal is fixed: write the value in its place."
            )
        return [replace(self.named[name], seed=seed) for name in names for seed in repeats]

    def dependencies(self) -> Mapping[str, Sequence[Dependency]]:
        return self._dependencies

    def _read(self) -> str | bytes:
        return nodes.bytes_in(self.path)

    def _add(self, name: str, own: Fields, file: Fields) -> None:
        """Build a validated entry's task, and add it to `named` and to its splits."""
        entry, base_url = _with_defaults(own, file.get("defaults")), _base_url(file)
        with _at(entry.lines.get("url", entry.line)):
            task = Task(entry["goal"], _start(entry.get("url"), base_url), id=f"{self.name}/{name}")
            if is_relative(task.url) and not self._has_site:
                given = entry.get("url")
                fault = f"the url {redacted(given)!r} is relative" if given else "there is no url"
                raise InputError(f"{fault}, and the file has no base_url that is a whole address")
        for key, given in entry.items():  # One by one, so that a refusal gets the line of its key.
            if key not in _NOT_SETTINGS and given is not None:
                for check, wanted in given.items() if key == "check" else ():
                    with _at(given.lines[check]):
                        checks.validate({check: wanted})
                with _at(entry.lines[key]):
                    task = replace(task, **{key: self._setting(key, given)})
        self.named[name] = task
        for split in {"all", *map(str.lower, _each(entry.get("split")))}:
            self.splits.setdefault(split, []).append(name)

    def _setting(self, key: str, given: Any) -> Any:
        """Convert a file's value for a setting of `Task`, resolving paths against the file."""
        folder = self.path.absolute().parent
        if key in ("files", "goal_images"):
            return tuple(folder / user_path(file) for file in _each(given))
        return folder / user_path(given) if key == "storage_state" else given


@contextmanager
def _at(line: int) -> Iterator[None]:
    """Report any error in the block as a mistake on this line of the task file."""
    try:
        yield
    except (InputError, ValueError, OSError, RuntimeError) as error:  # The last three: a bad path.
        raise TaskFileError(line, str(error)) from None


def _file_in(documents: list[Node]) -> Fields:
    """Validate a file: a mapping with `tasks`, a list, or single tasks after an optional head."""
    if not documents:
        raise TaskFileError(None, "the file holds no tasks")
    first, *rest = documents
    head = first.value if isinstance(first.value, dict) else {}
    keys = {key.strip().lower(): node for key, node in head.items()}
    if isinstance(first.value, list) and not rest:
        head = {"tasks": first}
    elif not head or "goal" in keys or "id" in keys:
        head = {"tasks": Node(documents, first.line)}
    elif rest and "tasks" in keys:
        raise TaskFileError(
            rest[0].line, "a second document begins here. Put all tasks in one list"
        )
    elif rest:
        head = {**head, "tasks": Node(rest, rest[0].line)}
    if version := keys.get("version"):  # Before all else: a later format has keys of its own.
        number = version_in(version)
        if number > VERSION:
            message = f"the file has version {number}, and this release reads up to {VERSION}"
            raise TaskFileError(version.line, f"{message}. Upgrade pytest-webagent.")
    return validate(Node(head, first.line))


def _by_id(tasks: list[Fields]) -> dict[str, Fields]:
    """Index the tasks by id, refusing an id that is used twice."""
    entries: dict[str, Fields] = {}
    for task in tasks:
        name = task["id"].strip()
        if (first := entries.setdefault(name, task)) is not task:
            message = f"duplicate id {name!r}: the task on line {first.lines['id']} has it too"
            raise TaskFileError(task.lines["id"], message)
    return entries


def _with_defaults(task: Fields, defaults: Fields | None) -> Fields:
    """Apply the file's defaults to a task. Headers and secrets are merged with its own."""
    merged = Fields(task.line)
    for source in filter(None, (defaults, task)):
        for key, value in source.items():
            adds = key in ("headers", "secrets") and value
            merged[key] = {**(merged.get(key) or {}), **value} if adds else value
        merged.lines |= source.lines
    return merged


def _base_url(file: Fields) -> str:
    base: str = file.get("base_url", "").strip()
    if base and not is_address(base) and not (base.startswith("/") and is_relative(base)):
        message = "base_url must be an address that starts with http:// or https://, or a path"
        raise TaskFileError(
            file.lines["base_url"], f"{message} that starts with /, not {redacted(base)!r}"
        )
    return base


def _start(url: str | None, base_url: str) -> str:
    """Resolve a task's `url` against the file's `base_url`. What is left relative stays so."""
    if url is None:
        return base_url or "./"
    try:
        base, own = urlsplit(base_url), urlsplit(url := url.strip())
    except ValueError:  # Its message can quote a password. The task refuses the address.
        return url
    if base_url:
        url = urljoin(base._replace(path=f"{base.path.rstrip('/')}/").geturl(), url)
    return url if base_url or own.scheme or own.netloc or is_relative(url) else f"./{url}"


def _dependencies(entries: dict[str, Fields]) -> dict[str, list[Dependency]]:
    """Return what each task comes `after` or `requires`, refusing unknown ids and cycles."""
    graph: dict[str, dict[str, bool]] = {name: {} for name in entries}
    for name, entry in entries.items():
        for key in ("after", "requires"):
            for earlier in _each(entry.get(key)):
                if earlier not in entries:
                    raise TaskFileError(
                        entry.lines[key], f"in {key}: {unknown('task', earlier, entries)}"
                    )
                graph[name][earlier] = key == "requires"
    if cycle := Graph.of(graph).cycle():
        message = f"these tasks wait for each other in a cycle: {' -> '.join(cycle[:20])}"
        raise TaskFileError(entries[cycle[0]].line, message)
    return {name: [Dependency(*each) for each in before.items()] for name, before in graph.items()}


def _each(given: str | list[str] | None) -> list[str]:
    return [each.strip() for each in ([given] if isinstance(given, str) else given or [])]
