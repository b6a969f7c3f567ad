"""Success rates and their intervals, figures over seeds, and the correction for many tests."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_webagent.results.record import Record

Z_95 = 1.959964


@dataclass(frozen=True)
class Rate:
    """A success rate, with its 95% interval from `low` to `high`."""

    passed: int
    total: int
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.passed / self.total

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.value:.1%} ({self.passed} of {self.total}, {interval})"


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% Wilson interval of a share that was seen in a sample of this size."""
    spread = Z_95**2 / size
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, min(centre - half, share)), min(1.0, max(centre + half, share))


def success_rate(records: Iterable[Record]) -> Rate | None:
    """The share of episodes that passed, or None if no episode counts.

    An error is a miss, and so is an episode that was skipped for a failed requirement. Other
    skipped episodes and ungraded ones do not count.
    """
    tasks = list(outcomes_by_task(records).values())
    passed, total = sum(map(sum, tasks)), sum(map(len, tasks))
    if not total:
        return None
    return Rate(passed, total, *wilson(passed / total, _effective_size(tasks, passed / total)))


def _effective_size(tasks: list[list[bool]], share: float) -> float:
    """How many independent episodes a run is worth, given that seeds of one task tend to agree."""
    total = sum(map(len, tasks))
    if len(tasks) == 1:
        return total
    if share in (0, 1):
        return len(tasks)
    scatter = sum((sum(task) - share * len(task)) ** 2 for task in tasks) / total**2
    variance = scatter * len(tasks) / (len(tasks) - 1)
    return min(max(share * (1 - share) / variance, len(tasks)), total) if variance else total


def mean_reward(records: Iterable[Record]) -> float | None:
    """The mean reward over the benchmarks that gave partial credit, if any.

    An error counts as 0.
    """
    counted = [record for record in records if record.counts]
    benchmarks = with_partial_credit(counted)
    rewards = [record.credit for record in counted if record.benchmark in benchmarks]
    return math.fsum(rewards) / len(rewards) if rewards else None


def with_partial_credit(records: Iterable[Record]) -> set[str | None]:
    """The benchmarks whose published score is a mean reward. An error has no verdict to say so."""
    return {record.benchmark for record in records if record.partial_credit}


def completion_rate(records: Iterable[Record]) -> float | None:
    """The share reached of all key nodes, so a long task weighs more than in the mean reward."""
    tasks = [(r.credit, r.key_nodes) for r in records if r.counts and r.key_nodes]
    reached = math.fsum(share * nodes for share, nodes in tasks)
    return reached / sum(nodes for _, nodes in tasks) if tasks else None


def pass_at_k(passed: int, total: int, k: int) -> float:
    """The chance that at least one of k episodes, drawn from a task's `total`, passes."""
    return 1 - math.comb(total - passed, k) / math.comb(total, k)


def pass_hat_k(passed: int, total: int, k: int) -> float:
    """The chance that all of k episodes, drawn from a task's `total`, pass."""
    return math.comb(passed, k) / math.comb(total, k)


def flaky_tasks(records: Iterable[Record]) -> dict[str, tuple[int, int]]:
    """Each task that both passed and failed, with its passes and episodes. Errors aside."""
    tasks = outcomes_by_task(r for r in records if r.outcome in ("passed", "failed"))
    return {task: (sum(o), len(o)) for task, o in tasks.items() if any(o) and not all(o)}


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, raised by Holm's method so that a limit holds for all the tests together."""
    corrected, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected


def outcomes_by_task(records: Iterable[Record]) -> dict[str, list[bool]]:
    """For each task, whether each of its episodes that count has passed."""
    by_task: dict[str, list[bool]] = defaultdict(list)
    for record in records:
        if record.counts:
            by_task[record.task].append(record.outcome == "passed")
    return dict(by_task)
