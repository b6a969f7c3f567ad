"""From a benchmark's name and a selection to the cases that become tests."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_webagent.core.benchmark import Benchmark
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.selection import parse_seeds, select_names
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import Task
from pytest_webagent.runner.registry import find_benchmark
from pytest_webagent.settings import Settings

_SELECTORS = ("tasks", "split", "seeds")
_DEFAULTS = ("data", "start_url")
"""The options that stand in for a benchmark's settings. Others may share a name by chance."""


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    task: Task
    benchmark: str
    spec: Spec
    """The benchmark as the user named it, without the settings that select tasks."""
    source: Benchmark
    repeat: int = 1
    """A list of seeds can hold one twice."""
    ordinal: int = 1
    """Its place among the seeds of its task. Dependencies hold among cases of one ordinal."""

    @property
    def name(self) -> str:
        return self.task.id.removeprefix(f"{self.benchmark}/")

    @property
    def label(self) -> str:
        """Its part of a test's id."""
        seed = "" if self.task.seed is None else f"-seed{self.task.seed}"
        return f"{self.name}{seed}{f'.{self.repeat}' if self.repeat > 1 else ''}"

    def __repr__(self) -> str:
        return f"{self.benchmark}/{self.label}"


@dataclass(frozen=True)
class Selection:
    benchmark: Benchmark
    cases: Sequence[Case]
    tasks: object
    """The patterns that chose among its tasks, or None."""


def select(spec: Spec, settings: Settings, roots: Sequence[Path]) -> Selection:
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

    repeats: Counter[tuple[str, int | None]] = Counter()
    ordinals: Counter[str] = Counter()
    named = Spec(
        own.name, {**own.settings, **({"split": split} if "split" in spec.settings else {})}
    )
    cases = []
    for task in benchmark.tasks(names, seeds):
        repeats[task.id, task.seed] += 1
        ordinals[task.id] += 1
        repeat, ordinal = repeats[task.id, task.seed], ordinals[task.id]
        cases.append(Case(task, benchmark.name, named, benchmark, repeat, ordinal))
    return Selection(benchmark, cases, tasks)
