"""One remembered run."""

from dataclasses import dataclass

from pytest_webagent.core.ending import Ending, Outcome


@dataclass(frozen=True, kw_only=True)
class Entry:
    """`outcome` and `ending` are plain strings, because a later version may know more of them."""

    site: str
    """An origin, or only a host in a row that release 0.1.0 wrote."""
    time: str
    """In UTC, like 2025-01-31T09:00:00Z."""
    goal: str
    outcome: str
    ending: str
    steps: int
    answer: str | None = None
    lesson: str | None = None

    @property
    def result(self) -> str:
        return result_of(self.outcome, self.ending)


def result_of(outcome: str, ending: str) -> str:
    """Only a check makes a pass: an answer may well be "I could not do it"."""
    if outcome == Outcome.PASSED:
        return "passed"
    if outcome == Outcome.ERROR:
        return f"error ({ending})"
    if ending in (Ending.ANSWERED, Ending.DONE):
        return "failed its check" if outcome == Outcome.FAILED else f"{ending}, unchecked"
    return f"failed ({ending})"
