"""Merge a run into a baseline, and put its recordings in place: all of them, or none."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_webagent.core.atomic import write_together
from pytest_webagent.core.errors import InputError
from pytest_webagent.results import gate
from pytest_webagent.results.baseline import GRADED, Baseline
from pytest_webagent.results.folder import explain_write_error, locked
from pytest_webagent.results.pairing import Pair
from pytest_webagent.results.record import Record
from pytest_webagent.results.verdict import GateVerdict
from pytest_webagent.results.wording import counted

Recordings = Mapping[Path, Path | None]
"""For each file of the cassette folder, its replacement in a run folder. None deletes the file."""


def update_baseline(
    path: Path,
    records: Iterable[Record],
    circumstances: gate.RunFacts,
    *,
    fail_under: float | None = None,
    fail_under_reward: float | None = None,
    allow_drift: bool = False,
    tolerated: Collection[str] = (),
    accept_regressions: bool = False,
    recordings: Recordings | None = None,
) -> GateVerdict:
    """Let each graded episode take the place of the line that it would be held against.

    If a pass would be lost, nothing is written without `accept_regressions`. Otherwise a run that
    is not sound fails the gate and removes nothing, but what it graded is written. `tolerated` has
    the ids of failed episodes whose test passed.
    """
    played = sorted(records, key=lambda record: record.id)
    verdict = GateVerdict(name_entrants=len({record.entrant for record in played}) > 1)
    gate.check_soundness(verdict, played, circumstances, allow_drift=allow_drift)
    sound = verdict.passed
    gate.check_floors(verdict, played, fail_under, fail_under_reward)
    graded = {r.id: r for r in played if r.outcome in GRADED and (allow_drift or not r.drifted)}
    try:
        with locked(path):  # Another run may be updating the same file.
            old = Baseline.read(path, missing_ok=True)
            matching = gate.match(played, old, circumstances)
            gate.list_changes(verdict, matching)
            verdict.figures += gate.differences(matching.pairs)
            replaced = _superseded(matching, played, graded)
            lost = _losses(old, matching, played, replaced)
            lost += _losses_by_update(old, matching, tolerated)
            if lost and not accept_regressions:
                _refuse(verdict, lost, "no cassette or baseline line", circumstances)
                graded, recordings = {}, None
            removed = set(replaced)
            if sound:
                removed |= {r.id for r, why in matching.missing.items() if why in gate.LOST}
                removed |= {p.before.id for p in matching.pairs if _is_own_skip(p.before, p.after)}
            kept = {r.id: r for r in old.records if r.id not in removed and r.id not in graded}
            files: dict[Path, Path | str | None] = {**(recordings or {})}
            if graded:
                excused = (old.tolerated & kept.keys()) | (graded.keys() & set(tolerated))
                lines = [*kept.values(), *(_as_line(old, r) for r in graded.values())]
                files[path.resolve()] = Baseline(lines, frozenset(excused)).text()
            write_together(files)
    except (InputError, OSError) as error:
        cause = explain_write_error(error, path) if isinstance(error, OSError) else str(error)
        verdict.faults.append(cause)
        graded = {}
    if not graded:
        verdict.figures.append(f"the baseline {path} was left as it is")
        return verdict
    changes = sorted({(new.entrant, before.entrant) for before, new in replaced.values()})
    verdict.figures += (f"{new} takes the place of {before}" for new, before in changes)
    counts = f"{counted(len(graded), 'episode')} written, {len(kept)} kept, {len(removed)} removed"
    (verdict.grounds if verdict.passed else verdict.figures).append(
        f"the baseline {path} is updated ({counts})"
    )
    return verdict


def place_recordings(
    verdict: GateVerdict,
    recordings: Recordings,
    records: Iterable[Record],
    baseline: Baseline,
    circumstances: gate.RunFacts,
    *,
    accept_regressions: bool,
) -> None:
    """Put the recordings of a run that updates no baseline in place, unless a pass is lost."""
    if not recordings:
        return
    played = list(records)
    lost = _losses(baseline, gate.match(played, baseline, circumstances), played, ())
    if lost and not accept_regressions:
        _refuse(verdict, lost, "no cassette", circumstances)
        return
    try:
        write_together(recordings)
    except OSError as error:
        verdict.faults.append(explain_write_error(error, next(iter(recordings))))


def _losses(
    old: Baseline, matching: gate.Matching, played: Sequence[Record], replaced: Collection[str]
) -> list[Record]:
    """The baseline's lines that the run did worse than, or gave no result for.

    A line of another agent or model counts only if it is among those to be `replaced`.
    """
    errors = {record.id for record in played if record.outcome == "error"}
    errors |= {
        before.id
        for record in played
        if replaced and record.outcome == "error" and (before := old.earlier.counterpart(record))
    }
    unplayed = {r.id for r, why in matching.missing.items() if why in ("not played", "not reached")}
    worse = {
        pair.before.id
        for pair in matching.pairs
        if pair.direction < 0 and (pair.before.id == pair.after.id or pair.before.id in replaced)
    }
    return [
        line
        for line in old.records
        if line.id in worse or (_has_credit(line) and (line.id in errors or line.id in unplayed))
    ]


def _losses_by_update(
    old: Baseline, matching: gate.Matching, tolerated: Collection[str]
) -> list[Record]:
    """The passes that an update would turn into known failures with no episode regressing."""
    lost = [
        pair.before
        for pair in matching.pairs
        if pair.before.id == pair.after.id
        and pair.before.id in old.tolerated
        and pair.after.outcome == "failed"
        and pair.after.id not in tolerated
    ]
    if any(record.outcome == "failed" for record in matching.new):  # It may be a renamed pass.
        lost += (r for r, why in matching.missing.items() if why == "gone" and _has_credit(r))
    return lost


def _has_credit(line: Record) -> bool:
    return line.outcome == "passed" or (line.partial_credit and line.credit > 0)


def _refuse(
    verdict: GateVerdict, lost: Sequence[Record], what: str, circumstances: gate.RunFacts
) -> None:
    lines = list(dict.fromkeys(lost))
    verdict.list_episodes("would be lost", [(line, "") for line in lines])
    verdict.faults.append(
        f"{counted(len(lines), 'result')} of the baseline would be lost, so {what} was replaced "
        f"({circumstances.to_accept})"
    )


def _superseded(
    matching: gate.Matching, played: list[Record], graded: Collection[str]
) -> dict[str, tuple[Record, Record]]:
    """By id, each baseline line that another agent or model replaces, with the new record.

    An agent or model that ran beside the new one keeps its lines.
    """
    entrants = {(record.case, record.entrant) for record in played}
    pairs = [
        pair
        for pair in matching.pairs
        if pair.after.id in graded and (pair.before.case, pair.before.entrant) not in entrants
    ]
    for pair in pairs:
        if pair.after.scripted and not pair.before.scripted:
            raise InputError(gate.scripted_fault(pair, "replace"))
    return {pair.before.id: (pair.before, pair.after) for pair in pairs}


def _as_line(old: Baseline, record: Record) -> Record:
    before = old.earlier.counterpart(record)
    return record if before is None else replace(record, conditions=Pair(before, record).conditions)


def _is_own_skip(before: Record, after: Record) -> bool:
    return before.id == after.id and after.outcome not in GRADED
