"""The `vision` agent, which looks at the screenshot and acts through tool calls."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pytest_webagent.agents.marks import draw_marks, marks_of
from pytest_webagent.agents.prompted import (
    ParsedReply,
    PromptedAgent,
    Turn,
    clipped,
    note,
    read_reply,
    tabs_of,
    with_notes,
)
from pytest_webagent.agents.prompts import passages
from pytest_webagent.agents.scaling import ScaledView
from pytest_webagent.core.agent import Decision
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Image, Message, Model, Reply
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.text import literal
from pytest_webagent.core.truncation import CUT, shorten

_IDLE_STEPS = 3
_LONG_GOAL = 200
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])\s", re.MULTILINE)
_LONGEST_TEXT = 80
_MOST_OPTIONS = 50


class VisionAgent(PromptedAgent):
    """A screenshot with labelled boxes, and tool calls. With marks=false, coordinates alone."""

    def __init__(
        self,
        model: Model,
        marks: bool = True,
        detail: Literal["auto", "low", "high"] = "high",
        history: int = 20,
        use_hints: bool = True,
        max_prompt_tokens: int = 16_000,
        max_retry: int = 3,
        extra_instructions: str = "",
    ) -> None:
        super().__init__(model, max_prompt_tokens, max_retry)
        self.require_images("the agent vision works from screenshots")
        if history < 0:
            raise InputError(f"vision: history must be 0 or more, not {history}")
        self._marks, self._detail, self._most_turns = marks, detail, history
        self._use_hints, self._extra_instructions = use_hints, extra_instructions

    @classmethod
    def limits(cls, marks: bool = True, **_: object) -> dict[str, Any]:
        """Allow coordinate actions when there are no marks."""
        # Most benchmarks' own subsets name elements, of which it then knows nothing.
        return {} if marks else {"actions": "coord,nav,tab"}

    async def act(self, observation: Observation) -> Decision:
        scaled = ScaledView(observation, self.model)
        observation = scaled.observation
        self.history.see(observation)
        words, marks = passages("vision"), marks_of(observation) if self._marks else []
        rules = [words["role"], words["marks" if self._marks else "no marks"]]
        rules += [words["several" if observation.allowed_actions.several else "one"]]
        rules += [observation.action_notes.strip(), self._extra_instructions]
        goal, view = self.goal_of(observation), self._view(observation, marks)
        hints = self._hints(observation)

        def build(turns: Sequence[Turn], page: str) -> list[Message]:
            lines = map(_line, turns[max(len(turns) - self._most_turns, 0) :])
            past = "\n".join(["Earlier steps:", *lines]) if turns and self._most_turns else ""
            return [
                Message("system", rules, cache=True),
                Message("user", [*goal, past, *view, page or " ", *hints]),
            ]

        def read(reply: Reply) -> ParsedReply:
            actions, notes = read_reply(reply, ["thought"], observation.tools)
            observation.allowed_actions.admit(actions)
            said = reply.text if reply.tool_calls else ""
            return actions, {"thought": notes.get("thought") or said or reply.reasoning}

        tools = [
            tool
            for tool in with_notes(observation.tools, {"thought": words["thought"]})
            if self._marks or not {"bid", "from_bid"} & set(tool.parameters["properties"])
        ]
        page = partial(clipped, _listing(observation, marks))
        actions, notes = await self.ask(observation, build, page, read, tools)
        self.history.add(observation, actions, notes)
        return Decision(scaled.on_page(actions), notes["thought"])

    def _view(self, observation: Observation, marks: Sequence[Element]) -> list[str | Image]:
        """Build the part of the prompt that shows the address, tabs and marked screenshot."""
        root = observation.nodes[0] if observation.nodes else Element("", "", "")
        lines = [f"URL: {note(observation.url)}"]
        if len(observation.tabs) > 1:
            lines.append(tabs_of(observation))
        if directions := root.properties.get("scrollable"):
            lines.append(f"The page can scroll: {directions}")
        if not (image := observation.screenshot):
            return ["\n".join([*lines, "There is no screenshot."])]
        size = f", {root.box.width:.0f} by {root.box.height:.0f} pixels" if root.box else ""
        image = draw_marks(image, marks) if marks else image
        return ["\n".join([*lines, f"Screenshot{size}:"]), Image(image, self._detail)]

    def _hints(self, observation: Observation) -> list[str]:
        """Build the advice that ends the prompt: after an error, idle steps or a long goal."""
        words, goal = passages("vision"), observation.goal_without_notes
        hints = [f"Your last action failed: {note(observation.error)}"] if observation.error else []
        if self._use_hints and self.history.is_idle(_IDLE_STEPS):
            hints.append(words["idle"])
        is_long = len(goal) >= _LONG_GOAL or len(_LIST_ITEM.findall(goal)) > 1
        if self._use_hints and is_long and not self.history.turns:
            hints.append(words["plan"])
        return hints


def _line(turn: Turn) -> str:
    """Render an earlier step as one line of the prompt."""
    result = f"failed: {turn.error}" if turn.error else turn.led_to and f"led to {turn.led_to}"
    result = result or ("the page changed" if turn.changed else "no change was seen")
    thought = f"{turn.notes['thought']} " if turn.notes["thought"] else ""
    return f"{turn.number}. {thought}{turn.actions}: {result}"


def _listing(observation: Observation, marks: Sequence[Element]) -> str:
    """List the marked elements, and what no screenshot shows, such as a closed list's options."""
    marked, lines, unseen = {mark.id for mark in marks}, [], []
    options = _MOST_OPTIONS
    for node in observation.nodes[1:]:
        if node.id in marked:
            value = node.value and shorten(node.value, _LONGEST_TEXT)
            lines.append(str(replace(node, name=shorten(node.name, _LONGEST_TEXT), value=value)))
            options = 0 if node.role in ("combobox", "listbox") else _MOST_OPTIONS
        elif node.role == "option":
            if (options := options + 1) <= _MOST_OPTIONS:
                lines.append(f"\toption {literal(shorten(node.name, _LONGEST_TEXT))}")
        elif node.box is None and node.visible and node.role != CUT:
            unseen.append(str(node))
        elif node.role in ("combobox", "listbox"):
            options = _MOST_OPTIONS
    groups = {"Not in the screenshot:": unseen, "Marks:": lines}
    return "\n\n".join("\n".join([title, *group]) for title, group in groups.items() if group)
