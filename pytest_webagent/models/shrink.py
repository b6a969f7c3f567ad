"""Make a prompt fit a model's context. Sizes are in characters."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from pytest_webagent.core.model import Image, Message
from pytest_webagent.core.truncation import CHARACTERS_PER_TOKEN
from pytest_webagent.models.prompt import arguments_text, parts_of

# The same for every image: its bytes must not change the text that a replay sends.
_IMAGE_SIZE = 1000 * CHARACTERS_PER_TOKEN
_SHORTEST_CUT = 600
_GAP = "\n[... cut to fit the context ...]\n"


def size_of(messages: Sequence[Message]) -> int:
    """A prompt's size in characters, with a fixed size for each image."""
    return sum(
        sum(_IMAGE_SIZE if isinstance(part, Image) else len(part) for part in parts_of(message))
        + sum(len(call.name) + len(arguments_text(call)) for call in message.tool_calls)
        for message in messages
    )


def shrink(messages: Sequence[Message], size: int) -> tuple[Message, ...]:
    """The prompt in `size` characters, or as near to that as it can get.

    The oldest turns go first, then the middle of the longest texts. A turn is a reply and what
    answered it, so a tool call never loses its result. System messages, what comes before the
    first reply, and the last turn all stay.
    """
    kept = list(messages)
    excess = size_of(kept) - size
    replies = [index for index, message in enumerate(kept) if message.role == "assistant"]
    dropped = set()
    for index in range(replies[0], replies[-1]) if replies else ():
        if excess <= 0 and kept[index].role == "assistant":
            break
        if kept[index].role != "system":
            dropped.add(index)
            excess -= size_of([kept[index]])
    kept = [message for index, message in enumerate(kept) if index not in dropped]
    if excess <= 0:
        return tuple(kept)

    lengths = [len(part) for m in kept for part in parts_of(m) if isinstance(part, str)]
    limits = range(_SHORTEST_CUT, max(lengths, default=0))
    fitting = bisect_right(limits, -excess, key=lambda cut: -sum(max(n - cut, 0) for n in lengths))
    limit = _SHORTEST_CUT + max(fitting - 1, 0)
    return tuple(_within(message, limit) for message in kept)


def _within(message: Message, limit: int) -> Message:
    if isinstance(message.content, str):
        return replace(message, content=_cut(message.content, limit))
    parts = [_cut(part, limit) if isinstance(part, str) else part for part in message.content]
    return replace(message, content=parts)


def _cut(text: str, limit: int) -> str:
    """A text with its middle cut out, so that it has at most `limit` characters."""
    if len(text) <= limit:
        return text
    room = limit - len(_GAP)
    start, end = text[: room * 2 // 3], text[-(room // 3) :]
    # Half a line can show half an element's id. Cut between lines if that loses little.
    if (last := start.rfind("\n")) > len(start) * 3 // 4:
        start = start[:last]
    if 0 <= (first := end.find("\n")) < len(end) // 4:
        end = end[first + 1 :]
    return start + _GAP + end
