"""What an agent sends to a language model and gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self


@dataclass(frozen=True)
class Image:
    """A JPEG, PNG, GIF or WebP picture in a prompt, such as `observation.screenshot`."""

    data: bytes = field(repr=False)
    detail: Literal["auto", "low", "high"] = "auto"


@dataclass(frozen=True)
class Tool:
    """A function that a model may ask to have called."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """The tool's parameters, as a JSON Schema of type object."""


@dataclass(frozen=True)
class ToolCall:
    """A model's request to call one of its tools."""

    name: str
    arguments: Mapping[str, Any] | str
    """The arguments, or the model's own text if that is not a JSON object."""
    id: str = ""
    thinking: str = field(default="", repr=False, compare=False)
    """The opaque reasoning behind the call. Some providers want it back, so pass the call on."""


@dataclass(frozen=True)
class Message:
    """One turn of a conversation with a model."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | Sequence[str | Image] = ""
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str = ""
    """The call that a `tool` message answers."""
    cache: bool = False
    """Whether the prompt is stable up to and including this message, so that it may be cached."""


Prompt = str | Sequence[Message | Mapping[str, Any]]
"""A text, or a list of messages. A mapping is a message in the form of Chat Completions."""


@dataclass(frozen=True)
class Usage:
    """The tokens and cost of one model call, or the sum of several."""

    input_tokens: int = 0
    """Every token of the prompt, those read from or written to a cache included."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = 0.0
    """The cost in dollars, or None when the price is unknown."""

    def __add__(self, other: Self) -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


@dataclass(frozen=True)
class Reply:
    """A model's answer to a prompt."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()
    stop_reason: Literal["end", "tool_calls", "length", "refusal"] = "end"
    reasoning: str = ""


class Model(Protocol):
    """A language model, as agents and judges call it."""

    @property
    def name(self) -> str:
        """The model's `provider/name`, with the settings that change its replies."""

    async def complete(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        """Ask the model for its reply to a prompt."""

    def complete_sync(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        """Ask the model and block until it replies, for an agent whose `act` is not async."""
