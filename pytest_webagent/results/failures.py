"""Group a run's failed and broken episodes by what they share, from their records alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_webagent.core.ending import Ending
from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import one_line

_ADDRESS = r"\b\w+://\S+|(?<![\w.])/[\w./-]+"
# In an error of the run, a number of three digits stays, as it may be an HTTP status.
_ACCIDENTS = re.compile(rf"{_ADDRESS}|\b(?![1-5]\d\d\b)[\w-]*\d[\w.-]*")
_PARTICULARS = re.compile(
    r"""(?<!\w)(['"])(?:\\.|(?!\1).)*(?:\1|$)"""  # A quoted value, which may have been cut short.
    rf"|{_ADDRESS}|(?<![\w-])(?<!HTTP )(?<!status )[\w-]*\d(?:[\w.-]*\w)?"
)
_LISTED = re.compile(r"\*(?:(?:,? or |,? and |, )\*)+")
_AMONG_ACTIONS = re.compile(r"^\w+\([^)]*\): |\. The \* after it \w+ not run$")
_LONGEST_CAUSE = 200


@dataclass(frozen=True)
class FailureGroup:
    """Episodes that went wrong in one way. Each text is empty unless all of them share it."""

    broken: bool
    """Whether these are errors of the run, which say nothing of the agent's skill."""
    ending: str
    last_error: str
    """What the agent was last told went wrong or, in a broken run, the error's message."""
    repeated_action: str
    failed_check: str
    records: Sequence[Record]

    @property
    def title(self) -> str:
        """What the episodes share, on one line that is safe to print."""
        parts = {
            "repeating ": self.repeated_action,
            "" if self.broken else "last error: ": self.last_error,
            "check: ": self.failed_check,
        }
        shared = "; ".join(label + text for label, text in parts.items() if text)
        return one_line(f"{self.ending}: {shared}" if shared else self.ending, 3 * _LONGEST_CAUSE)


def failure_groups(records: Iterable[Record]) -> list[FailureGroup]:
    """Put each failed or broken episode in one group.

    The agents' failures come first and then the broken runs, each with the largest group first.
    """
    members = defaultdict(list)
    for record in sorted(records, key=lambda record: record.id):
        if record.outcome in ("failed", "error"):
            error, action, check = signs = _signs(record)
            # An agent that finished has got past its errors, and may have had reason to repeat
            # itself. One that was stuck fails whatever check its task has.
            finished = record.ending in (Ending.DONE, Ending.ANSWERED)
            key = ("", "", check) if finished or not (error or action) else (error, action, "")
            members[record.outcome == "error", str(record.ending), key].append((record, signs))
    groups = []
    for (broken, ending, _), found in members.items():
        columns = zip(*(signs for _, signs in found), strict=True)
        error, action, check = (each[0] if len(set(each)) == 1 else "" for each in columns)
        groups.append(FailureGroup(broken, ending, error, action, check, [r for r, _ in found]))
    return sorted(groups, key=lambda group: (group.broken, -len(group.records), group.title))


def failure_lines(records: Iterable[Record], most: int | None) -> Iterator[str]:
    """The `most` largest groups of failures and of errors, for the terminal, with an example each.

    A kind is left out if no two of its episodes share anything, as the groups would tell nothing.
    """
    groups = failure_groups(records)
    for broken, heading in ((False, "failures"), (True, "errors")):
        own = [group for group in groups if group.broken is broken]
        if not own or len(own[0].records) == 1:
            continue
        yield f"{heading}, by what they share:"
        width = len(str(len(own[0].records)))
        for group in own[:most]:
            example = one_line(group.records[0].case) + ", ..." * (len(group.records) > 1)
            yield f"  {len(group.records):>{width}}  {group.title} ({example})"
        if rest := own[len(own[:most]) :]:
            yield f"  and {sum(len(group.records) for group in rest)} more, in other groups"


def cause_of(record: Record) -> str:
    """An error's ending and message, less what differs from one episode to the next."""
    message = _message(record)
    return f"{record.ending}: {message}" if message else str(record.ending)


def without_particulars(text: str) -> str:
    """A text's first line, with `*` for each quoted value, address, id and number."""
    line = text.strip().partition("\n")[0][: 5 * _LONGEST_CAUSE].strip()
    return _LISTED.sub("*", _PARTICULARS.sub("*", line))[:_LONGEST_CAUSE]


def _signs(record: Record) -> tuple[str, str, str]:
    """An episode's last error, repeated action and first failed check, in general terms."""
    if record.outcome == "error":
        return _message(record), "", ""
    error = _AMONG_ACTIONS.sub("", without_particulars(record.last_error))
    return error, without_particulars(record.repeated_action), without_particulars(record.reason)


def _message(record: Record) -> str:
    lines = record.detail.strip().splitlines() or [""]
    line = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    return _ACCIDENTS.sub("*", line[: 5 * _LONGEST_CAUSE])[:_LONGEST_CAUSE]
