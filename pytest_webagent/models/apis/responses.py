"""OpenAI's Responses API, used without stored state."""

from collections.abc import Iterator
from typing import Any

from pytest_webagent.core.model import Image, Message, Reply, ToolCall
from pytest_webagent.models.apis.call import (
    BREAKPOINT,
    ONLY_BREAKPOINTS,
    Call,
    thinking_of,
    with_thinking,
)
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
    marked = call.marked(on_replies=False)
    return {
        "model": call.model,
        "store": False,
        "max_output_tokens": call.max_tokens,
        "temperature": call.temperature,
        "top_p": call.top_p,
        "reasoning": {"effort": call.effort} if call.effort else None,
        "tools": tools or None,
        "tool_choice": "required" if call.must_call_tool else None,
        "prompt_cache_options": ONLY_BREAKPOINTS if marked else None,
        "input": [
            item
            for index, message in enumerate(call.messages)
            for item in _items(call, message, marked=index in marked)
        ],
    }


def _items(call: Call, message: Message, *, marked: bool) -> Iterator[dict[str, Any]]:
    content: Any = text_of(message)
    if images_of(message):
        content = [_part(part) for part in parts_of(message) if part]
    if marked:
        content = [_part(content)] if isinstance(content, str) else content
        content[-1] |= BREAKPOINT
    yield from thinking_of(call, message.tool_calls, "items").get("items", ())
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
    elif content or not message.tool_calls:
        phase = thinking_of(call, message.tool_calls, "phase")
        yield {"role": message.role, "content": content, **phase}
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
    why = (reply.get("incomplete_details") or {}).get("reason")
    if (refusal := _joined(items, "refusal", field="refusal")) or why == "content_filter":
        return Reply(refusal, stop_reason="refusal")
    said = [item for item in items if _joined([item], "output_text").strip()]
    # Commentary and the final answer may both spell out the action, which must run only once.
    answer = [item for item in said if item.get("phase") == "final_answer"][-1:]
    answer = answer or [item for item in said if not item.get("phase")] or said[-1:]
    asides = _joined([item for item in said if item not in answer], "output_text")
    calls = [
        ToolCall(item["name"], arguments_from(item.get("arguments")), item.get("call_id") or "")
        for item in items
        if item["type"] == "function_call"
    ]
    # With nothing stored, only encrypted reasoning can be sent back.
    thoughts = [
        {name: item[name] for name in ("type", "id", "summary", "encrypted_content")}
        for item in items
        if item["type"] == "reasoning" and item.get("encrypted_content")
    ]
    return Reply(
        _joined(answer, "output_text"),
        with_thinking(calls, {"items": thoughts, "phase": answer and answer[-1].get("phase")}),
        stop_reason="length" if reply.get("status") == "incomplete" else "end",
        reasoning=f"{_joined(items, 'summary_text', 'reasoning_text')}\n{asides}".strip(),
    )


def _joined(items: list[dict[str, Any]], *kinds: str, field: str = "text") -> str:
    """The text of the items' parts of these kinds. An item that repeats another is left out."""
    texts = (
        "\n".join(
            part[field]
            for key in ("summary", "content")
            for part in item.get(key) or ()
            if part["type"] in kinds
        )
        for item in items
    )
    return "\n".join(filter(None, dict.fromkeys(texts)))
