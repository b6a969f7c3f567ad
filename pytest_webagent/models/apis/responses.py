"""OpenAI's Responses API, used without stored state."""

from collections.abc import Iterator
from typing import Any

from pytest_webagent.core.model import Image, Message, Reply, ToolCall
from pytest_webagent.models.apis.call import Call
from pytest_webagent.models.prompt import (
    arguments_from,
    arguments_text,
    data_url,
    images_of,
    parts_of,
    text_of,
)

PATH = "/responses"


def body(call: Call) -> dict[str, Any]:
    """The JSON body of a Responses request. Fields that are None are not sent."""
    tools = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": False,  # Strict mode would make every optional parameter required.
        }
        for tool in call.tools
    ]
    return {
        "model": call.model,
        "store": False,
        "max_output_tokens": call.max_tokens,
        "temperature": call.temperature,
        "top_p": call.top_p,
        "reasoning": {"effort": call.effort} if call.effort else None,
        "tools": tools or None,
        "tool_choice": "required" if call.must_call_tool else None,
        "input": [item for message in call.messages for item in _items(message)],
    }


def _items(message: Message) -> Iterator[dict[str, Any]]:
    content: Any = text_of(message)
    if images_of(message):
        content = [_part(part) for part in parts_of(message) if part]
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
    elif content or not message.tool_calls:
        yield {"role": message.role, "content": content}
    for used in message.tool_calls:
        arguments = arguments_text(used)
        yield {
            "type": "function_call",
            "call_id": used.id,
            "name": used.name,
            "arguments": arguments,
        }


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": data_url(part), "detail": part.detail}


def read(reply: dict[str, Any]) -> Reply:
    """The reply in a response of the Responses API."""
    items = reply.get("output") or []
    parts = [p for item in items for key in ("summary", "content") for p in item.get(key) or ()]

    def joined(*kinds: str, field: str = "text") -> str:
        return "\n".join(part[field] for part in parts if part["type"] in kinds)

    why = (reply.get("incomplete_details") or {}).get("reason")
    if (refusal := joined("refusal", field="refusal")) or why == "content_filter":
        return Reply(refusal, stop_reason="refusal")
    return Reply(
        joined("output_text"),
        tuple(
            ToolCall(item["name"], arguments_from(item.get("arguments")), item.get("call_id") or "")
            for item in items
            if item["type"] == "function_call"
        ),
        stop_reason="length" if reply.get("status") == "incomplete" else "end",
        reasoning=joined("summary_text", "reasoning_text"),
    )
