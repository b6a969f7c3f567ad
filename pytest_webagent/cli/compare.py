"""`webagent compare`: how two runs differ, or the agents of one, as text, Markdown or JSON."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pytest_webagent.cli.compare_entrants import EntrantsReport
from pytest_webagent.results import wording
from pytest_webagent.results.analysis import load_run
from pytest_webagent.results.comparison import (
    BenchmarkComparison,
    Comparison,
    Flip,
    compare,
)
from pytest_webagent.results.diagnosis import diagnoses
from pytest_webagent.results.paired import Difference
from pytest_webagent.results.replays import replay_counts, replay_line
from pytest_webagent.results.wording import code_span, counted, markdown_table, one_line

COMPARISON_FORMAT = 1
_MOST_UNPAIRED = 5
_MOST_MARKDOWN = 60_000  # GitHub takes 65,536 characters in a comment.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a run folder. Alone, its agents are compared")
    parser.add_argument("b", metavar="B", nargs="?", help="a later run's folder")
    parser.add_argument("--format", choices=_FORMATS, default="text", type=str.lower)


def run(arguments: argparse.Namespace) -> int:
    if arguments.b is not None:
        print(_FORMATS[arguments.format](compare(load_run(arguments.a), load_run(arguments.b))))
        return 0
    report = EntrantsReport(load_run(arguments.a))
    if arguments.format == "json":
        print(json.dumps({"format": COMPARISON_FORMAT, **report.data()}, indent=2))
    else:
        print(report.text() if arguments.format == "text" else report.markdown(_MOST_MARKDOWN))
    return 0


def as_text(comparison: Comparison) -> str:
    lines = [f"A: {one_line(str(comparison.a.path))}", f"B: {one_line(str(comparison.b.path))}"]
    if comparison.settings:
        lines += ["", "settings that differ:"]
    for name, values in comparison.settings.items():
        lines.append(f"  {one_line(name)}: " + " -> ".join(one_line(v or "(none)") for v in values))
    for contest in comparison.contests:
        lines += ["", one_line(_title(contest)), *(f"  {line}" for line in _figures(contest))]
        for heading, flips in (("regressed", contest.regressed), ("fixed", contest.fixed)):
            lines += [f"  {heading} ({len(flips)}):"] if flips else []
            for flip in flips:
                case, parting = flip.pair.after.case, flip.parting
                lines.append("    " + one_line(f"{case} ({flip.pair}): {parting}"))
                if parting.step is not None:
                    lines += [f"      A: {one_line(parting.a)}", f"      B: {one_line(parting.b)}"]
    notes = [*_notes(comparison)]
    return "\n".join([*lines, *([""] if notes else []), *notes])


def as_markdown(comparison: Comparison) -> str:
    most = max(len(flips) for c in comparison.contests for flips in (c.regressed, c.fixed))
    while len(text := "\n".join(_markdown(comparison, most))) > _MOST_MARKDOWN and most:
        most //= 2
    return text


def as_json(comparison: Comparison) -> str:
    document = {
        "format": COMPARISON_FORMAT,
        "a": str(comparison.a.path),
        "b": str(comparison.b.path),
        "settings": {name: {"a": a, "b": b} for name, (a, b) in comparison.settings.items()},
        "comparisons": [
            {
                "benchmark": contest.benchmark,
                "a": contest.a,
                "b": contest.b,
                "success": _numbers(contest.success),
                "reward": contest.reward and _numbers(contest.reward),
                "regressed": [_flip(flip) for flip in contest.regressed],
                "fixed": [_flip(flip) for flip in contest.fixed],
            }
            for contest in comparison.contests
        ],
        "only_in_a": [record.id for record in comparison.only_in_a],
        "only_in_b": [record.id for record in comparison.only_in_b],
        "replays": {"a": replay_counts(comparison.a), "b": replay_counts(comparison.b)},
        "warnings": comparison.warnings,
    }
    return json.dumps(document, indent=2)


_FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json}


def _markdown(comparison: Comparison, most: int) -> Iterator[str]:
    """The lines of the Markdown report, with at `most` so many episodes in each table."""
    first, second = (code_span(str(run.path)) for run in (comparison.a, comparison.b))
    yield f"### Run A, {first}, and run B, {second}"
    for contest in comparison.contests:
        yield from ("", f"#### {code_span(_title(contest))}", "")
        yield from (f"- {line}" for line in _figures(contest))
        for heading, flips in (("Regressed", contest.regressed), ("Fixed", contest.fixed)):
            rows = [
                (f.pair.after.case, str(f.pair), str(f.parting), f.parting.a, f.parting.b)
                for f in flips[:most]
            ]
            yield from markdown_table(
                (f"{heading} ({len(flips)})", "Change", "Where", "A", "B"), rows
            )
            if len(flips) > most:
                yield from ("", f"{len(flips) - most} more {heading.lower()}: see the text format.")
    settings = [(name, a or "", b or "") for name, (a, b) in comparison.settings.items()]
    yield from markdown_table(("Setting", "A", "B"), settings)
    if notes := [*_notes(comparison)]:
        yield from ("", wording.code_block(notes))


def _title(contest: BenchmarkComparison) -> str:
    entrants = contest.a if contest.a == contest.b else f"{contest.a} -> {contest.b}"
    return f"{contest.benchmark}, {entrants}"


def _figures(contest: BenchmarkComparison) -> Iterator[str]:
    """The lines that give one agent's change in score, and what the paired test makes of it."""
    for name, difference in (("success", contest.success), ("mean reward", contest.reward)):
        if difference is None:
            continue
        yield f"{name} {wording.change(difference)}"
        p = min(difference.p_worse, difference.p_better)
        finding = "B is worse" if difference.worse else "B is better"
        if not (difference.worse or difference.better):
            finding = "no difference beyond chance"
        yield f"{finding} (paired test, one-sided p = {p:.2g})"
        yield wording.sensitivity(difference)


def _notes(comparison: Comparison) -> Iterator[str]:
    for name, records in (("A", comparison.only_in_a), ("B", comparison.only_in_b)):
        if records:
            cases = ", ".join(record.case for record in records[:_MOST_UNPAIRED])
            more = ", ..." * (len(records) > _MOST_UNPAIRED)
            count = counted(len(records), "episode")
            yield one_line(f"left out, as only in {name}: {count} ({cases}{more})")
    for name, stored in (("A", comparison.a), ("B", comparison.b)):
        if replays := replay_line(stored):
            yield f"replays in {name}: {replays}"
    yield from diagnoses(comparison.b)
    yield from (one_line(f"warning: {warning}") for warning in comparison.warnings)


def _numbers(difference: Difference) -> dict[str, Any]:
    numbers = asdict(difference)
    a, b = numbers.pop("before"), numbers.pop("after")
    return {"a": a, "b": b, "difference": difference.value, **numbers}


def _flip(flip: Flip) -> dict[str, Any]:
    sides = {
        side: {name: getattr(r, name) for name in ("id", "outcome", "ending", "reward", "replay")}
        for side, r in (("a", flip.pair.before), ("b", flip.pair.after))
    }
    after = flip.pair.after
    return {"case": after.case, "task": after.task, **sides, "parting": asdict(flip.parting)}
