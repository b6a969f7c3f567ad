"""Match model requests that hold today's page, which is not handed in, but for volatile values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Set

from pytest_webagent.core.actions import DEFINITIONS
from pytest_webagent.core.observation import WIDGET_ROLES, Element, Observation
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.replay import volatile

_AIM = r"(?:\\?'\[?[a-z]*\d+\]?\\?'|-?[\d.]+)"
_AIMED = re.compile(rf"\b({'|'.join(DEFINITIONS)})\({_AIM}")
_AIMED_TWICE = re.compile(rf"\b(mouse_\w+|drag_and_drop)\({_AIM}(?:, {_AIM})+")


class OwnReading:
    """Matches the requests of an agent that reads the page itself, but for volatile values.

    What its goal or its replies speak of is not volatile, and nor is what identifies an element.
    """

    def __init__(self, call_log: CallLog, goal: str) -> None:
        self._spared: set[str] = set()
        if call_log.cassette.adapts:
            kept = volatile.kinds_in(" ".join([goal, *call_log.recorded_replies]))
            call_log.cassette.loosen = _comparable(kept, self._spared)

    def see(self, observation: Observation) -> None:
        """Take in our own observation of the page that the agent is about to read."""
        self._spared |= _identifying_values(observation.nodes)


def _identifying_values(lines: Iterable[Element]) -> set[str]:
    """The dates, times and tokens of a page that name a control, or tell a text from its like."""
    values: set[str] = set()
    alike: defaultdict[str, set[str]] = defaultdict(set)
    for line in lines:
        if line.role in WIDGET_ROLES:
            values |= {part[0] for part in volatile.parts_in(line.name)}
        elif (form := volatile.masked(line.name, {"age", "link"})) != line.name:
            alike[form].add(line.name)
    for names in (names for names in alike.values() if len(names) > 1):
        values |= {part[0] for name in names for part in volatile.parts_in(name)}
    return values


def _comparable(
    kept: Set[str], spared: Set[str], excused: Iterable[str] = ()
) -> Callable[[str], str]:
    """A function that leaves the volatile values out of a request's text.

    Values of the kinds in `kept` stay, as do those in `spared`. The `excused` texts go too.
    """
    texts = "|".join(map(re.escape, sorted(excused, key=len, reverse=True)))
    gone = re.compile(rf"(?<!\w)(?:{texts or '(?!)'})(?!\w)")

    def without_volatile(text: str) -> str:
        text = gone.sub("", text.replace("\\n", "\n"))  # A page can be a string in JSON.
        return " ".join(volatile.masked(text, kept, spared).split())

    return without_volatile


def for_judge(kept: Set[str], excused: Iterable[str]) -> Callable[[str], str]:
    """A function that leaves out of a judge's request what is volatile, and the actions' aims."""
    plain = _comparable(kept, frozenset(), excused)
    return lambda text: plain(_AIMED.sub(r"\1(", _AIMED_TWICE.sub(r"\1(", text)))
