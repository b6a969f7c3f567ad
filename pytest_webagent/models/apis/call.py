"""One request to a model before it takes an API's form, and what the APIs' modules share."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pytest_webagent.core.model import Message, Tool, ToolCall
from pytest_webagent.models.prompt import images_of, text_of
from pytest_webagent.models.providers import Api, ReasoningForm
from pytest_webagent.models.settings import Reasoning

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
"""OpenAI's cache mark, for the last part of a message."""
ONLY_BREAKPOINTS = {"mode": "explicit"}
"""Without this option, OpenAI also charges for caching the end of the prompt, which changes."""


@dataclass(frozen=True)
class Call:
    """A prompt with its tools and the model's settings, in no API's form yet."""

    api: Api
    model: str
    messages: Sequence[Message]
    tools: Sequence[Tool]
    must_call_tool: bool
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"]
    reasoning: Reasoning | None
    reasoning_form: ReasoningForm
    cache_marks: bool
    returns_thinking: bool = True
    """Whether the reasoning that came with a tool call is sent back with it."""

    @property
    def effort(self) -> str | None:
        """The level of reasoning, in OpenAI's words."""
        return "none" if self.reasoning == "off" else self.reasoning

    def marked(self, *, on_replies: bool = True) -> list[int]:
        """The indexes of the messages that get a cache mark: the first and the three newest.

        Without `on_replies`, an assistant's message cannot hold one.
        """
        wanted: list[int] = []
        markable = None  # An empty message has nowhere to hold a mark, so the one before does.
        for index, message in enumerate(self.messages):
            filled = text_of(message).strip() or (message.role == "user" and images_of(message))
            if filled and (on_replies or message.role != "assistant"):
                markable = index
            if message.cache and markable is not None and markable not in wanted[-1:]:
                wanted.append(markable)
        return wanted[:1] + wanted[1:][-3:] if self.cache_marks else []


def with_thinking(calls: Sequence[ToolCall], fields: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """A reply's tool calls, with its reasoning `fields` stored in the first.

    Providers want the reasoning behind a tool call back, unchanged, with its result.
    """
    kept = {name: value for name, value in fields.items() if value}
    if not calls or not kept:
        return tuple(calls)
    kept |= json.loads(calls[0].thinking or "{}")
    return (replace(calls[0], thinking=json.dumps(kept)), *calls[1:])


def thinking_of(call: Call, used: Sequence[ToolCall], *names: str) -> dict[str, Any]:
    """The reasoning fields of these names that are stored in some tool calls."""
    carried = [json.loads(c.thinking) for c in used if c.thinking and call.returns_thinking]
    return {name: fields[name] for fields in carried[::-1] for name in names if name in fields}
