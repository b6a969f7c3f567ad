"""List the cases of a benchmark, each a task and a seed, that a run makes tests of."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from pytest_webagent.core.benchmark import Benchmark
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.selection import parse_seeds, select_names
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import Task
from pytest_webagent.runner.registry import find_benchmark
from pytest_webagent.settings import Settings

if TYPE_CHECKING:
    from pytest_webagent.benchmarks.taskfile.suite import TaskSuite

_SELECTORS = ("tasks", "split", "seeds")
_DEFAULTS = ("data", "start_url")
"""The run's settings that are defaults for a benchmark's settings of the same names."""


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    """One task of a benchmark with one seed. Each agent and model plays it as a test."""

    task: Task
    benchmark: str
    spec: Spec
    """The benchmark as the user named it, without the settings that select tasks."""
    source: Benchmark
    repeat: int = 1
    """Which occurrence of its task and seed the case is, since a list of seeds can hold one twice.
    """
    ordinal: int = 1
    """The case's place among its task's seeds. Dependencies hold among cases of one ordinal."""

    @property
    def name(self) -> str:
        return self.task.id.removeprefix(f"{self.benchmark}/")

    @property
    def label(self) -> str:
        """The case's part of a test's id, such as `click-test-seed0`."""
        seed = "" if self.task.seed is None else f"-seed{self.task.seed}"
        return f"{self.name}{seed}{f'.{self.repeat}' if self.repeat > 1 else ''}"

    def __repr__(self) -> str:
        return f"{self.benchmark}/{self.label}"


@dataclass(frozen=True)
class Selection:
    """A benchmark, and the cases that the settings chose from it."""

    benchmark: Benchmark
    spec: Spec
    cases: Sequence[Case]
    tasks: object
    """The patterns that chose among its tasks, or None."""


def select(spec: Spec, settings: Settings, roots: Sequence[Path]) -> Selection:
    """Load the benchmark that `spec` names, and choose its cases by tasks, split and seeds."""
    tasks, split, seeds = (spec.settings.get(key, getattr(settings, key)) for key in _SELECTORS)
    own = Spec(spec.name, {k: v for k, v in spec.settings.items() if k not in _SELECTORS})
    benchmark = find_benchmark(own, {key: getattr(settings, key) for key in _DEFAULTS}, roots)
    splits = benchmark.splits
    if split is not None and split.lower() not in splits:
        raise InputError(f"{benchmark.name}: {unknown('split', split, splits)}")
    names = splits[split.lower()] if split else next(iter(splits.values()))
    if tasks is not None:
        every = list(dict.fromkeys(name for listed in splits.values() for name in listed))
        chosen = select_names(every, tasks, benchmark.name)
        names = [name for name in names if name in chosen] if split else chosen
    if not names:
        raise InputError(f"{benchmark.name}: no task is selected in the split {split or 'all'!r}")
    if isinstance(seeds, str) and re.fullmatch(r"[a-z_]+", seeds.strip().lower()):
        seeds = seeds.strip().lower()
    elif seeds is not None:
        seeds = parse_seeds(seeds)
    named = Spec(
        own.name, {**own.settings, **({"split": split} if "split" in spec.settings else {})}
    )
    return Selection(benchmark, named, _cases(benchmark, named, names, seeds), tasks)


def with_cases_in(selection: Selection, ids: Sequence[str], *, only: bool = False) -> Selection:
    """Add the cases whose labels are in these parts of test ids, whatever the settings chose.

    With `only`, the other cases are dropped.
    """
    benchmark, cases = selection.benchmark, {case.label: case for case in selection.cases}
    names = {name for listed in benchmark.splits.values() for name in listed}
    for text in ids:
        if any(_is_in(case.label, text) and case.task.seed is not None for case in cases.values()):
            continue
        for name in sorted((name for name in names if _is_in(name, text)), key=len)[-1:]:
            found = re.search(r"-seed(\d{1,10})(?:\.(\d{1,3}))?(?:-|$)", text)
            seeds = parse_seeds([int(found[1])] * int(found[2] or 1)) if found else None
            for case in _cases(benchmark, selection.spec, [name], seeds)[-1:]:
                cases.setdefault(case.label, case)
    kept = [c for c in cases.values() if not only or any(_is_in(c.label, text) for text in ids)]
    return replace(selection, cases=kept or selection.cases)


def task_file_of(benchmark: Benchmark) -> "TaskSuite | None":
    """The benchmark if it is a task file. Its class is slow to import, so it is not asked."""
    return cast("TaskSuite", benchmark) if getattr(benchmark, "is_task_file", False) else None


def _is_in(label: str, text: str) -> bool:
    """Whether a label is among the parts of a test's id, where pytest may have escaped it."""
    return any(
        f"-{each}-" in f"-{text}-" for each in (label, label.encode("unicode_escape").decode())
    )


def _cases(
    benchmark: Benchmark, spec: Spec, names: Sequence[str], seeds: Sequence[int] | str | None
) -> list[Case]:
    repeats: Counter[tuple[str, int | None]] = Counter()
    ordinals: Counter[str] = Counter()
    cases = []
    for task in benchmark.tasks(names, seeds):
        repeats[task.id, task.seed] += 1
        ordinals[task.id] += 1
        repeat, ordinal = repeats[task.id, task.seed], ordinals[task.id]
        cases.append(Case(task, benchmark.name, spec, benchmark, repeat, ordinal))
    return cases
