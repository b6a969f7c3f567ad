"""Pair each episode with the earlier one that it is compared to, for the gate and `compare`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pytest_webagent.results.paired import Difference, paired_difference
from pytest_webagent.results.record import Record
from pytest_webagent.results.statistics import with_partial_credit
from pytest_webagent.results.wording import counted

REWARD_DIGITS = 4


@dataclass(frozen=True)
class Pair:
    """An episode, and the earlier one of the same task and seed that it is held against."""

    before: Record
    after: Record

    @property
    def direction(self) -> int:
        """-1 if the later episode did worse than the earlier, 1 if better, and otherwise 0."""
        old, new = (
            (record.outcome == "passed", _credit(record) if self.before.partial_credit else 0)
            for record in (self.before, self.after)
        )
        return (new > old) - (new < old)

    @property
    def conditions(self) -> Mapping[str, Any]:
        """The later episode's conditions.

        A replay takes its judge and its memory's notes from the cassette. If it names neither, it
        is taken to have those of the earlier episode.
        """
        old, new = self.before.conditions, self.after.conditions
        if self.after.live_calls or not self.after.replayed_calls:
            return new
        kept = {name: old[name] for name in ("judge", "memory") if old.get(name)}
        return {**new, **{name: value for name, value in kept.items() if not new.get(name)}}

    def __str__(self) -> str:
        before, after = self.before, self.after
        if before.outcome == after.outcome:
            return f"reward {_credit(before):g} -> {_credit(after):g}"
        return f"{before.outcome} -> {after.outcome}" + (f", {after.ending}" * bool(after.ending))


class EarlierEpisodes:
    """The episodes that later ones are held against: a baseline's, or the first of two runs'."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._by_case: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            self._by_case[record.case].append(record)

    def candidates(self, record: Record) -> list[Record]:
        """The earlier episodes of a record's task and seed with the closest agent and model."""
        found = self._by_case.get(record.case, [])
        for name in ("scripted", "agent", "model"):
            found = [r for r in found if getattr(r, name) == getattr(record, name)] or found
        return found

    def counterpart(self, record: Record) -> Record | None:
        """The one earlier episode to compare a record to, or None if there are none or several."""
        found = self.candidates(record)
        return found[0] if len(found) == 1 else None


def success_difference(pairs: Iterable[Pair], *, sensitivity: bool = True) -> Difference | None:
    return paired_difference(
        ((p.after.task, p.before.outcome == "passed", p.after.outcome == "passed") for p in pairs),
        sensitivity=sensitivity,
    )


def reward_difference(pairs: Sequence[Pair], *, sensitivity: bool = True) -> Difference | None:
    """The paired test of the mean reward, over the benchmarks that gave partial credit, if any."""
    benchmarks = with_partial_credit(r for pair in pairs for r in (pair.before, pair.after))
    scores = (
        (pair.after.task, _credit(pair.before), _credit(pair.after))
        for pair in pairs
        if pair.after.benchmark in benchmarks
    )
    return paired_difference(scores, sensitivity=sensitivity)


def changed_limits(pairs: Iterable[Pair]) -> Iterator[str]:
    """A phrase for each limit that differs within a pair, with the number of such pairs."""
    return _tallied(change for pair in pairs for change in _changed_limits(pair))


def changed_conditions(pairs: Iterable[Pair]) -> Iterator[str]:
    """A phrase for each condition that differs within a pair, with the number of such pairs."""
    return _tallied(
        change
        for pair in pairs
        if not pair.after.blocked
        for change in _changes(pair.before.conditions, pair.conditions).values()
    )


def _changed_limits(pair: Pair) -> Iterable[str]:
    old, new = pair.before.limits, pair.after.limits
    changes = _changes(old, new)
    if "max_steps" in changes and "timeout" in changes:
        with suppress(TypeError):  # A baseline's limits may have been edited.
            if old["timeout"] * new["max_steps"] == new["timeout"] * old["max_steps"]:
                del changes["timeout"]  # The default, which follows the step limit.
    if "actions" in changes and len({_members(each["actions"]) for each in (old, new)}) == 1:
        del changes["actions"]
    return changes.values()


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """The limits or conditions that differ, by name. One that a side did not record is left out."""
    return {
        name: f"{name} {_shown(value)} -> {_shown(new[name])}"
        for name, value in old.items()
        if new.get(name, value) != value
    }


def _members(actions: object) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", str(actions)))


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "not set" if value is None else str(value)


def _tallied(changes: Iterable[str]) -> Iterator[str]:
    for change, count in sorted(Counter(changes).items()):
        yield f"{change} in {counted(count, 'episode')}"


def _credit(record: Record) -> float:
    return round(record.credit, REWARD_DIGITS)
