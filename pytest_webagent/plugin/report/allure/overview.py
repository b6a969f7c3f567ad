"""The files behind Allure's first page: the environment with the scores, and the categories."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.plugin.report.allure.result import STATUSES, entrant_name
from pytest_webagent.results.diagnosis import sure_diagnosis
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import replay_line
from pytest_webagent.results.wording import counted
from pytest_webagent.viewer.totals import AgentTotals, TotalsByAgent, dollars

_BEGIN, _END = b"# pytest-webagent writes from here\n", b"# to here\n"
_CATEGORY_NOTE = "Episodes with this ending."


def write_environment(folder: Path, manifest: Mapping[str, Any], records: Iterable[Record]) -> None:
    """Write the scores and settings to environment.properties, and keep the user's own lines."""
    path = folder / "environment.properties"
    before, _, rest = (path.read_bytes() if path.exists() else b"").partition(_BEGIN)
    theirs = (before + rest.partition(_END)[2]).strip()
    pairs = [*_scores(records), *_setup(manifest)]
    # JSON's escapes are those of Java's properties files.
    ours = "".join(f"{key}={json.dumps(str(value))[1:-1]}\n" for key, value in pairs)
    path.write_bytes(_BEGIN + ours.encode() + _END + theirs + b"\n")


def write_categories(folder: Path, records: Sequence[Record]) -> None:
    """Write a category for each diagnosis or ending, in Allure 2's file and in Allure 3's."""
    red = [(r, sure_diagnosis(r)) for r in records if r.outcome in ("failed", "error")]
    endings = {(r.outcome, found.title if found else r.ending) for r, found in red}
    ours = [
        {
            "name": f"{outcome.capitalize()}: {ending}",
            "matchedStatuses": [STATUSES[outcome]],
            "messageRegex": rf"^{re.escape(str(ending))}: [\s\S]*",
        }
        for outcome, ending in sorted(endings, key=str)
    ]
    write_atomically(
        folder / "allurerc.json", json.dumps({"categories": {"rules": ours}}, indent=2)
    )
    path = folder / "categories.json"
    try:
        present = json.loads(path.read_bytes()) if path.exists() else []
        theirs = [each for each in present if each.get("description") != _CATEGORY_NOTE]
    except (ValueError, TypeError, AttributeError):
        return  # The user's own file, of which Allure will complain.
    noted = [each | {"description": _CATEGORY_NOTE} for each in ours]
    write_atomically(path, json.dumps(theirs + noted, indent=2))


def _scores(records: Iterable[Record]) -> Iterator[tuple[str, object]]:
    """Each agent's figures as short names and values, since Allure 3 cuts off long ones."""
    standings = TotalsByAgent()
    for record in records:
        standings.add(record)
    listed = sorted(standings, key=lambda each: (each.benchmark, each.first.entrant))
    for number, standing in enumerate(listed, start=1):
        suffix = f".{number}" if len(listed) > 1 else ""
        yield from ((name + suffix, text) for name, text in _figures(standing))


def _figures(standing: AgentTotals) -> Iterator[tuple[str, str]]:
    rate, errors = standing.rate, counted(standing.outcomes["error"], "error")
    yield "agent", entrant_name(standing.first)
    if rate:
        yield "success", f"{rate.value:.1%} (95% CI {rate.low:.1%} to {rate.high:.1%})"
        yield "episodes", f"{standing.benchmark}: {rate.passed} of {rate.total} passed, {errors}"
    else:
        yield "episodes", f"{standing.benchmark}: nothing was graded"
    if standing.mean_reward is not None:
        yield "reward", f"mean {standing.mean_reward:.1%}"
    if standing.completion_rate is not None:
        yield "completion", f"{standing.completion_rate:.1%} of all key nodes"
    if replays := replay_line(standing.replays.elements()):
        yield "replays", replays
    judge = f", judge {dollars(standing.judge_cost)}" if standing.judge_cost != 0 else ""
    replayed = standing.replayed_calls and not standing.live_calls
    yield "cost", dollars(standing.cost) + judge + (" (when recorded)" if replayed else "")


def _setup(manifest: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    if not manifest.get("complete"):
        yield "incomplete", manifest.get("stopped") or "the run was cut short"
    for name, values in manifest.get("settings", {}).items():
        yield f"--{name}", " ".join(values)
    yield from ((n, version) for n, version in manifest.get("versions", {}).items() if version)
    if git := manifest.get("git"):
        yield "commit", git["commit"] + " (modified)" * git["dirty"]
