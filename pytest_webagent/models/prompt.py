"""Turn any form of prompt into one list of messages, and read their parts."""

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_webagent.core.model import Image, Message, Prompt, ToolCall

_SIGNATURES = {b"\xff\xd8\xff": "jpeg", b"\x89PNG": "png", b"GIF8": "gif", b"RIFF": "webp"}


def messages_of(prompt: Prompt) -> tuple[Message, ...]:
    """The prompt's messages, with an id on every tool call and result."""
    items = [Message("user", prompt)] if isinstance(prompt, str) else prompt
    messages = []
    unanswered: list[str] = []
    for index, item in enumerate(items):
        if not isinstance(item, Message | Mapping):
            raise TypeError(f"a prompt is a string or a list of messages, not of {type(item)}")
        message = item if isinstance(item, Message) else _from_mapping(item)
        if message.role not in ("system", "user", "assistant", "tool"):
            raise ValueError(f"a message cannot have the role {message.role!r}")
        for part in parts_of(message):
            if not isinstance(part, str | Image):
                raise TypeError(f"a message holds strings and Images, not {type(part)}")
        if message.tool_calls:
            calls = tuple(
                replace(call, id=call.id or f"call_{index}_{number}")
                for number, call in enumerate(message.tool_calls)
            )
            message, unanswered = replace(message, tool_calls=calls), [call.id for call in calls]
        elif message.role == "tool" and unanswered:
            message = replace(message, tool_call_id=message.tool_call_id or unanswered[0])
            unanswered = [id_ for id_ in unanswered if id_ != message.tool_call_id]
        messages.append(message)
    if not messages:
        raise ValueError("the prompt has no messages")
    return tuple(messages)


def parts_of(message: Message) -> Sequence[str | Image]:
    return [message.content] if isinstance(message.content, str) else message.content


def text_of(message: Message) -> str:
    return "\n\n".join(part for part in parts_of(message) if isinstance(part, str) and part)


def images_of(message: Message) -> list[Image]:
    return [part for part in parts_of(message) if isinstance(part, Image)]


def encoded(image: Image) -> tuple[str, str]:
    """An image's media type, and its bytes in base64."""
    for signature, kind in _SIGNATURES.items():
        if image.data.startswith(signature):
            return f"image/{kind}", base64.b64encode(image.data).decode()
    raise ValueError("an Image must hold a JPEG, PNG, GIF or WebP file")


def data_url(image: Image) -> str:
    return "data:{};base64,{}".format(*encoded(image))


def arguments_from(value: object) -> Mapping[str, Any] | str:
    """A tool call's arguments as an object, or as the text that was sent if they are none."""
    if isinstance(value, Mapping):
        return value
    if value is None or value == "":
        return {}
    text = value if isinstance(value, str) else json.dumps(value)
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return text


def arguments_text(call: ToolCall) -> str:
    """A tool call's arguments as JSON text."""
    if isinstance(call.arguments, str):
        return call.arguments
    return json.dumps(dict(call.arguments), ensure_ascii=False)


def tool_call_from(call: Mapping[str, Any]) -> ToolCall:
    """Read a tool call in the form of Chat Completions."""
    function = call["function"]
    arguments = arguments_from(function.get("arguments"))
    extra = call.get("extra_content")  # Gemini's signature of its thought, which it wants back.
    thinking = json.dumps({"extra_content": extra}) if extra else ""
    return ToolCall(str(function["name"]), arguments, str(call.get("id") or ""), thinking)


def _from_mapping(item: Mapping[str, Any]) -> Message:
    """Read a message in the form of Chat Completions."""
    role: Any = "system" if item.get("role") == "developer" else item.get("role")
    content = item.get("content") or ""
    parts = [] if isinstance(content, str) else content
    return Message(
        role,
        content if isinstance(content, str) else [_part(part) for part in parts],
        [tool_call_from(call) for call in item.get("tool_calls") or ()],
        item.get("tool_call_id") or "",
        cache=any(isinstance(x, Mapping) and x.get("cache_control") for x in (item, *parts)),
    )


def _part(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    if part.get("type") == "text":
        return part["text"]
    if part.get("type") != "image_url":
        raise ValueError(f"a message's part is of type text or image_url, not {part.get('type')!r}")
    image = part["image_url"]
    image = {"url": image} if isinstance(image, str) else image
    head, _, data = image["url"].partition(";base64,")
    if not head.startswith("data:") or not data:
        raise ValueError("an image_url must be a data: URL in base64; links are not fetched")
    return Image(base64.b64decode(data), image.get("detail") or "auto")
