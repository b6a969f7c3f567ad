"""A raw exchange with a provider as text that a person can read in a trace."""

import json
from collections.abc import Iterator
from typing import Any

from pytest_webagent.models.usage import content_from, documents_in

_TEXT_FIELDS = (
    *("reasoning_content", "reasoning", "thinking", "text", "refusal", "content", "summary"),
    *("choices", "message", "delta", "output", "tool_calls", "function"),
    *("candidates", "parts", "functionCall", "toolUse"),
)
_PROMPT_FIELDS = ("messages", "input", "prompt", "contents")
_LONGEST_RAW_REPLY = 2000


def prompt_text(request: bytes) -> str:
    """The text of a model request, with each message under its role."""
    body = content_from(request)
    if not isinstance(body, dict) or not any(map(body.get, _PROMPT_FIELDS)):
        return request.decode(errors="replace")
    turns = [
        ("system", body.get("system") or body.get("instructions") or body.get("systemInstruction"))
    ]
    messages = next(filter(None, map(body.get, _PROMPT_FIELDS)))
    for message in messages if isinstance(messages, list) else [messages]:
        role = message.get("role") or message.get("type") if isinstance(message, dict) else "user"
        turns.append((str(role or "user"), message))
    return "\n\n".join(f"[{role}]\n" + "\n".join(_texts(part)) for role, part in turns if part)


def reply_text(response: bytes) -> str:
    """The text of a reply. For an API whose form is unknown, the start of the response."""
    body = content_from(response)
    documents = [body] if isinstance(body, dict) else documents_in(response)
    if not any(name in each for each in documents for name in _TEXT_FIELDS):
        pieces = [each["response"] for each in documents if isinstance(each.get("response"), str)]
        return "".join(pieces) or response[:_LONGEST_RAW_REPLY].decode(errors="replace")
    if isinstance(body, dict):
        return "\n".join(_texts(body))
    # The other events of a stream repeat what its deltas have said.
    return "".join(_texts([each for each in documents if "delta" in each or "type" not in each]))


def _texts(value: Any) -> Iterator[str]:
    """The texts in a part of a request or reply, with images and tool calls in short form."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        arguments = value.get("arguments", value.get("input", value.get("args")))
        if "image" in str(value.get("type")) or value.keys() & {"inlineData", "inline_data"}:
            yield "[image]"
        elif "name" in value and arguments is not None:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield f"{value['name']} {text}"
        else:
            for name in filter(value.get, _TEXT_FIELDS):
                yield from _texts(value[name])
