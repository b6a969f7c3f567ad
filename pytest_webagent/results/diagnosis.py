"""Why a replayed episode is red, and what to do next. Every report takes these words from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pytest_webagent.core.ending import Ending
from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import one_line, pytest_flag

REPLAY_ERRORS = (Ending.CASSETTE_MISS, Ending.SITE_CHANGED)
"""The errors that cost nothing and would only come again, so that no run stops or resumes them."""
_HEAL, _REWRITE, _ONCE = (pytest_flag("record", mode) for mode in ("heal", "rewrite", "once"))


@dataclass(frozen=True)
class Diagnosis:
    """One kind of red replay: its title, what it means and what to do next."""

    title: str
    advice: str
    record: str | None = None
    """The flag that accepts the change, if there is one."""


SITE_BROKE = Diagnosis(
    "the site broke",
    "Every recorded action was carried out, and what passed when it was recorded now fails. "
    "Look for a bug in the site, unless you have changed the check.",
)
SITE_MAY_HAVE_BROKEN = Diagnosis(
    "the site may have broken",
    "Every recorded action was carried out, and the episode failed. Its cassette does not say "
    "whether it passed when it was recorded. If it did, look for a bug in the site.",
)
SITE_CHANGED = Diagnosis(
    "the site changed",
    "The recorded actions no longer fit the page. Look at what differs, and if the change is "
    f"intended, run again with {_HEAL}.",
    _HEAL,
)
EFFECT_LOST = Diagnosis(
    "the site changed, and an action lost its effect",
    "A control that does nothing is likely a bug in the site, so look there first. "
    f"Only if the change is intended, run again with {_REWRITE}.",
    _REWRITE,
)
BEYOND_HEALING = Diagnosis(
    "the site changed, and healing does not apply",
    f"Look at what differs, and if the change is intended, run again with {_REWRITE}.",
    _REWRITE,
)
AGENT_CHANGED = Diagnosis(
    "the agent changed",
    "It no longer asks the model what it asked when it was recorded. If that is intended, run "
    f"again with {_REWRITE}, or with {_HEAL} to pay only from that step on. Check the difference "
    f"first: with {pytest_flag('match', 'content')}, a format 1 cassette or an agent that drives "
    "the browser itself, a changed page causes a miss too.",
    _REWRITE,
)
NOT_RECORDED = Diagnosis("there is no cassette", f"Record one with {_ONCE}.", _ONCE)
HEAL_FAILED = Diagnosis(
    "healing failed",
    "The model went on from where the recording no longer fitted, and the test failed. The old "
    "cassette is kept. See in the trace whether the site is broken or the model went wrong.",
)


def diagnose(record: Record) -> Diagnosis | None:
    """Why an episode is red, or None if it is not red or its replay explains nothing."""
    if record.ending == Ending.SITE_CHANGED:
        _, unhealable, why = record.detail.rpartition("Healing does not apply")
        if unhealable:
            return EFFECT_LOST if "lost its effect" in why else BEYOND_HEALING
        return SITE_CHANGED
    if record.ending == Ending.CASSETTE_MISS:
        if pytest_flag("har") in record.detail:  # The site's traffic missed, and says what to do.
            return None
        is_missing = " has no recording, because " in record.detail.partition("\n")[0]
        return NOT_RECORDED if is_missing else AGENT_CHANGED
    if record.outcome != "failed" or record.replay is None or record.drifted:
        return None
    if record.replay == "healed":
        return HEAL_FAILED
    return {True: SITE_BROKE, None: SITE_MAY_HAVE_BROKEN}.get(record.passed_when_recorded)


def sure_diagnosis(record: Record) -> Diagnosis | None:
    """The diagnosis for a report of a whole run, where a doubt would mark every known failure."""
    return None if (found := diagnose(record)) is SITE_MAY_HAVE_BROKEN else found


def diagnoses(records: Iterable[Record], most: int = 3) -> Iterator[str]:
    """Two lines for each kind of red replay: its title with `most` of its episodes, and advice."""
    cases: dict[Diagnosis, list[str]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.id):
        if found := sure_diagnosis(record):
            cases[found].append(record.case)
    for found, listed in sorted(cases.items(), key=lambda item: item[0] is not SITE_BROKE):
        names = ", ".join(listed[:most]) + ", ..." * (len(listed) > most)
        yield one_line(f"{found.title} ({len(listed)}): {names}", 1000)
        yield f"  {found.advice}"
