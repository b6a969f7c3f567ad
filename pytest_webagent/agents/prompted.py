"""What the built-in agents that ask a model have in common."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pytest_webagent.agents.fitting import Build, Page, clipped, fitted
from pytest_webagent.agents.history import History, Turn
from pytest_webagent.agents.notes import Reading
from pytest_webagent.core.agent import text_of
from pytest_webagent.core.budget import CHARACTERS_PER_TOKEN
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.model import Image, Message, Model, Reply, Tool
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.printable import literal
from pytest_webagent.models.model import ProviderModel

FEWEST_PROMPT_TOKENS = 500
_LONGEST_FEEDBACK = 400
_LONGEST_TAB = 200
_MOST_TABS = 20


class PromptedAgent:
    """Keeps the history, holds each prompt to the budget, and asks again after a bad reply."""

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
        if not self.takes_images:
            raise InputError(
                f"{self.model.name} takes no images, and {why}. Choose another model or agent, "
                "or give the model the setting images=true if it does take them."
            )
        self.needs_screenshot = True

    def goal_of(self, observation: Observation) -> list[str | Image]:
        goal, images = f"Goal: {observation.goal}", observation.goal_images
        if images and not self.takes_images:
            return [f"{goal}\n(The goal comes with pictures, which you cannot be shown.)"]
        return [f"{goal}\nThe goal's pictures:", *images] if images else [goal]

    async def ask(
        self,
        observation: Observation,
        build: Build,
        page: Page,
        read: Callable[[Reply], Reading],
        tools: Sequence[Tool] = (),
    ) -> Reading:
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
    """A model's context, less what its reply may take."""
    length: int | None = getattr(model, "context_length", None)
    if not length:
        return None
    reply = model.spec.settings.get("max_tokens", "") if isinstance(model, ProviderModel) else ""
    return max(length - (int(reply) if reply.isdecimal() else length // 8), 1)


def _joined(message: Message) -> Message:
    """Texts that follow each other as one, so that every API gets the same prompt."""
    parts: list[str | Image] = []
    for part in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(part, str) and parts and isinstance(parts[-1], str):
            parts[-1] += f"\n\n{part}" if part else ""
        elif part:
            parts.append(part)
    alone = parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts
    return replace(message, content=alone)
