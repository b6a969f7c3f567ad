"""The `generic` agent, which has a flag for each part of its prompt, named as in AgentLab."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
    tree_within,
    with_notes,
)
from pytest_webagent.agents.prompts import passages
from pytest_webagent.agents.scaling import ScaledView
from pytest_webagent.core.agent import Decision
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.model import Image, Message, Model, Reply
from pytest_webagent.core.observation import Element, Observation

Preset = Literal["default", "minimal", "agentlab", "vision", "thorough"]
_TREE, _HTML = "Page:\n", "HTML:\n"


@dataclass(frozen=True, kw_only=True)
class Flags:
    """The generic agent's settings, each of which turns a part of its prompt on or off."""

    # What it is shown of the page.
    use_ax_tree: bool = True
    use_html: bool = False
    use_screenshot: bool = False
    use_som: bool = False
    openai_vision_detail: Literal["auto", "low", "high"] = "auto"
    extract_coords: Literal["false", "center", "box"] = "false"
    extract_visible_tag: bool = False
    extract_clickable_tag: bool = True
    filter_visible_elements_only: bool = False
    filter_with_bid_only: bool = False
    filter_som_only: bool = False
    use_tabs: bool | None = None
    use_focused_element: bool = True
    use_error_logs: bool = True
    # What it is shown of earlier steps.
    use_history: bool = True
    use_action_history: bool = True
    use_think_history: bool = False
    use_past_error_logs: bool = False
    # What it writes beside its action.
    use_thinking: bool = True
    use_plan: bool = False
    use_memory: bool = False
    use_criticise: bool = False
    # Its instructions.
    use_abstract_example: bool = True
    use_concrete_example: bool = True
    use_hints: bool = False
    be_cautious: bool = True
    extra_instructions: str = ""
    # Its actions.
    actions: str | None = None
    multi_actions: bool | None = None
    long_description: bool = True
    individual_examples: bool = False
    use_tools: bool = False
    max_prompt_tokens: int = 40_000
    max_retry: int = 4


_AGENTLAB = {"extract_visible_tag": True, "use_hints": True, "long_description": False}
PRESETS: dict[Preset, dict[str, Any]] = {
    "default": {},
    "minimal": {
        "use_thinking": False,
        "use_abstract_example": False,
        "use_focused_element": False,
        "long_description": False,
    },
    "agentlab": _AGENTLAB,
    "vision": {**_AGENTLAB, "use_screenshot": True, "use_som": True},
    "thorough": dict.fromkeys(
        ("use_plan", "use_memory", "use_criticise", "use_hints", "use_past_error_logs"), True
    ),
}


def notes_for(flags: Flags) -> dict[str, str]:
    """Return the notes that the model must write before its action, each with its description."""
    wanted = {
        "think": flags.use_thinking,
        "plan": flags.use_plan,
        "step": flags.use_plan,
        "memory": flags.use_memory,
        "action_draft": flags.use_criticise,
        "criticise": flags.use_criticise,
    }
    return {name: passages("generic")[name] for name, on in wanted.items() if on}


def instructions(flags: Flags, observation: Observation) -> str:
    """Build the generic agent's system prompt, which is the same at every step."""
    words, several = passages("generic"), observation.allowed_actions.several
    parts = [words["role"], _actions(flags, observation)]
    if several and flags.be_cautious:
        parts.append(words["caution"])
    if flags.extract_coords != "false":
        parts.append(words[f"coords {flags.extract_coords}"])
    if flags.use_hints:
        parts.append(words["hints"])
    if not flags.use_tools:
        parts += _form(flags, observation)
    return "\n\n".join(filter(None, [*parts, flags.extra_instructions]))


def _actions(flags: Flags, observation: Observation) -> str:
    """Build the part of the system prompt that lists the allowed actions."""
    allowed = observation.allowed_actions
    count = "several" if allowed.several else "one"
    lines = [passages("generic")[f"{count} {'tools' if flags.use_tools else 'actions'}"]]
    for definition in allowed.definitions:
        example = flags.individual_examples and passages("action_examples").get(definition.name)
        if not flags.use_tools:  # A tool's schema says the same.
            summary = f": {definition.summary}" if flags.long_description else ""
            lines.append(definition.usage + summary)
        if example:
            lines.append(f"  Example: {example}")
    return "\n".join(lines) + observation.action_notes


def _form(flags: Flags, observation: Observation) -> list[str]:
    """Build the parts of the system prompt that show the format of a reply."""
    words, notes = passages("generic"), notes_for(flags)
    parts = []
    if flags.use_abstract_example:
        parts.append(_tags(words["form"], notes | {"action": words["action"]}))
    else:
        tags = ", ".join(f"<{name}></{name}>" for name in (*notes, "action"))
        parts.append(words["bare form"].format(tags=tags))
    if flags.use_concrete_example:
        names = observation.allowed_actions.names
        call = passages("action_examples")[
            next((name for name in ("click", "mouse_click") if name in names), "noop")
        ]
        example = {name: words.get(f"example {name}", call) for name in (*notes, "action")}
        parts.append(_tags(words["example"], example))
    return parts


def _tags(title: str, contents: dict[str, str]) -> str:
    return "\n".join([title, *(f"<{name}>{text}</{name}>" for name, text in contents.items())])


class PageText:
    """Renders an observation's tree and HTML for the prompt, as the agent's flags choose."""

    def __init__(self, observation: Observation, flags: Flags) -> None:
        self._observation, self._flags = observation, flags

    def __call__(self, room: int | None) -> str:
        """Render the page in at most `room` characters. The HTML is cut first, down to a third."""
        html = self._observation.html if self._flags.use_html else ""
        room = room and room - len(f"{_TREE}\n\n{_HTML}")
        parts, tree = [], ""
        if self._flags.use_ax_tree:
            tree = tree_within(self._nodes, room and room - min(len(html), room // 3))
            parts.append(_TREE + tree)
        if self._flags.use_html:
            parts.append(
                _HTML + clipped(html, room and room - len(tree), self._first_in_view(html))
            )
        return "\n\n".join(parts)

    def _first_in_view(self, html: str) -> int:
        """Return the offset in the HTML of the first element that is in the viewport."""
        for element in self._observation.elements:
            if element.visible and (found := html.find(f'bid="{element.id}"')) >= 0:
                return max(html.rfind("<", 0, found), 0)
        return 0

    @cached_property
    def _nodes(self) -> list[Element]:
        """The tree's nodes that pass the filter flags. Children of a dropped node move up."""
        flags = self._flags
        nodes: list[Element] = []
        marked = {mark.id for mark in marks_of(self._observation)} if flags.filter_som_only else ()
        ancestors: list[int] = []
        for node in self._observation.nodes:
            while ancestors and ancestors[-1] >= node.depth:
                ancestors.pop()
            unwanted = (
                (flags.filter_visible_elements_only and node.box and not node.visible)
                or (flags.filter_with_bid_only and node.box and not node.id)
                or (flags.filter_som_only and node.box and node.id not in marked)
            )
            if not (unwanted and nodes):
                nodes.append(self._tagged(node, len(ancestors)))
                ancestors.append(node.depth)
        return nodes

    def _tagged(self, node: Element, depth: int) -> Element:
        """Return a copy of a node with the coordinates and tags that the flags ask for."""
        flags, box = self._flags, node.box
        tags: dict[str, object] = {}
        if node.id and box and flags.extract_coords == "center":
            tags["center"] = "({:.0f},{:.0f})".format(*box.center)
        if node.id and node.visible and flags.extract_visible_tag:
            tags["visible"] = True
        return replace(
            node,
            depth=depth,
            properties={**node.properties, **tags},
            clickable=node.clickable and flags.extract_clickable_tag,
            drawn=node.drawn or bool(node.id and flags.extract_coords == "box"),
        )


class GenericAgent(PromptedAgent):
    """A flag for each part of the prompt, with AgentLab's names. A flag beats the preset."""

    def __init__(self, model: Model, preset: Preset = "default", **settings: Any) -> None:
        if preset not in PRESETS:
            raise InputError(f"generic: {unknown('preset', preset, PRESETS)}")
        self.flags = flags = Flags(**PRESETS[preset] | settings)
        super().__init__(model, flags.max_prompt_tokens, flags.max_retry)
        if flags.use_screenshot or flags.use_som:
            self.require_images("generic sends them with use_screenshot or use_som")
        elif not (flags.use_ax_tree or flags.use_html):
            raise InputError(
                "generic would see nothing of the page: turn on use_ax_tree, use_html or "
                "use_screenshot"
            )

    # Each flag is a setting of its own, for the command line and `webagent list`.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            *list(inspect.signature(__init__).parameters.values())[:-1],
            *inspect.signature(Flags).parameters.values(),
        ]
    )

    @classmethod
    def limits(cls, **settings: Any) -> dict[str, Any]:
        limits = {"actions": settings.get("actions"), "multi_action": settings.get("multi_actions")}
        return {name: value for name, value in limits.items() if value is not None}

    async def act(self, observation: Observation) -> Decision:
        scaled = ScaledView(observation, self.model) if self.needs_screenshot else None
        observation = scaled.observation if scaled else observation
        self.history.see(observation)
        flags, asked = self.flags, notes_for(self.flags)
        system = Message("system", instructions(flags, observation), cache=True)
        goal, rest = self.goal_of(observation), self._after_the_page(observation)

        def build(turns: Sequence[Turn], page: str) -> list[Message]:
            # An empty page would lose its joint, which must be counted.
            return [system, Message("user", [*goal, self._past(turns), page or " ", *rest])]

        def read(reply: Reply) -> ParsedReply:
            actions, notes = read_reply(reply, ["think", *asked], observation.tools)
            observation.allowed_actions.admit(actions)
            return actions, notes | {"think": notes.get("think") or reply.reasoning}

        tools = with_notes(observation.tools, asked) if flags.use_tools else ()
        actions, notes = await self.ask(
            observation, build, PageText(observation, flags), read, tools
        )
        self.history.add(observation, actions, notes)
        return Decision(scaled.on_page(actions) if scaled else actions, notes["think"])

    def _past(self, turns: Sequence[Turn]) -> str:
        """Render the earlier steps, with the details that the history flags ask for."""
        flags, lines = self.flags, []
        for turn in turns:
            parts = {
                "thought": flags.use_history and flags.use_think_history and turn.notes["think"],
                "action": flags.use_history and flags.use_action_history and turn.actions,
                "error": flags.use_history and flags.use_past_error_logs and turn.error,
                "memory": flags.use_memory and turn.notes.get("memory"),
            }
            if shown := [f"{name}: {text}" for name, text in parts.items() if text]:
                lines.append(f"{turn.number}. " + "\n   ".join(shown))
        if flags.use_history and not self.history.turns:
            return "Earlier steps: none."
        return "\n".join(["Earlier steps:", *lines]) if lines else ""

    def _after_the_page(self, observation: Observation) -> list[str | Image]:
        """Build the end of the prompt: screenshot, tabs, focus, plan and last error."""
        flags = self.flags
        parts: list[str | Image] = []
        if self.needs_screenshot and (image := observation.screenshot):
            if flags.use_som:
                image = draw_marks(image, marks_of(observation))
            title = "Screenshot, with a bid at each box:" if flags.use_som else "Screenshot:"
            parts += [title, Image(image, flags.openai_vision_detail)]
        if flags.use_tabs or (flags.use_tabs is None and len(observation.tabs) > 1):
            parts.append(tabs_of(observation))
        if flags.use_focused_element:
            focused = [each.id for each in observation.elements if "focused" in each.properties]
            parts.append(f"Focused element: {focused[-1] if focused else 'none'}")
        if flags.use_plan:
            plan, step = self.history.latest("plan"), self.history.latest("step") or "1"
            parts.append(f"Your plan, at step {step}:\n{plan}" if plan else "You have no plan yet.")
        if flags.use_error_logs and observation.error:
            parts.append(f"Your last action failed: {note(observation.error)}")
        return parts
