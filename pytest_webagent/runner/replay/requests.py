"""Match model requests that hold today's page, which is not handed in, but for volatile values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from functools import partial

from pytest_webagent.browser.observe.outline import VOLATILE
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.cassettes.content import as_json
from pytest_webagent.cassettes.matching import difference
from pytest_webagent.cassettes.messages import Recording
from pytest_webagent.cassettes.step_format import has_shape
from pytest_webagent.core.actions import DEFINITIONS
from pytest_webagent.core.model_requests import IMAGE
from pytest_webagent.core.observation import WIDGET_ROLES, Element
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.replay import volatile
from pytest_webagent.runner.replay.renumbering import Renumbering
from pytest_webagent.runner.replay.targets import Aim

_MARKED, _PICTURED = "volatile", "pictured"
_AIM = r"(?:\\?'\[?[a-z]*\d+\]?\\?'|-?[\d.]+)"
_AIMED = re.compile(rf"\b({'|'.join(DEFINITIONS)})\({_AIM}")
_AIMED_TWICE = re.compile(rf"\b(mouse_\w+|drag_and_drop)\({_AIM}(?:, {_AIM})+")
_CLOCK_LINE = re.compile(
    r"(?i)\b(?:today(?:'s date)?|current (?:date|time)(?:(?: and |/)time)?)"
    r"(?: is:? |: ?)[^\n<]{1,60}"
)
# browser-use counts its own passing highlight among a page's nodes.
_NODE_COUNT = re.compile(
    r"(?<=<page_stats>)Page appears empty - consider waiting - |\d+ total elements(?=</page_stats>)"
)
_FROM_TODAY = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday"
    r"|(?:this|next|last) (?:week|weekend|month|year|[a-z]{3,6}day))\b"
)


class OwnReading:
    """Matches the requests of an agent that reads the page itself, but for volatile values.

    What its goal or its replies speak of is not volatile, and nor is what identifies an element.
    """

    def __init__(self, call_log: CallLog, aim: Aim) -> None:
        self._cassette, self._aim, cassette = call_log.cassette, aim, call_log.cassette
        self._said = " ".join([aim.goal, *call_log.recorded_replies])
        self._spared: set[str] = set()
        marked = cassette.recorded_header.get(_MARKED, {}) if aim.task.volatile else {}
        self._marked: dict[str, str] = dict(marked) if has_shape(marked, {str: str}) else {}
        """Each text that a `volatile` selector matches, then or now, with its stable rest."""
        self._loosen = loosener(aim.goal, self._said, self._spared, self._marked)
        self._in_view: list[str] = []
        cassette.why_outdated = self._changed_picture
        if cassette.adapts:
            cassette.loosen = self._loosen
            cassette.restate = Renumbering()

    async def see(self, snapshot: PageSnapshot) -> None:
        """Take in our own observation of the page that the agent is about to read."""
        self._spared |= _identifying_values(snapshot.observation.nodes)
        lines = (line for line in snapshot.observation.nodes if line.visible)
        self._in_view = [*filter(None, (f"{e.name} {e.value or ''}".strip() for e in lines))]
        if not self._aim.task.volatile:
            return
        for item in (await self._aim.marked(snapshot.outline)).items:
            if item.name and item.stable_name is not None and item.name not in self._said:
                self._marked[item.name] = item.stable_name.replace(VOLATILE, "")
                self._cassette.header[_MARKED] = self._marked

    def _changed_picture(self, asked: Recording) -> str:
        """Say how the text in view has changed, if the request has a picture, which no match sees.

        That text is noted in the cassette for each step that sends one.
        """
        cassette, step = self._cassette, f"step {asked.step}"
        if IMAGE not in as_json(asked.content):
            return ""
        today = cassette.public("\n".join(self._in_view))
        if today not in (views := cassette.header.setdefault(_PICTURED, {}).setdefault(step, [])):
            views.append(today)
        recorded = cassette.recorded_header.get(_PICTURED)
        if cassette.match == "order" or not has_shape(recorded, {str: [str]}):
            return ""
        then = (recorded or {}).get(step, ())
        if not then or self._loosen(today) in map(self._loosen, then):
            return ""
        old, new = (replace(asked, content=f"{text}\n") for text in (then[0], today))
        changes = difference(old, new, str)
        return f"the text in the request's picture differs (- recorded, + now):\n{changes}"


def loosener(
    goal: str, said: str, spared: Set[str], marked: Mapping[str, str]
) -> Callable[[str], str]:
    """A function that leaves out of a request what the goal and the replies do not rest on.

    A line that tells the date or time counts if the goal reckons from today, or if a reply has a
    date or time that the goal has not.
    """
    kept = volatile.kinds_that_count(goal, said)
    own = {part.lastgroup for part in volatile.parts_in(said) if part[0] not in goal}
    if _FROM_TODAY.search(goal):
        kept, own = kept | {"date"}, own | {"date"}
    counted = {kind for kind in own if kind} | (kept - {"date", "time"})

    def loosen(text: str) -> str:
        text = _CLOCK_LINE.sub(lambda line: volatile.masked(line[0], counted, spared), text)
        return _without_volatile(kept, spared, marked, _NODE_COUNT.sub("", text))

    return loosen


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


def for_judge(kept: Set[str], excused: Iterable[str]) -> Callable[[str], str]:
    """A function that leaves out of a judge's request what is volatile, and the actions' aims."""
    plain = partial(_without_volatile, kept, frozenset(), dict.fromkeys(excused, ""))
    return lambda text: plain(_AIMED.sub(r"\1(", _AIMED_TWICE.sub(r"\1(", text)))


def _without_volatile(
    kept: Set[str], spared: Set[str], marked: Mapping[str, str], text: str
) -> str:
    """A request's text with its volatile values masked, and each `marked` text replaced.

    Values of the kinds in `kept` stay, as do those in `spared`.
    """
    text = text.replace("\\n", "\n")  # A page can be a string in JSON.
    if texts := "|".join(map(re.escape, sorted(marked, key=len, reverse=True))):
        text = re.sub(rf"(?<!\w)(?:{texts})(?!\w)", lambda found: marked[found[0]], text)
    return " ".join(volatile.masked(text, kept, spared).split())
