"""How a second run differs from a first."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.text import without_ports
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.paired import Difference
from pytest_webagent.results.pairing import (
    EarlierEpisodes,
    Pair,
    changed_limits,
    reward_difference,
    success_difference,
)
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import NOT_FRESH, stale_replays
from pytest_webagent.results.wording import counted

# Where a run's files went, and how it was judged, say nothing about its episodes.
_INCIDENTAL = (
    *("out", "resume", "baseline", "baseline_update", "accept_regressions"),
    *("fail_under", "fail_under_reward", "gate_rule", "allow_drift"),
)


@dataclass(frozen=True)
class Divergence:
    """The first point at which two episodes of one task differ, with what each had there."""

    step: int | None
    """The number of the step, from 0, or None if a trace is missing."""
    what: str
    a: str = ""
    b: str = ""

    def __str__(self) -> str:
        if self.step is None:
            return self.what
        return f"they part at step {self.step}, in the {self.what}"


@dataclass(frozen=True)
class Flip:
    """An episode whose result differs between two runs, and where the two went apart."""

    pair: Pair
    parting: Divergence


@dataclass(frozen=True)
class BenchmarkComparison:
    """How one agent and model did on one benchmark in run B, against its counterpart in run A."""

    benchmark: str
    a: str
    b: str
    success: Difference
    reward: Difference | None
    regressed: Sequence[Flip]
    fixed: Sequence[Flip]


@dataclass(frozen=True)
class Comparison:
    """All that `webagent compare` reports about two runs."""

    a: StoredRun
    b: StoredRun
    contests: Sequence[BenchmarkComparison]
    settings: Mapping[str, tuple[str | None, str | None]]
    """Each setting that differs, with its value in A and in B."""
    only_in_a: Sequence[Record]
    only_in_b: Sequence[Record]
    warnings: Sequence[str]


def compare(a: StoredRun, b: StoredRun) -> Comparison:
    """Compare two runs on the episodes that count in both. An error counts as a miss."""
    earlier = EarlierEpisodes(a)
    groups: dict[tuple[str, str, str], list[Pair]] = defaultdict(list)
    for after in b:
        found = earlier.candidates(after)
        # An agent that A has no single match for is held against each that A has.
        for before in found if after.counts else ():
            if before.counts:
                key = after.benchmark or "tests", before.entrant, after.entrant
                groups[key].append(Pair(before, after))
    if not groups:
        raise InputError(f"{a.path} and {b.path} have no graded episode in common")
    contests = [
        BenchmarkComparison(
            *key,
            success=success,
            reward=reward_difference(pairs),
            regressed=[Flip(p, parting(a, b, p)) for p in pairs if p.direction < 0],
            fixed=[Flip(p, parting(a, b, p)) for p in pairs if p.direction > 0],
        )
        for key, pairs in sorted(groups.items())
        if (success := success_difference(pairs))
    ]
    paired = [pair for pairs in groups.values() for pair in pairs]
    in_a, in_b = {pair.before.id for pair in paired}, {pair.after.id for pair in paired}
    old, new = settings_of(a), settings_of(b)
    return Comparison(
        a,
        b,
        contests,
        settings={k: (old.get(k), new.get(k)) for k in old | new if old.get(k) != new.get(k)},
        only_in_a=[record for record in a if record.counts and record.id not in in_a],
        only_in_b=[record for record in b if record.counts and record.id not in in_b],
        warnings=[
            *warnings_about("A", a),
            *warnings_about("B", b),
            *(f"limits differ: {change}" for change in changed_limits(paired)),
        ],
    )


def parting(a: StoredRun, b: StoredRun, pair: Pair) -> Divergence:
    """Find the first goal, page, action, error or verdict in which a pair's traces differ."""
    try:
        old, new = a.trace(pair.before), b.trace(pair.after)
        if old is None or new is None:
            return Divergence(None, "no trace to compare")
        for (step, what, mine), (_, other, theirs) in zip(
            events_of(old, pair.before), events_of(new, pair.after), strict=False
        ):
            if what != other:  # One has ended, and the other goes on.
                return Divergence(step, "action", mine, theirs)
            if without_ports(mine) != without_ports(theirs):
                return Divergence(step, what, *_first_difference(mine, theirs))
    except (InputError, KeyError, TypeError):
        return Divergence(None, "a trace is unreadable")
    return Divergence(len(new["steps"]), "verdict", _verdict(pair.before), _verdict(pair.after))


def events_of(trace: Mapping[str, Any], record: Record) -> Iterator[tuple[int, str, str]]:
    """What an episode saw and did, in order.

    Thoughts are left out, as a live model's never repeat.
    """
    yield 0, "goal", trace["goal"]
    steps = trace["steps"]
    for number, step in enumerate(steps):
        yield number, "page", _page(step["observation"])
        yield number, "action", "; ".join(step["actions"]) or "(no action)"
        yield number, "action's error", step["error"] or "(none)"
    yield len(steps), "page", _page(trace["final"])
    yield len(steps), "ending", f"(ended: {record.ending})"


def _page(observation: Mapping[str, Any] | None) -> str:
    return f"{observation['url']}\n{observation['tree']}" if observation else "(no page)"


def _first_difference(a: str, b: str) -> tuple[str, str]:
    lines = zip_longest(a.split("\n"), b.split("\n"), fillvalue="(nothing)")
    old, new = next(((x, y) for x, y in lines if without_ports(x) != without_ports(y)), (a, b))
    same = next((i for i, (x, y) in enumerate(zip(old, new, strict=False)) if x != y), 0)
    if same > 100:  # Reports cut a line short, and the difference must survive that.
        return f"...{old[same - 40 :]}", f"...{new[same - 40 :]}"
    return old.strip(), new.strip()


def _verdict(record: Record) -> str:
    return f"{record.outcome}: {record.reason}" if record.reason else record.outcome


def settings_of(run: StoredRun) -> dict[str, str]:
    """A run's settings, agents, models, versions and commit, as texts to compare."""
    manifest, git = run.manifest, run.manifest.get("git") or {}
    given = {k: v for k, v in (manifest.get("settings") or {}).items() if k not in _INCIDENTAL}
    values = {
        **given,
        # Fixtures and markers can choose these too, so the records know best.
        "agent": sorted({record.agent for record in run}),
        "model": sorted({record.model for record in run if record.model}),
        **{f"{name} version": value for name, value in (manifest.get("versions") or {}).items()},
        "commit": git.get("commit") and git["commit"][:12] + " (dirty)" * bool(git.get("dirty")),
    }
    if any("," in str(spec) for spec in given.get("model", ())):
        values["model"] = [str(Spec.parse(spec)) for spec in given["model"]]  # Settings in order.
    return {name: _text(value) for name, value in values.items() if value not in (None, [])}


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)


def warnings_about(name: str, run: StoredRun) -> Iterator[str]:
    """What keeps a run's scores from being taken as they are. `name` is what to call the run."""
    if not run.complete:
        yield f"{name} was cut short"
    if errors := sum(record.outcome == "error" for record in run):
        yield f"{name} has {counted(errors, 'error')}, and an error counts as a miss"
    if drifted := sum(record.drifted for record in run):
        yield f"{name} has {counted(drifted, 'drifted replay')}"
    if stale := stale_replays(run):
        yield f"{name} has {stale}, so it is {NOT_FRESH}"
    for agent in sorted({record.agent for record in run if record.scripted}):
        yield f"{name}'s agent {agent} is scripted: its score is no model's"
