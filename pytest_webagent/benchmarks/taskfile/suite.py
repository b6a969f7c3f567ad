"""A task file as pytest runs it: with fixtures, marks and a site that the tests name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_webagent.benchmarks.taskfile import TaskFile
from pytest_webagent.benchmarks.taskfile.nodes import TaskFileError
from pytest_webagent.benchmarks.taskfile.schema import TRUTH, Fields
from pytest_webagent.core.errors import unknown

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+(?:[eE][-+]?[0-9]+)?)?")
_REFUSED = {
    "usefixtures": "name the fixtures in the key fixtures",
    "parametrize": "write a task for each value, or name a fixture that has params",
    "webagent_benchmark": "it is for Python tests",
    "webagent_pair": "the plugin sets it",
}
_KEYWORDS = {
    "skip": ("reason",),
    "skipif": ("condition", "reason"),
    "xfail": ("condition", "reason", "run", "strict"),
}


@dataclass(frozen=True)
class Mark:
    """A pytest marker that a task file asks for, with its line."""

    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    line: int


@dataclass(frozen=True)
class TaskTest:
    """What a task file says of one task's test."""

    line: int
    fixtures: dict[str, int]
    """The fixtures to set up first, each with the line that names it."""
    marks: list[Mark]


class TaskSuite(TaskFile):
    """A task file whose relative URLs are left for pytest's site, and whose tasks are tests."""

    is_task_file = _has_site = True

    def __init__(self, path: str, name: str = "") -> None:
        """`name` is the benchmark's name if the file has none."""
        self.tests: dict[str, TaskTest] = {}
        super().__init__(path, name)

    def _add(self, name: str, own: Fields, file: Fields) -> None:
        super()._add(name, own, file)
        sources = own, file.get("defaults") or Fields(own.line)
        fixtures = {each.strip(): line for each, line in _entries("fixtures", sources)[::-1]}
        marks = [mark for each, line in _entries("marks", sources) for mark in _marks(each, line)]
        self.tests[name] = TaskTest(own.line, fixtures, marks)


def _entries(key: str, sources: tuple[Fields, Fields]) -> list[tuple[Any, int]]:
    """A task's values for a key, last first, then the defaults'. `null` removes the defaults'."""
    entries: list[tuple[Any, int]] = []
    for source in sources:
        if (given := source.get(key, [])) is None:
            break
        listed = given if isinstance(given, list) else [given]
        entries += [(each, source.lines[key]) for each in reversed(listed)]
    return entries


def _marks(entry: str | Fields, line: int) -> Iterator[Mark]:
    """The markers of one entry of `marks`: a name, or a mapping of names to their arguments."""
    if isinstance(entry, str):
        yield _mark(entry.strip(), None, line)
    else:
        yield from (_mark(name.strip(), given, entry.lines[name]) for name, given in entry.items())


def _mark(name: str, given: Any, line: int) -> Mark:
    """Build a marker from a mapping of keyword arguments, a list of arguments, or one argument."""
    if not re.fullmatch(r"[^\W_][\w.-]*", name):
        example = "Write a marker with arguments as in {django_db: {transaction: true}}"
        raise TaskFileError(line, f"in marks: {name!r} is no marker's name. {example}")
    if name in _REFUSED:
        raise TaskFileError(line, f"a task cannot have the marker {name}: {_REFUSED[name]}")
    if name in _KEYWORDS:
        return Mark(name, [], _outcome_keywords(name, given, line), line)
    if isinstance(given, dict):
        return Mark(name, [], _typed(given), line)
    listed = given if isinstance(given, list) else [] if given is None else [given]
    return Mark(name, listed if name.startswith("webagent_") else _typed(listed), {}, line)


def _outcome_keywords(name: str, given: Any, line: int) -> dict[str, Any]:
    """The arguments of skip, skipif or xfail. pytest would run a text condition as Python."""
    if isinstance(given, list):
        raise TaskFileError(line, f"{name} takes a mapping of {', '.join(_KEYWORDS[name])}")
    if isinstance(given, str):
        is_condition = name == "skipif" or given.strip().lower() in TRUTH
        given = {"condition" if is_condition else "reason": given}
    keywords = {"reason": f"marked {name} in its task file"}
    for key, value in (given or {}).items():
        if key not in _KEYWORDS[name]:
            raise TaskFileError(line, f"in {name}: {unknown('key', key, _KEYWORDS[name])}")
        keywords[key] = value if key == "reason" else _typed(value)
        if not isinstance(keywords[key], str if key == "reason" else bool):
            expected = "a text" if key == "reason" else "true or false"
            raise TaskFileError(line, f"in {name}: {key} must be {expected}")
    if name == "skipif" and "condition" not in keywords:
        raise TaskFileError(line, "skipif has no condition")
    return keywords


def _typed(value: Any) -> Any:
    """A marker's argument, with booleans and numbers in place of the texts that spell them."""
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if value is None:
        return None
    if number := _NUMBER.fullmatch(value):
        return float(value) if number[2] else int(value)
    return TRUTH.get(value.strip().lower(), value)
