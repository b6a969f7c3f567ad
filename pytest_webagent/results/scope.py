"""What a run collected, which tells an episode that is gone from one that was left out."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any, Literal, Self

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.selection import select_names
from pytest_webagent.results.record import Record

Absence = Literal["not selected", "not reached", "not played", "gone"]
"""Why a baseline's episode has no record: it was left out on purpose, the run was cut short, its
test ran or was skipped without playing it, or it is not where the run looked for it."""
_EPISODE_NUMBER = re.compile(r"#\d+$")
_SEED = re.compile(r"-seed\d+(?:\.\d+)?(?=[-\]]|$)")


@dataclass(frozen=True)
class TaskChoice:
    """The tasks that one benchmark offered to its generated tests, or to one marked test."""

    available: Sequence[str]
    """The ids of the tasks that some choice of options could select."""
    patterns: str | None = None
    """The value of `--webagent-tasks`, if it chose among them."""
    seeds: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each task that a marked test collected, the seed part of each of its test ids."""
    fixed_seeds: bool = False
    """Whether the marker names the seeds, so that no option could select others."""

    def has_lost(self, before: Record) -> bool:
        """Whether an episode that was not collected is gone, and not just left out by an option."""
        if before.task in self.seeds:
            found = _SEED.search(before.case)
            return self.fixed_seeds or (found[0] if found else "") in self.seeds[before.task]
        if before.task in self.available:
            return False
        benchmark = before.benchmark or ""
        name = before.task.removeprefix(f"{benchmark}/")
        patterns = (self.patterns or "*").split(",")
        return any(_selects(pattern, name, benchmark) for pattern in patterns)


@dataclass(frozen=True)
class Scope:
    """What a run's collection covered. By default it covers nothing.

    Paths and test ids start from pytest's root directory. A shard stores its scope as JSON, for
    `webagent merge`.
    """

    searched: Sequence[str] = ()
    """The folders, files, classes and test functions that were collected whole."""
    testpaths: Sequence[str] = ()
    """The patterns of the ini option, if the run used it. A match may have been deleted."""
    ignored: Sequence[str] = ()
    """The paths that collection passed over."""
    ignored_globs: Sequence[str] = ()
    skipped: Sequence[str] = ()
    """The modules and folders that skipped themselves as they were collected."""
    broken: Sequence[str] = ()
    """The modules and folders that could not be collected."""
    deselected: Sequence[str] = ()
    """The cases of the tests that were collected and then left out."""
    choices: Mapping[str, TaskChoice] = field(default_factory=dict)
    """The task choices, by a benchmark's name or by a marked test's id less its parameters."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        if "folders" in stored:  # As release 0.1.0 wrote it.
            whole = () if stored["tasks"] is None else stored["benchmarks"]
            choices = {name: TaskChoice(stored["tasks"]) for name in whole}
            return cls(searched=stored["folders"], choices=choices)
        choices = {key: TaskChoice(**each) for key, each in stored["choices"].items()}
        return cls(**{**stored, "choices": choices})

    def absences(
        self, records: Collection[Record], tests: Iterable[str]
    ) -> Callable[[Record], Absence]:
        """A function that says why a baseline's episode has no record in a completed run.

        `tests` has the node ids of the tests that ran or were skipped.
        """
        ran, deselected = set(tests), set(self.deselected)
        # A test with a copy for each entrant has another node id than its case.
        copies = {(record.case, record.entrant) for record in records}
        parametrized = {test.partition("[")[0] for test in ran if test.endswith("]")}

        def absence(before: Record) -> Absence:
            case = _EPISODE_NUMBER.sub("", before.case)
            if case in ran or (case, before.entrant) in copies:
                return "not played"
            if case in deselected:
                return "not selected"
            choice = None if "::" in case else self.choices.get(before.benchmark or "")
            if choice:
                return "gone" if choice.has_lost(before) else "not selected"
            place = case if "::" in case else before.file
            if place is None or not self._covers(place):
                return "not selected"
            if _is_under(place, self.broken):
                return "not reached"
            if _is_under(place, self.skipped):
                return "not played"
            function = case.partition("[")[0]
            if before.benchmark and (choice := self.choices.get(function)):
                return "gone" if choice.has_lost(before) else "not selected"
            # The shards of release 0.1.0 do not say what a marked test chose from.
            return "not selected" if before.benchmark and function in parametrized else "gone"

        return absence

    def _covers(self, test: str) -> bool:
        """Whether collection would have come to this test."""
        file = PurePosixPath(test.partition("::")[0])
        # As in pytest, a path that is named is collected even if a folder above it is ignored.
        for path in (file, *file.parents):
            name = path.as_posix()
            if name in self.searched or any(_matches(path, each) for each in self.testpaths):
                return True
            if name in self.ignored or any(fnmatch(name, each) for each in self.ignored_globs):
                break
        return _is_under(test, [each for each in self.searched if "::" in each])


def _is_under(test: str, collectors: Iterable[str]) -> bool:
    return any(
        each in (".", test) or test.startswith((f"{each}/", f"{each}::", f"{each}["))
        for each in collectors
    )


def _matches(path: PurePosixPath, pattern: str) -> bool:
    """Whether a recursive `glob` for `pattern` would find `path`, which need not exist."""

    def match(parts: Sequence[str], wanted: Sequence[str]) -> bool:
        if not wanted:
            return not parts
        if wanted[0] == "**":
            return any(match(parts[n:], wanted[1:]) for n in range(len(parts) + 1))
        return bool(parts) and fnmatch(parts[0], wanted[0]) and match(parts[1:], wanted[1:])

    return match(path.parts, PurePosixPath(pattern).parts)


def _selects(pattern: str, name: str, benchmark: str) -> bool:
    try:
        return bool(select_names([name], pattern, benchmark))
    except InputError:
        return False
