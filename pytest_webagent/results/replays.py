"""Count a run's exact, adapted and healed replays, and say when its score is no fresh one."""

from collections import Counter
from collections.abc import Iterable

from pytest_webagent.results.record import Record

KINDS = ("exact", "adapted", "healed")
NOT_FRESH = "not a fresh score"
WHY_NOT_FRESH = (
    "An adapted or healed episode replays decisions that the model made on other pages, "
    f"so this is {NOT_FRESH}."
)


def replay_counts(records: Iterable[Record]) -> dict[str, int]:
    """How many episodes are replays of each kind, whatever their outcome."""
    counts = Counter(record.replay for record in records)
    return {kind: counts[kind] for kind in KINDS}


def stale_replays(records: Iterable[Record]) -> str:
    """The replays that keep a score from being fresh, as in `2 adapted and 1 healed replays`."""
    counts = {k: n for k, n in replay_counts(records).items() if n and k != "exact"}
    listed = " and ".join(f"{number} {kind}" for kind, number in counts.items())
    return listed and f"{listed} replay{'s' * (sum(counts.values()) != 1)}"


def replay_line(records: Iterable[Record]) -> str:
    """The three counts as a summary gives them, or nothing for a run with no replay."""
    listed = [record for record in records if record.replay]
    failed = [r for r in listed if r.replay == "healed" and r.outcome == "failed"]
    counts = replay_counts(listed)
    counts["healed"] -= len(failed)
    line = ", ".join(f"{number} {kind}" for kind, number in counts.items())
    line += f", {len(failed)} failed to heal" * bool(failed)
    return f"{line}{f' ({NOT_FRESH})' * bool(stale_replays(listed))}" if listed else ""
