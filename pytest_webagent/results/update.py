"""Merge a run into a baseline."""

from collections.abc import Collection, Iterable
from pathlib import Path

from pytest_webagent.core.errors import InputError
from pytest_webagent.results import gate
from pytest_webagent.results.baseline import GRADED, Baseline
from pytest_webagent.results.record import Record
from pytest_webagent.results.verdict import GateVerdict
from pytest_webagent.results.wording import counted


def update_baseline(
    path: Path,
    records: Iterable[Record],
    circumstances: gate.Circumstances,
    *,
    fail_under: float | None = None,
    fail_under_reward: float | None = None,
    allow_drift: bool = False,
    tolerated: Collection[str] = (),
) -> GateVerdict:
    """Each graded episode takes the place of the one that it would be held against.

    A run that is not sound fails the gate and removes nothing, but what it graded is written.
    `tolerated` has the ids of failed episodes whose test passed.
    """
    played = sorted(records, key=lambda record: record.id)
    verdict = GateVerdict(name_entrants=len({record.entrant for record in played}) > 1)
    gate.check_soundness(verdict, played, circumstances, allow_drift=allow_drift)
    sound = verdict.passed
    gate.check_floors(verdict, played, fail_under, fail_under_reward)
    graded = {r.id: r for r in played if r.outcome in GRADED and (allow_drift or not r.drifted)}
    try:
        old = Baseline.read(path, missing_ok=True)  # As late as can be: another run may write too.
        matching = gate.match(played, old, circumstances)
        gate.list_changes(verdict, matching)
        removed = _superseded(verdict, matching, played, graded)
        if sound:
            removed |= {r.id for r, why in matching.missing.items() if why in gate.LOST}
            removed |= {p.before.id for p in matching.pairs if _is_own_skip(p.before, p.after)}
        kept = {r.id: r for r in old.records if r.id not in removed and r.id not in graded}
        if graded:
            excused = (old.tolerated & kept.keys()) | (graded.keys() & set(tolerated))
            Baseline([*kept.values(), *graded.values()], frozenset(excused)).write(path)
    except InputError as error:
        verdict.faults.append(str(error))
        graded = {}
    if not graded:
        verdict.figures.append(f"the baseline {path} was left as it is")
        return verdict
    counts = f"{counted(len(graded), 'episode')} written, {len(kept)} kept, {len(removed)} removed"
    (verdict.grounds if verdict.passed else verdict.figures).append(
        f"the baseline {path} is updated ({counts})"
    )
    return verdict


def _superseded(
    verdict: GateVerdict, matching: gate.Matching, played: list[Record], graded: Collection[str]
) -> set[str]:
    """The lines of an agent or model that has given way to another, and did not run beside it."""
    entrants = {(record.case, record.entrant) for record in played}
    pairs = [
        pair
        for pair in matching.pairs
        if pair.after.id in graded and (pair.before.case, pair.before.entrant) not in entrants
    ]
    for pair in pairs:
        if pair.after.scripted and not pair.before.scripted:
            raise InputError(
                f"the scripted agent {pair.after.agent} cannot replace the baseline of "
                f"{pair.before.entrant} (name that with --webagent-agent and --webagent-model)"
            )
    changes = sorted({(pair.after.entrant, pair.before.entrant) for pair in pairs})
    verdict.figures += (f"{new} takes the place of {old}" for new, old in changes)
    return {pair.before.id for pair in pairs}


def _is_own_skip(before: Record, after: Record) -> bool:
    return before.id == after.id and after.outcome not in GRADED
