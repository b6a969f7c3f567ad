"""The gate: from a run's records and a baseline to a verdict. It knows nothing of pytest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_webagent.core.errors import setting
from pytest_webagent.results import wording
from pytest_webagent.results.baseline import GRADED, Baseline
from pytest_webagent.results.paired import Difference
from pytest_webagent.results.pairing import (
    Pair,
    changed_conditions,
    changed_limits,
    reward_difference,
    success_difference,
)
from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Absence
from pytest_webagent.results.statistics import mean_reward, success_rate
from pytest_webagent.results.verdict import GateVerdict
from pytest_webagent.results.wording import counted, pytest_flag

Rule = Literal["auto", "exact", "paired"]
LOST = ("not played", "gone")
FEWEST_PAIRED_TASKS = 30
_ACCEPT = f"accept with {setting('baseline_update')}"


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """What the gate must know about a run besides its records."""

    complete: bool
    failures: Sequence[str] = ()
    """The failures that are no episode's: of ordinary tests, teardown or collection."""
    absence: Callable[[Record], Absence] = field(default=lambda _: "not selected")
    to_accept: str = f"accept with {setting('accept_regressions')}"
    """How the user accepts the loss of a pass, in the words of the command that they ran."""


def judge(
    records: Iterable[Record],
    baseline: Baseline | None,
    circumstances: RunFacts,
    *,
    rule: Rule = "auto",
    fail_under: float | None = None,
    fail_under_reward: float | None = None,
    allow_drift: bool = False,
) -> GateVerdict:
    """The gate's verdict on a run.

    The floors are in percent, and each agent and model must pass.
    """
    played = sorted(records, key=lambda record: record.id)
    verdict = GateVerdict(name_entrants=len(_by_entrant(played)) > 1)
    check_soundness(verdict, played, circumstances, allow_drift=allow_drift)
    if baseline is not None and played:
        matching = match(played, baseline, circumstances)
        list_changes(verdict, matching)
        _check_against(verdict, matching, rule)
    check_floors(verdict, played, fail_under, fail_under_reward)
    return verdict


@dataclass
class Matching:
    """A run's episodes sorted against a baseline: paired with a line, new, unclear or missing."""

    pairs: list[Pair] = field(default_factory=list)
    """Each episode with its line.

    Errors are left out, but not skips, which could hide a lost pass.
    """
    new: list[Record] = field(default_factory=list)
    unclear: dict[Record, list[Record]] = field(default_factory=dict)
    """The episodes for which the baseline has several candidate lines."""
    missing: dict[Record, Absence] = field(default_factory=dict)


def match(played: Sequence[Record], baseline: Baseline, circumstances: RunFacts) -> Matching:
    """Find each episode's baseline line, and the reason for each line that has no episode."""
    matching = Matching()
    held_against: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in played:
        found = baseline.earlier.candidates(record)
        if len(found) == 1:
            held_against[record.entrant][found[0].entrant] = record
        if record.outcome == "error":
            continue
        if len(found) == 1:
            matching.pairs.append(Pair(found[0], record))
        elif found:
            matching.unclear[record] = found
        elif record.outcome in GRADED:
            matching.new.append(record)

    ran = {(record.case, record.entrant) for record in played}
    claimed = {before.id for record in played for before in baseline.earlier.candidates(record)}
    cases = {record.case for record in played}
    for before in baseline.records:
        heirs = [seen[before.entrant] for seen in held_against.values() if before.entrant in seen]
        absent = [heir for heir in heirs if (before.case, heir.entrant) not in ran]
        if before.id in claimed or (before.case in cases and not absent):
            continue  # Played, or another entrant's line for a case that was.
        why = circumstances.absence(before) if circumstances.complete else "not reached"
        if why == "not played" and absent:
            matching.pairs += (Pair(before, _unplayed(heir, before)) for heir in absent)
        else:
            matching.missing[before] = why
    return matching


def check_soundness(
    verdict: GateVerdict,
    played: Sequence[Record],
    circumstances: RunFacts,
    *,
    allow_drift: bool,
) -> None:
    """Add the faults that fail the gate whatever the score, such as errors or a run cut short."""
    errors = [record for record in played if record.outcome == "error"]
    drifted = [record for record in played if record.drifted]
    verdict.list_episodes("errors", [(record, str(record.ending)) for record in errors])
    verdict.list_episodes("drifted", [(record, "") for record in drifted])
    verdict.lists["other failures"] = sorted(set(circumstances.failures))
    if not circumstances.complete:
        verdict.faults.append("the run was cut short")
    if errors:
        verdict.faults.append(f"{counted(len(errors), 'episode')} ended in an error")
    if failures := verdict.lists["other failures"]:
        verdict.faults.append(f"{counted(len(failures), 'failure')} that no episode accounts for")
    if drifted and not allow_drift:
        hint = f"record again, or pass {setting('allow_drift')}"
        verdict.faults.append(f"{counted(len(drifted), 'replay')} drifted ({hint})")
    if not any(record.counts and not record.blocked for record in played):
        verdict.faults.append("no episode was graded" if played else "no episode ran")


def check_floors(
    verdict: GateVerdict, played: Sequence[Record], success: float | None, reward: float | None
) -> None:
    """Hold each agent and model to the least success rate and mean reward, given in percent."""
    if success is None and reward is None:
        return
    for entrant, records in _by_entrant(played).items():
        rate, mean, whose = success_rate(records), mean_reward(records), verdict.whose(entrant)
        if rate is None:
            verdict.faults += [f"{whose}no episode was graded"] if whose else []
            continue
        figure = f"{whose}success {rate.value:.1%} ({rate.passed} of {rate.total})"
        _check_floor(verdict, figure, rate.value, success)
        if mean is not None:
            _check_floor(verdict, f"{whose}mean reward {mean:.1%}", mean, reward)
        elif reward is not None:
            hint = f"use {setting('fail_under')}"
            verdict.faults.append(f"{whose}no benchmark gave partial credit to gate on ({hint})")


def _check_floor(verdict: GateVerdict, figure: str, share: float, percent: float | None) -> None:
    if percent is None:
        verdict.figures.append(figure)
    elif round(share * 100, 9) >= percent:
        verdict.grounds.append(f"{figure} is at least {percent:g}%")
    else:
        verdict.faults.append(f"{figure} is below {percent:g}%")


def list_changes(verdict: GateVerdict, matching: Matching) -> None:
    """List the regressed, fixed, new and missing episodes in the verdict."""
    pairs = matching.pairs
    verdict.name_entrants |= len(_by_entrant(matching.missing)) > 1
    verdict.list_episodes("regressed", [(p.after, str(p)) for p in pairs if p.direction < 0])
    verdict.list_episodes("fixed", [(p.after, str(p)) for p in pairs if p.direction > 0])
    verdict.list_episodes("new", [(record, record.outcome) for record in matching.new])
    missing = sorted(matching.missing.items(), key=lambda item: item[1] not in LOST)
    verdict.list_episodes("missing", [(r, f"had {r.outcome}, {why}") for r, why in missing])


def differences(pairs: Sequence[Pair]) -> Iterator[str]:
    """A sentence for the limits, and one for the conditions, that differ from the baseline's."""
    for kind, changed in (("limits", changed_limits), ("conditions", changed_conditions)):
        if changes := ", ".join(changed(pairs)):
            yield f"{kind} differ from the baseline's: {changes}"


def scripted_fault(pair: Pair, verb: str) -> str:
    """The sentence that refuses a scripted agent in the place of a baseline's own agent."""
    return (
        f"the scripted agent {pair.after.agent} cannot {verb} the baseline of {pair.before.entrant}"
        f" (name that with {pytest_flag('agent')} and {pytest_flag('model')})"
    )


def _check_against(verdict: GateVerdict, matching: Matching, rule: Rule) -> None:
    """Add what the comparison with the baseline finds, by the exact or the paired rule."""
    pairs, unpaired, accept = matching.pairs, set(matching.new), _ACCEPT
    entrants = sorted({(pair.after.entrant, pair.before.entrant) for pair in pairs})
    verdict.figures += (f"{a} is held against the baseline of {b}" for a, b in entrants if a != b)
    if scripted := [pair for pair in pairs if pair.after.scripted and not pair.before.scripted]:
        verdict.faults.append(scripted_fault(scripted[0], "pass"))
    for record, found in list(matching.unclear.items())[:1]:
        names = " and ".join(sorted(each.entrant for each in found))
        verdict.faults.append(f"the baseline holds {names}, but not {record.entrant} ({accept})")
    if matching.new and not pairs:
        verdict.faults.append(f"no episode of this run is in the baseline ({accept})")
    verdict.faults += (f"{difference} ({accept})" for difference in differences(pairs))
    missing = matching.missing.items()
    if lost := sum(r.outcome == "passed" and why in LOST for r, why in missing):
        verdict.faults.append(f"{counted(lost, 'episode')} that had passed went missing ({accept})")

    for entrant, records in _by_entrant([*(pair.after for pair in pairs), *matching.new]).items():
        own, whose = [p for p in pairs if p.after.entrant == entrant], verdict.whose(entrant)
        tested = [own] if own and rule == "paired" else []
        if rule == "auto":
            tested = list(_large_live_benchmarks(own))
        for group in tested:
            several = rule == "auto" and len(group) < len(own)
            _test(verdict, group, f"{whose}{group[0].after.benchmark}: " if several else whose)
            # Among live episodes, one that was wholly replayed has no luck to blame.
            regressed = [pair.after for pair in group if pair.direction < 0]
            certain = sum(bool(r.replayed_calls) and not r.live_calls for r in regressed)
            if certain and rule == "auto":
                verdict.faults.append(f"{whose}{counted(certain, 'replayed episode')} regressed")
        if tested and rule == "paired":
            continue
        paired = {group[0].after.benchmark for group in tested}
        exact = [pair for pair in own if pair.after.benchmark not in paired]
        new = [r for r in records if r in unpaired and r.benchmark not in paired]
        if exact or new:
            _check_exactly(verdict, exact, new, whose)


def _large_live_benchmarks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """The pairs of each benchmark on which `auto` is the paired rule."""
    groups = defaultdict(list)
    for pair in pairs:
        if pair.after.benchmark:
            groups[pair.after.benchmark].append(pair)
    for _, group in sorted(groups.items()):
        if (
            len({pair.after.task for pair in group}) >= FEWEST_PAIRED_TASKS
            and any(pair.after.live_calls for pair in group)
            and not any(pair.after.task_file for pair in group)
            and _could_fail(_measures(group))
        ):
            yield group


def _check_exactly(
    verdict: GateVerdict, pairs: Sequence[Pair], new: Sequence[Record], whose: str
) -> None:
    """Apply the exact rule: any regression fails the gate, as does a new episode that failed."""
    if reward := reward_difference(pairs):
        verdict.figures.append(f"{whose}mean reward {reward.before:.1%} -> {reward.after:.1%}")
    if regressed := sum(pair.direction < 0 for pair in pairs):
        verdict.faults.append(f"{whose}{counted(regressed, 'episode')} regressed")
    if failed := sum(record.outcome == "failed" for record in new):
        verdict.faults.append(f"{whose}{counted(failed, 'new episode')} failed ({_ACCEPT})")
    verdict.grounds.append(f"{whose}no regression in {counted(len(pairs), 'episode')}")


def _measures(pairs: Sequence[Pair]) -> dict[str, Difference]:
    measures = {"success": success_difference(pairs), "mean reward": reward_difference(pairs)}
    return {name: difference for name, difference in measures.items() if difference is not None}


def _could_fail(measures: dict[str, Difference]) -> bool:
    return any(difference.smallest_drop is not None for difference in measures.values())


def _test(verdict: GateVerdict, pairs: Sequence[Pair], whose: str) -> None:
    """Apply the paired rule: a drop fails the gate if chance does not explain it."""
    measures = _measures(pairs)
    if not _could_fail(measures):
        hint = f"add tasks, or pass {setting('gate_rule', 'exact')}"
        verdict.faults.append(f"{whose}no drop at all could have failed the paired test ({hint})")
    for name, difference in measures.items():
        verdict.figures.append(f"{whose}{name} {wording.change(difference)}")
        verdict.figures.append(f"{whose}{wording.sensitivity(difference)}")
        moved = f"{whose}{name} {wording.points(difference.value)} points"
        test = f"paired test, p = {difference.p_worse:.2g}"
        if difference.worse:
            verdict.faults.append(f"{moved}, more than chance explains ({test})")
        elif difference.smallest_drop is not None:
            verdict.grounds.append(f"{moved}, no drop beyond chance ({test})")


def _unplayed(like: Record, before: Record) -> Record:
    return Record(
        case=before.case,
        task=before.task,
        benchmark=before.benchmark,
        agent=like.agent,
        model=like.model,
        scripted=like.scripted,
        outcome="skipped",
    )


def _by_entrant(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.entrant].append(record)
    return dict(sorted(groups.items()))
