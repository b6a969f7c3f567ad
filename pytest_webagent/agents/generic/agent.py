"""The generic agent's step: what changes in its prompt, and how the reply is read."""

import inspect
from collections.abc import Sequence
from typing import Any

from pytest_webagent.agents.generic.flags import PRESETS, Flags, Preset
from pytest_webagent.agents.generic.instructions import instructions, notes_for
from pytest_webagent.agents.generic.page import PageText
from pytest_webagent.agents.history import Turn, note
from pytest_webagent.agents.marks import draw_marks, marks_of
from pytest_webagent.agents.notes import Reading, read_reply, with_notes
from pytest_webagent.agents.prompted import PromptedAgent, tabs_of
from pytest_webagent.core.agent import Decision
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.model import Image, Message, Model, Reply
from pytest_webagent.core.observation import Observation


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
        self.history.see(observation)
        flags, asked = self.flags, notes_for(self.flags)
        system = Message("system", instructions(flags, observation), cache=True)
        goal, rest = self.goal_of(observation), self._after_the_page(observation)

        def build(turns: Sequence[Turn], page: str) -> list[Message]:
            # An empty page would lose its joint, which must be counted.
            return [system, Message("user", [*goal, self._past(turns), page or " ", *rest])]

        def read(reply: Reply) -> Reading:
            actions, notes = read_reply(reply, ["think", *asked])
            observation.allowed_actions.admit(actions)
            return actions, notes | {"think": notes.get("think") or reply.reasoning}

        tools = with_notes(observation.tools, asked) if flags.use_tools else ()
        actions, notes = await self.ask(
            observation, build, PageText(observation, flags), read, tools
        )
        self.history.add(observation, actions, notes)
        return Decision(actions, notes["think"])

    def _past(self, turns: Sequence[Turn]) -> str:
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
