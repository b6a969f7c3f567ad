"""Choose tasks by name and seeds by number."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pytest_webagent.core.errors import InputError, unknown

MAX_SEED = 2**32 - 1
MAX_SEEDS = 100_000
_RANGE = re.compile(r"(\d{1,20})(?:\s*-\s*(\d{1,20}))?", re.ASCII)


def parse_seeds(seeds: str | int | Iterable[int]) -> list[int]:
    """Parse seeds such as `0-4,17` into a list. A seed that is given twice is run twice."""
    spans = []
    for part in _parts(seeds):
        if not (found := _RANGE.fullmatch(part)):
            raise InputError(f"seeds: {part!r} is not a number or a range such as 0-4")
        first, last = int(found[1]), int(found[2] or found[1])
        if first > last:
            raise InputError(f"seeds: the range {part} runs backwards")
        if last > MAX_SEED:
            raise InputError(f"seeds: {last} is above the largest seed, {MAX_SEED}")
        spans.append(range(first, last + 1))
    if not 0 < sum(map(len, spans)) <= MAX_SEEDS:
        raise InputError(f"seeds: give from 1 to {MAX_SEEDS:,} seeds, such as 0-4,17")
    return [seed for span in spans for seed in span]


def repeats_of(seeds: Sequence[int] | str | None, benchmark: str) -> Sequence[int | None]:
    """Return the seeds for a benchmark whose tasks ignore them, where each is one more run."""
    if isinstance(seeds, str):
        raise InputError(f"seeds: {benchmark} has no list {seeds!r}. Give numbers, like 0-4")
    return seeds or [None]


def select_names(names: Sequence[str], patterns: str | Iterable[str], benchmark: str) -> list[str]:
    """Return the task names that match any glob or number range. Each pattern must match."""
    chosen: set[str] = set()
    for pattern in _parts(patterns):
        bare = re.sub(rf"^{re.escape(benchmark.lower())}[./]", "", pattern.lower())
        span = _RANGE.fullmatch(bare)
        matches = [
            name
            for name in names
            if fnmatchcase(name.lower(), bare)
            or (span and name.isdecimal() and int(span[1]) <= int(name) <= int(span[2] or span[1]))
        ]
        if not matches:
            raise InputError(f"{benchmark}: {unknown('task', pattern, names)}")
        chosen.update(matches)
    if not chosen:
        raise InputError(f"{benchmark}: the list of tasks is empty")
    return [name for name in names if name in chosen]


def _parts(value: str | int | Iterable[object]) -> list[str]:
    """Split a comma-separated text, a number or a list into its non-empty parts."""
    if isinstance(value, range) and value.step == 1 and value:
        return [f"{value.start}-{value.stop - 1}"]
    items = (
        str(value).split(",")
        if not isinstance(value, Iterable) or isinstance(value, str)
        else value
    )
    return [part for item in items if (part := str(item).strip())]
