"""The paired test: is one set of episodes worse than another on the same tasks?

The unit is the task, because its seeds tend to pass or fail together. If nothing has changed, a
task's net change is as likely to be a gain as a loss, so the test flips the signs of the changes.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from pytest_webagent.results.statistics import Z_95

ALPHA = 0.05
_MOST_EXACT_WORK = 500_000


@dataclass(frozen=True)
class Difference:
    """The paired test's result. Scores, and the interval of their difference, are shares of 1."""

    tasks: int
    episodes: int
    before: float
    after: float
    low: float
    high: float
    p_worse: float
    """The chance of so large a drop if nothing had changed."""
    p_better: float
    smallest_drop: float | None
    """The least drop that would have counted as worse, or None if no drop could have."""

    @property
    def value(self) -> float:
        return self.after - self.before

    @property
    def worse(self) -> bool:
        return self.p_worse <= ALPHA

    @property
    def better(self) -> bool:
        return self.p_better <= ALPHA


def paired_difference(
    scores: Iterable[tuple[str, float, float]], *, sensitivity: bool = True
) -> Difference | None:
    """Run the paired test on each episode's task and its two scores, if there are any.

    Without `sensitivity`, the smallest drop is left as None, which saves most of the work.
    """
    by_task = defaultdict(list)
    for task, before, after in scores:
        by_task[task].append((before, after))
    if not by_task:
        return None
    tasks = list(by_task.values())
    sizes = [len(task) for task in tasks]
    had = [math.fsum(before for before, _ in task) for task in tasks]
    has = [math.fsum(after for _, after in task) for task in tasks]
    changes = [new - old for old, new in zip(had, has, strict=True)]
    # The test counts in whole numbers: episodes, or hundredths where there is partial credit.
    unit = 1 if all(total.is_integer() for total in (*had, *has)) else 100
    steps = [round(change * unit) for change in changes]
    episodes, p_worse = sum(sizes), p_of_drop(steps)
    smallest = (
        _smallest_drop(steps, [round(total * unit) for total in had]) if sensitivity else None
    )
    if sensitivity and p_worse <= ALPHA:
        smallest = min(smallest or -sum(steps), -sum(steps))
    return Difference(
        len(tasks),
        episodes,
        math.fsum(had) / episodes,
        math.fsum(has) / episodes,
        *_interval(changes, sizes),
        p_worse=p_worse,
        p_better=p_of_drop([-step for step in steps]),
        smallest_drop=smallest and smallest / unit / episodes,
    )


def p_of_drop(changes: Sequence[int]) -> float:
    """The test's p-value: the share of all ways to sign the tasks' `changes` that gain no more."""
    sizes = [abs(change) for change in changes if change]
    gained = sum(change for change in changes if change > 0)
    if len(sizes) * gained > _MOST_EXACT_WORK:  # So many changes that their sum is all but normal.
        return NormalDist(0, math.hypot(*sizes)).cdf(sum(changes) + 1)
    chances = [1.0] + [0.0] * gained  # Of each total gain.
    for size in sizes:
        shifted = [0.0] * min(size, gained + 1) + chances
        chances = [(lost + won) / 2 for lost, won in zip(chances, shifted, strict=False)]
    return min(math.fsum(chances), 1.0)


def _interval(changes: Sequence[float], sizes: Sequence[int]) -> tuple[float, float]:
    """The 95% interval of the change in score, clustered by task.

    As in Agresti and Min's interval, two made-up tasks keep it from closing when little has
    changed: half a task won, half a task lost and one unchanged.
    """
    usual, value = sum(sizes) / len(sizes), math.fsum(changes) / sum(sizes)
    rows = [(1.0, change, float(size)) for change, size in zip(changes, sizes, strict=True)]
    rows += [(0.5, usual, usual), (0.5, -usual, usual), (1.0, 0.0, usual)]
    total = sum(sizes) + 2 * usual
    centre = math.fsum(changes) / total
    scatter = math.fsum(weight * (change - centre * size) ** 2 for weight, change, size in rows)
    half = Z_95 * math.sqrt(scatter) / total
    return max(-1.0, min(centre - half, value)), min(1.0, max(centre + half, value))


def _smallest_drop(changes: Sequence[int], had: Sequence[int]) -> int | None:
    """The least net loss that would fail the test, on top of the changes that went both ways."""
    gains, losses = [c for c in changes if c > 0], [-c for c in changes if c < 0]
    noise = min(gains, losses, key=sum)
    spare = sorted(filter(None, had))[len(noise) :]  # Less the tasks that the noise takes.

    def seen(drop: int) -> bool:
        lost = []
        for index, most in enumerate(spare):  # Spread evenly, as that is the easiest to see.
            lost.append(min(most, drop // (len(spare) - index)))
            drop -= lost[-1]
        return p_of_drop([*noise, *(-size for size in (*noise, *lost))]) <= ALPHA

    drop = bisect_left(range(sum(spare) + 1), True, key=seen)
    return drop if drop <= sum(spare) else None
