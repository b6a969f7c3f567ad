"""How each agent did on each benchmark, added up one episode at a time."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_webagent.results import statistics
from pytest_webagent.results.record import Record

_SCORED = ("task", "outcome", "blocked", "reward", "partial_credit", "key_nodes")


class AgentTotals:
    """The totals of one agent and model on one benchmark. It keeps counts, not episodes."""

    def __init__(self, first: Record, number: int, run: int) -> None:
        self.first, self.number, self.run = first, number, run
        self.benchmark = first.benchmark or "tests"
        self.outcomes: Counter[str] = Counter()
        self.cost: float | None = 0.0
        self.judge_cost: float | None = 0.0
        self.live_calls = self.replayed_calls = 0
        self.replays: Counter[Record] = Counter()
        """A stand-in record for each kind of replay and outcome, with the number of episodes."""
        self._scores: Counter[tuple[Any, ...]] = Counter()
        self._limits: set[str] = set()

    def add(self, record: Record) -> None:
        """Add an episode's outcome, cost, calls and score to the totals."""
        self.outcomes[record.outcome] += 1
        self.cost = _plus(self.cost, record.cost)
        self.judge_cost = _plus(self.judge_cost, record.judge_cost)
        self.live_calls += record.live_calls
        self.replayed_calls += record.replayed_calls
        if record.replay:
            self.replays[replace(self.first, replay=record.replay, outcome=record.outcome)] += 1
        if record.limits:
            self._limits.add(json.dumps(record.limits, sort_keys=True))
        if record.counts:
            self._scores[tuple(getattr(record, name) for name in _SCORED)] += 1

    @property
    def rate(self) -> statistics.Rate | None:
        return statistics.success_rate(self._scored())

    @property
    def mean_reward(self) -> float | None:
        return statistics.mean_reward(self._scored())

    @property
    def completion_rate(self) -> float | None:
        return statistics.completion_rate(self._scored())

    @property
    def limits(self) -> list[dict[str, Any]]:
        """Each distinct set of limits that the episodes ran under."""
        return [json.loads(each) for each in sorted(self._limits)]

    def _scored(self) -> Iterator[Record]:
        """Yield a stand-in record for each counted score, for the statistics to read."""
        for values, count in self._scores.items():
            yield from [replace(self.first, **dict(zip(_SCORED, values, strict=True)))] * count


class TotalsByAgent:
    """The totals for each combination of run, benchmark, agent and model."""

    def __init__(self) -> None:
        self._all: dict[object, AgentTotals] = {}

    def add(self, record: Record, run: int = 0) -> AgentTotals:
        """Add an episode to the totals that it belongs to, and return those."""
        key = (run, record.benchmark, record.agent, record.model)
        if key not in self._all:
            self._all[key] = AgentTotals(record, len(self._all), run)
        self._all[key].add(record)
        return self._all[key]

    def __iter__(self) -> Iterator[AgentTotals]:
        return iter(self._all.values())


def dollars(cost: float | None) -> str:
    """Format a cost in dollars, or as "unknown" for None."""
    return "unknown" if cost is None else f"${cost:.4f}"


def _plus(total: float | None, cost: float | None) -> float | None:
    """Add two costs. The sum is unknown (None) if either is."""
    return None if total is None or cost is None else total + cost
