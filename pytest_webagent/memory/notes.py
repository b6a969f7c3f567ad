"""Report a site's memory: as notes after an agent's goal, and as data for a person or a program."""

from dataclasses import asdict
from typing import Any

from pytest_webagent.core.ending import Outcome
from pytest_webagent.core.observation import NOTES_HEADING
from pytest_webagent.memory.store import RECENT_DAYS, Memory

_JSON_FORMAT = 1
_MOST_GOALS = 5
_MOST_LESSONS = 3
_FEWEST_TO_COUNT = 3


def notes_on(site: str, memory: Memory) -> str:
    """Return the notes on a site's earlier runs to append to a goal, or nothing if it has none.

    Answers are left out: an agent would repeat a stale one, and not look. Each stored text is one
    line and stands after its label, so none can pose as more than a note.
    """
    entries = [entry for entry in memory.entries(site) if entry.outcome != Outcome.ERROR]
    if not entries:
        return ""
    lines = [f"Earlier run, {each.result}: {each.goal}" for each in entries[:_MOST_GOALS]]
    lessons = dict.fromkeys(entry.lesson for entry in entries if entry.lesson)
    lines += [f"Lesson: {lesson}" for lesson in list(lessons)[:_MOST_LESSONS]]
    if sum((results := memory.results(site)).values()) >= _FEWEST_TO_COUNT:
        lines.append(tally(results))
    return NOTES_HEADING + "\n".join(lines) + "\nEnd of notes."


def tally(results: dict[str, int]) -> str:
    """Return one line that counts a site's recent results."""
    counts = "; ".join(f"{count} {result}" for result, count in results.items())
    return f"Last {RECENT_DAYS} days: {counts or 'no runs'}"


def account_of(site: str, memory: Memory, limit: int) -> dict[str, Any]:
    """Return a site's latest runs and recent results, as data for JSON."""
    runs = [asdict(entry) | {"result": entry.result} for entry in memory.entries(site, limit)]
    return {
        "format": _JSON_FORMAT,
        "site": site,
        "runs": runs,
        "recent_results": memory.results(site),
    }
