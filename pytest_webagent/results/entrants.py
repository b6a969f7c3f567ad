"""Compare the agents and models of one run: each by itself, and all of them in pairs.

An entrant is an agent with its model.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from pytest_webagent.core.ending import Ending
from pytest_webagent.results import statistics
from pytest_webagent.results.paired import ALPHA, Difference
from pytest_webagent.results.pairing import Pair, reward_difference, success_difference
from pytest_webagent.results.record import Record, has_known_usage


@dataclass(frozen=True)
class OverSeeds:
    """pass@k and pass^k, averaged over the `tasks` that have at least k episodes."""

    k: int
    tasks: int
    pass_at_k: float
    pass_hat_k: float


@dataclass(frozen=True)
class Entrant:
    """How one agent and model did on one benchmark."""

    name: str
    scripted: bool
    rate: statistics.Rate
    mean_reward: float | None
    cost: float | None
    """The dollars for the episodes that count, without a judge's. None if that is not known."""
    over_seeds: Sequence[OverSeeds]
    """Empty if no task has several episodes."""
    flaky_tasks: Mapping[str, tuple[int, int]]

    @property
    def cost_per_success(self) -> float | None:
        """All of the cost, that of the failures too, for each pass. None if there is no figure."""
        return None if self.cost is None or not self.rate.passed else self.cost / self.rate.passed


@dataclass(frozen=True)
class CorrectedTest:
    """The paired test of one score, from `a` (before) to `b` (after), among many such tests."""

    difference: Difference
    p: float
    """Two-sided, for this pair alone."""
    p_corrected: float
    """After Holm's correction for all the pairs on the benchmark."""

    @property
    def significant(self) -> bool:
        return self.p_corrected <= ALPHA


@dataclass(frozen=True)
class EntrantPair:
    """Two entrants, on the episodes that count for both. `b` has the higher rate in the run."""

    a: str
    b: str
    success: CorrectedTest
    reward: CorrectedTest | None
    """The test of the mean reward, where the benchmark gives partial credit."""
    episodes: Sequence[Pair]
    """Each shared task and seed, with a's episode as `before` and b's as `after`."""

    @property
    def differing(self) -> list[Pair]:
        return [pair for pair in self.episodes if pair.direction]


@dataclass(frozen=True)
class BenchmarkEntrants:
    """A benchmark's entrants, the best first, and each two of them that share an episode."""

    benchmark: str
    entrants: Sequence[Entrant]
    pairs: Sequence[EntrantPair]


def compare_entrants(records: Iterable[Record]) -> list[BenchmarkEntrants]:
    """Compare the entrants of each benchmark, given the last attempt at each episode.

    As in a success rate, an error is a miss. The paired test takes a task's seeds as one unit.
    """
    played: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(records, key=lambda record: record.id):
        if record.counts:
            played[record.benchmark or "tests"][record.entrant].append(record)
    compared = []
    for benchmark, own in sorted(played.items()):
        entrants = sorted(
            map(_entrant, own.values()),
            key=lambda each: (-each.rate.value, -(each.mean_reward or 0), each.name),
        )
        pairs = _pairs({entrant.name: own[entrant.name] for entrant in entrants})
        compared.append(BenchmarkEntrants(benchmark, entrants, pairs))
    return compared


def _entrant(records: Sequence[Record]) -> Entrant:
    rate = statistics.success_rate(records)
    assert rate is not None
    return Entrant(
        records[0].entrant,
        records[0].scripted,
        rate,
        statistics.mean_reward(records),
        _cost(records),
        _over_seeds(list(statistics.outcomes_by_task(records).values())),
        statistics.flaky_tasks(records),
    )


def _cost(records: Sequence[Record]) -> float | None:
    """The episodes' cost, or None if a price or a call may be missing from it.

    A worker that dies takes its calls with it, and an agent of which no call was seen may have
    asked a model where we cannot listen.
    """
    if any(record.cost is None or record.ending == Ending.WORKER_CRASH for record in records):
        return None
    seen = any(map(has_known_usage, records))
    return math.fsum(record.cost or 0.0 for record in records) if seen else None


def _over_seeds(tasks: Sequence[Sequence[bool]]) -> list[OverSeeds]:
    most, rows = max(map(len, tasks)), []
    for k in range(1, most + 1) if most > 1 else ():
        if k <= 5 or k.bit_count() == 1 or k in (10, most):
            counts = [(sum(task), len(task), k) for task in tasks if len(task) >= k]
            at = fmean(statistics.pass_at_k(*each) for each in counts)
            hat = fmean(statistics.pass_hat_k(*each) for each in counts)
            rows.append(OverSeeds(k, len(counts), at, hat))
    return rows


def _pairs(ranked: Mapping[str, Sequence[Record]]) -> list[EntrantPair]:
    shared = {}
    for b, a in combinations(ranked, 2):
        by_case = {record.case: record for record in ranked[a]}
        if pairs := [Pair(by_case[r.case], r) for r in ranked[b] if r.case in by_case]:
            shared[a, b] = pairs
    success, reward = (
        _corrected({names: test(pairs, sensitivity=False) for names, pairs in shared.items()})
        for test in (success_difference, reward_difference)
    )
    return [EntrantPair(*key, success[key], reward.get(key), shared[key]) for key in shared]


def _corrected(
    tests: Mapping[tuple[str, str], Difference | None],
) -> dict[tuple[str, str], CorrectedTest]:
    done = {names: difference for names, difference in tests.items() if difference}
    alone = [min(1.0, 2 * min(each.p_worse, each.p_better)) for each in done.values()]
    corrected = map(CorrectedTest, done.values(), alone, statistics.holm(alone))
    return dict(zip(done, corrected, strict=True))
