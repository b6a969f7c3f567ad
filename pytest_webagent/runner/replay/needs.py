"""What a recorded step needs of a page that has changed: its targets, and what the agent read."""

import contextlib
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from pytest_webagent.browser.observe.outline import Outline
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.core.actions import CUSTOM, ENDING_ACTIONS, Action
from pytest_webagent.core.episode import PageChange
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.parsing import parse_actions
from pytest_webagent.runner.replay import reading, volatile
from pytest_webagent.runner.replay.effects import Effect, PageContent
from pytest_webagent.runner.replay.reading import ContentChange, Lines, Value
from pytest_webagent.runner.replay.stored_page import lines_of
from pytest_webagent.runner.replay.targets import Aim, Lost, needs_picture, uses_position
from pytest_webagent.runner.replay.turn import StoredStep, Turn

TYPING = {"fill": "value", "keyboard_type": "text", "keyboard_insert_text": "text"}
"""The actions that type a text, each with the argument that holds it."""


@dataclass(frozen=True)
class StepNeeds:
    """The recorded step with this `number`, held against today's page."""

    steps: Sequence[StoredStep]
    number: int
    turn: Turn
    today: PageSnapshot
    aim: Aim

    def targets(self) -> tuple[PageChange, str]:
        """The step's targets on both pages, and why one is not on today's, if one is not."""
        step, why, nearest = self.steps[self.number], "", tuple[str, ...]()
        old_ids: list[str] = []
        new_ids: list[str] = []
        for index, (action, targets) in enumerate(_carried_out(step)):
            old_ids += [bid for key, bid in action.arguments.items() if key.endswith("bid")]
            if not self.turn.looks_alike and needs_picture(targets):
                why = why or f"the page looks different, and no element vouches for {action}"
            if why or (index and uses_position(action)):  # It hits what the actions before leave.
                continue
            try:
                found = self.aim.locate(action, targets, self.today)
                new_ids += [item.id for item in found.values() if item.id]
            except Lost as lost:
                why, nearest = str(lost), lost.nearest
        change = PageChange(
            step=self.number,
            recorded_url=step["url"],
            recorded_tree=step["tree"],
            recorded_targets=tuple(old_ids),
            targets=tuple(new_ids),
            nearest=nearest,
        )
        return change, why

    def lost_value(self) -> str:
        """Say which value that the agent goes on to use is no longer on this page, if any."""
        values = [value for step in self.steps[self.number :] for value in _values_in(step)]
        gone = set(map(volatile.masked, _passing_texts(self.steps[: max(self.number - 1, 0)])))
        lines = [
            e for e in lines_of(self.steps[self.number]) if volatile.masked(e.name) not in gone
        ]
        seen = self.today.observation
        today = [item.line for item in self.today.outline.items if item.line]
        today += [line for line in seen.nodes if line.role in ("result", "message")]
        return reading.missing_value(values, seen.goal, lines, today) or ""

    def stale_answer(self) -> str:
        """Say how the page has changed, if the recording has an answer that may rest on it."""
        later = (e["call"] for step in self.steps[self.number :] for e in step.get("actions", ()))
        answers = " ".join(call for call in later if call.startswith(ENDING_ACTIONS))
        # A page that the agent only waited on had not finished, and the next one is compared.
        if not answers or _only_waits(self.steps[self.number]):
            return ""
        kept = volatile.kinds_that_count(self.aim.goal, answers)
        if diff := content_change(self.turn, self.steps[: self.number], kept).diff:
            return f"the page that the answer rests on has changed (- recorded, + now):\n{diff}"
        return "" if self.turn.looks_alike else "the picture that the answer rests on has changed"


def content_change(turn: Turn, earlier: Sequence[StoredStep], kept: Set[str]) -> ContentChange:
    """How a turn's page differs from its recorded one, which came after the `earlier` steps."""
    if turn.is_exact or turn.recorded is None:
        return ContentChange("", set())
    old = Lines(lines_of(turn.recorded), turn.recorded.get("volatile", {}))
    new = Lines(turn.today.nodes, turn.volatile)
    return reading.content_change(old, new, kept, _passing_texts(earlier))


def expected_messages(steps: Sequence[StoredStep], number: int) -> list[str]:
    """The messages that are no news on a page: those it had, and those that came by themselves."""
    shown = [_content_of(step).messages for step in steps]
    raised = [step.get("effect", {}).get("messages", ()) for step in steps]
    unasked = set().union(*shown).difference(*raised)
    return [*unasked, *raised[number - 1], *(shown[number] if number < len(steps) else ())]


def lasting_effect(steps: Sequence[StoredStep], number: int) -> Effect:
    """A step's effect without the lines that went again by themselves, such as "Saving"."""
    effect, later = steps[number].get("effect", {}), steps[number + 1 : number + 3]
    added = dict(effect.get("added", {}))
    for line in later[0].get("meanwhile", {}).get("expired", ()) if later else ():
        added.pop(line, None)
    if len(later) == 2 and _only_waits(later[0]):
        stayed = _content_of(later[1]).lines
        added = {line: n for line, n in added.items() if line in stayed}
    return {**effect, "added": added}


def _content_of(step: StoredStep) -> PageContent:
    return PageContent.of(Outline.of_lines(lines_of(step)), None)


def _only_waits(step: StoredStep) -> bool:
    return {each["call"].partition("(")[0] for each in step.get("actions", ())} == {"noop"}


def _passing_texts(steps: Sequence[StoredStep]) -> list[str]:
    """The messages that some steps raised, and the texts that expired in them."""
    parts = (("effect", "messages"), ("meanwhile", "expired"))
    return [text for step in steps for a, b in parts for text in step.get(a, {}).get(b, ())]


def _carried_out(step: StoredStep) -> Iterator[tuple[Action, dict[str, Any]]]:
    """Yield each action that worked in a recorded step, with its targets."""
    for entry in step.get("actions", ()):
        if "targets" in entry and "error" not in entry:
            with contextlib.suppress(ActionError):  # A custom action that is gone is a miss.
                yield parse_actions(entry["call"])[0], entry["targets"]


def _values_in(step: StoredStep) -> Iterator[Value]:
    """Yield the texts that a recorded step typed, chose, went to or answered."""
    for action, targets in _carried_out(step):
        name, arguments = action.name, action.arguments
        if name in TYPING:
            yield Value(arguments[TYPING[name]], "typed")
        elif name == "goto" and "url" not in targets:  # Otherwise it follows the link.
            yield Value(arguments["url"], "went to")
        elif name == "send_msg_to_user":
            yield Value(arguments["text"], "answered")
        elif name in CUSTOM:
            yield from (Value(str(each), "passed on") for each in arguments.values())
        yield from (Value(option, "chose") for option in targets.get("bid", {}).get("options", ()))
