"""The base of the built-in agents that ask a model: their history, prompt budget and retries.

Sizes are in characters, at four to a token.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_webagent.core.actions import Action
from pytest_webagent.core.agent import actions_in, arguments_of, text_of
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.model import Image, Message, Model, Reply, Tool, ToolCall
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.text import literal
from pytest_webagent.core.truncation import CHARACTERS_PER_TOKEN, FEWEST_TOKENS, fit, shorten
from pytest_webagent.models.shrink import size_of

LONGEST_NOTE = 1000
"""The most characters of any one text that the history carries from step to step."""
ParsedReply = tuple[tuple[Action, ...], dict[str, str]]
"""The actions in a model's reply, and the notes that it wrote beside them."""
FEWEST_PROMPT_TOKENS = 500
_LONGEST_FEEDBACK = 400
_LONGEST_TAB = 200
_MOST_TABS = 20


@dataclass
class Turn:
    """One earlier step as an agent remembers it: where it was, what it did, and the result."""

    number: int
    url: str
    actions: str
    notes: Mapping[str, str]
    """What the model wrote beside its actions, such as its thought or plan, by name."""
    error: str = ""
    led_to: str = ""
    """The address that the step led to, or empty if the address did not change."""
    changed: bool = True


class History:
    """The turns that an agent has taken so far in an episode."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._state: object = None

    def see(self, observation: Observation) -> None:
        """Record the result of the last turn from the observation that followed it."""
        boxes = [node.box for node in observation.nodes]
        # Not the screenshot: a blinking caret would make a replay's prompt differ.
        state = hash((observation.url, observation.tabs, observation.tree, *boxes))
        if self.turns:
            last, url = self.turns[-1], note(observation.url)
            last.error, last.changed = note(observation.error or ""), state != self._state
            last.led_to = "" if url == last.url else url
        self._state = state

    def add(
        self, observation: Observation, actions: Sequence[Action], notes: Mapping[str, str]
    ) -> None:
        text = note("; ".join(map(str, actions)))
        kept = {name: note(value) for name, value in notes.items()}
        self.turns.append(Turn(len(self.turns) + 1, note(observation.url), text, kept))

    def latest(self, name: str) -> str:
        """Return the newest note of this name, such as the plan, or an empty text."""
        return next((turn.notes[name] for turn in self.turns[::-1] if turn.notes.get(name)), "")

    def is_idle(self, steps: int) -> bool:
        """Tell whether the last `steps` turns all left the page unchanged."""
        return len(self.turns) >= steps and not any(turn.changed for turn in self.turns[-steps:])


def note(text: str) -> str:
    """Shorten a text to the length that the history keeps."""
    return shorten(text.strip(), LONGEST_NOTE)


Build = Callable[[Sequence[Turn], str], list[Message]]
"""A function that builds the prompt from the turns that fit and the text of the page."""
Page = Callable[[int | None], str]
"""A function that renders the page in at most the given number of characters."""

_SMALLEST_PAGE = FEWEST_TOKENS * CHARACTERS_PER_TOKEN
_HISTORY_SHARE = 1 / 3
_JOINTS = 200  # For what joins the parts of a message, which differs from one API to another.
_CUT = "…[cut]"


def fitted(build: Build, turns: Sequence[Turn], page: Page, room: int) -> list[Message]:
    """Build a prompt of at most `room` characters, dropping the oldest turns first.

    The page is cut only to leave the history up to a third of the room.
    """
    room -= _JOINTS
    whole, bare = page(None), size_of(build((), ""))
    left = room - bare
    least = min(len(whole), _SMALLEST_PAGE)
    if left < least:
        short = (least - left) // CHARACTERS_PER_TOKEN + 1
        problem = f"the goal and instructions leave no room for the page, by {short} tokens"
        advice = "Raise max_prompt_tokens, or the model's context_length"
        raise EpisodeStop(Ending.CONTEXT_OVERFLOW, f"{problem}. {advice}")
    most = bare + max(left - len(whole), min(int(left * _HISTORY_SHARE), left - least))
    first = bisect_left(
        range(len(turns)), True, key=lambda n: size_of(build(turns[n:], "")) <= most
    )
    left = room - size_of(build(turns[first:], ""))
    return build(turns[first:], whole if len(whole) <= left else clipped(page(left), left))


def tree_within(nodes: Sequence[Element], room: int | None) -> str:
    """Render a page's tree in at most `room` characters, keeping what is in view longest."""
    if room is not None:
        nodes = fit(nodes, max(room, _SMALLEST_PAGE) // CHARACTERS_PER_TOKEN)
    return clipped("\n".join("\t" * node.depth + str(node) for node in nodes), room)


def clipped(text: str, room: int | None, start: int = 0) -> str:
    """Cut a text to `room` characters, keeping the part from `start` on and marking each cut."""
    if room is None or len(text) <= room:
        return text
    length = max(room - 2 * len(_CUT), 0)
    start = min(start, len(text) - length)
    end = start + length
    return ((_CUT if start else "") + text[start:end] + (_CUT if end < len(text) else ""))[:room]


def with_notes(tools: Iterable[Tool], notes: Mapping[str, str]) -> list[Tool]:
    """Add a parameter for each note to every tool. `notes` maps names to descriptions."""
    # The notes come first, so that the model writes them before it chooses.
    extra = {name: {"type": "string", "description": text} for name, text in notes.items()}
    return [
        replace(
            tool,
            parameters={**tool.parameters, "properties": extra | tool.parameters["properties"]},
        )
        for tool in tools
    ]


def read_reply(reply: Reply, names: Sequence[str], tools: Sequence[Tool]) -> ParsedReply:
    """Split a reply into its actions and the named notes, from tags or tool arguments.

    A parameter of one of `tools` is never taken for a note of the same name.
    """
    own = {tool.name: tool.parameters["properties"] for tool in tools}
    notes = {name: text for name in names if (text := _tagged(reply.text, name))}
    calls = tuple(
        _without_notes(call, [name for name in names if name not in own.get(call.name, ())], notes)
        for call in reply.tool_calls
    )
    return actions_in(replace(reply, tool_calls=calls)), notes


def _tagged(text: str, name: str) -> str:
    if opening := re.search(f"<{name}>", text, re.IGNORECASE):
        rest = text[opening.end() :]
        return re.split(f"</{name}>|<action>", rest, maxsplit=1, flags=re.IGNORECASE)[0].strip()
    return ""


def _without_notes(call: ToolCall, names: Sequence[str], notes: dict[str, str]) -> ToolCall:
    """Move the note arguments of a tool call into `notes`, and return the call without them."""
    try:
        arguments = arguments_of(call)
    except ActionError:
        return call
    for name in names:
        if name in arguments:
            notes.setdefault(name, str(arguments.pop(name) or ""))
    return replace(call, arguments=arguments)


class PromptedAgent:
    """An agent that keeps a history, fits its prompt to a budget and retries bad replies."""

    needs_screenshot = False

    def __init__(self, model: Model, max_prompt_tokens: int, max_retry: int) -> None:
        if max_prompt_tokens < FEWEST_PROMPT_TOKENS:
            problem = f"must be {FEWEST_PROMPT_TOKENS} or more, not {max_prompt_tokens}"
            raise InputError(f"the agent's max_prompt_tokens {problem}")
        if max_retry < 1:
            raise InputError(f"the agent's max_retry must be 1 or more, not {max_retry}")
        self.model = model
        self.history = History()
        self.takes_images: bool = getattr(model, "takes_images", True)
        self._max_retry = max_retry
        self._tokens = min(max_prompt_tokens, _room_in(model) or max_prompt_tokens)

    @classmethod
    def check_settings(cls, model: Model, **settings: Any) -> None:
        cls(model, **settings)

    def require_images(self, why: str) -> None:
        """Ask for screenshots, or raise an InputError if the model takes no images."""
        if not self.takes_images:
            raise InputError(
                f"{self.model.name} takes no images, and {why}. Choose another model or agent, "
                "or give the model the setting images=true if it does take them."
            )
        self.needs_screenshot = True

    def goal_of(self, observation: Observation) -> list[str | Image]:
        """Return the goal as parts of a message, with its pictures if the model takes them."""
        goal, images = f"Goal: {observation.goal}", observation.goal_images
        if images and not self.takes_images:
            return [f"{goal}\n(The goal comes with pictures, which you cannot be shown.)"]
        return [f"{goal}\nThe goal's pictures:", *images] if images else [goal]

    async def ask(
        self,
        observation: Observation,
        build: Build,
        page: Page,
        read: Callable[[Reply], ParsedReply],
        tools: Sequence[Tool] = (),
    ) -> ParsedReply:
        """Ask the model until `read` accepts a reply, telling it each time what was wrong."""
        room = self._tokens * CHARACTERS_PER_TOKEN
        room -= len(json.dumps([vars(tool) for tool in tools])) if tools else 0
        feedback: list[Message] = []

        def with_feedback(turns: Sequence[Turn], text: str) -> list[Message]:
            return [*map(_joined, build(turns, text)), *feedback]

        for _ in range(self._max_retry):
            prompt = fitted(with_feedback, self.history.turns, page, room)
            reply = await self.model.complete(prompt, tools=tools)
            try:
                return read(reply)
            except ActionError as error:
                problem = clipped(str(error), _LONGEST_FEEDBACK)
            said = clipped(text_of(reply), _LONGEST_FEEDBACK, start=len(reply.text))
            feedback += [
                Message("assistant", said or "(nothing)"),
                Message("user", f"Nothing was done: {problem}\nAnswer again."),
            ]
            if sum(len(message.content) for message in feedback) > room // 4:
                del feedback[:-2]
        message = f"{self._max_retry} replies in a row held no allowed action: {problem}"
        raise EpisodeStop(Ending.UNPARSABLE, message)


def tabs_of(observation: Observation) -> str:
    """Render the list of open tabs for a prompt."""
    lines = [
        clipped(
            f"{index}{' (active)' if tab.active else ''}: {literal(tab.title)} {tab.url}",
            _LONGEST_TAB,
        )
        for index, tab in enumerate(observation.tabs)
        if index < _MOST_TABS or tab.active
    ]
    return "\n".join(["Tabs:", *lines])


def _room_in(model: Model) -> int | None:
    """Return the tokens that a model's context leaves for the prompt, or None if unknown."""
    length: int | None = getattr(model, "context_length", None)
    if not length:
        return None
    return max(length - (getattr(model, "max_tokens", None) or length // 8), 1)


def _joined(message: Message) -> Message:
    """Merge a message's adjacent texts, so that every provider's API gets the same prompt."""
    parts: list[str | Image] = []
    for part in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(part, str) and parts and isinstance(parts[-1], str):
            parts[-1] += f"\n\n{part}" if part else ""
        elif part:
            parts.append(part)
    alone = parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts
    return replace(message, content=alone)
