"""Anthropic's Messages API, which Bedrock serves too."""

import re
from typing import Any

from pytest_webagent.core.model import Image, Message, Reply, ToolCall
from pytest_webagent.models.apis.call import Call, thinking_of, with_thinking
from pytest_webagent.models.prompt import arguments_from, encoded, parts_of
from pytest_webagent.models.providers import THINKS_BY_DEFAULT_NAMES, matches

PATH = "/v1/messages"

_REPLY_TOKENS = 4096  # The API has no default of its own.
_LEAST_BUDGET = 1024
_BUDGETS = {
    "minimal": 1024,
    "low": 2048,
    "medium": 4096,
    "high": 8192,
    "xhigh": 12288,
    "max": 16384,
}
_THINKING = ("thinking", "redacted_thinking")


def body(call: Call) -> dict[str, Any]:
    """The JSON body of a Messages request. Fields that are None are not sent."""
    system: list[dict[str, Any]] = []
    turns: list[dict[str, Any]] = []
    marked = call.marked()
    for index, message in enumerate(call.messages):
        if not (blocks := _blocks(call, message)):
            continue
        if index in marked:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
        role = "user" if message.role == "tool" else message.role
        if role == "system":
            system += blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    tools = [
        {"name": t.name, "description": t.description, "input_schema": t.parameters}
        for t in call.tools
    ]
    # A model that thinks unasked does so out of the same limit as its answer.
    unasked = "max" if matches(THINKS_BY_DEFAULT_NAMES, call.model) else ""
    budget = _BUDGETS.get(call.reasoning or unasked, 0)
    max_tokens = call.max_tokens or _REPLY_TOKENS + budget
    return {
        "model": call.model,
        "max_tokens": max_tokens,
        "temperature": call.temperature,
        "top_p": call.top_p,
        **_reasoning(call, max(min(budget, max_tokens * 4 // 5), _LEAST_BUDGET)),
        "tools": tools or None,
        "tool_choice": {"type": "any"} if call.must_call_tool else None,
        "system": system or None,
        "messages": turns,
    }


def _reasoning(call: Call, budget: int) -> dict[str, Any]:
    if call.reasoning is None:
        return {}
    if call.reasoning == "off":
        off = "between_tools" if call.reasoning_form == "between_tools" else "disabled"
        return {"thinking": {"type": off}}
    if call.reasoning_form == "budget":
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    effort = "low" if call.reasoning == "minimal" else call.reasoning
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}


def _blocks(call: Call, message: Message) -> list[dict[str, Any]]:
    # The API refuses a text block that is blank.
    blocks = [_block(p) for p in parts_of(message) if isinstance(p, Image) or p.strip()]
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _id(message.tool_call_id)}
        return [{**result, "content": blocks} if blocks else result]
    for used in message.tool_calls:
        arguments = arguments_from(used.arguments)
        given = {"text": arguments} if isinstance(arguments, str) else arguments
        blocks.append({"type": "tool_use", "id": _id(used.id), "name": used.name, "input": given})
    return [*thinking_of(call, message.tool_calls, "blocks").get("blocks", []), *blocks]


def _id(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)


def _block(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    media_type, data = encoded(part)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def read(reply: dict[str, Any]) -> Reply:
    """The reply in a Messages response."""
    blocks = reply.get("content") or []
    calls = [
        ToolCall(block["name"], arguments_from(block.get("input")), block.get("id") or "")
        for block in blocks
        if block["type"] == "tool_use"
    ]
    stop = reply.get("stop_reason")
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    if stop == "refusal":
        details = reply.get("stop_details") or {}
        why = (details.get("category"), details.get("explanation"), text)
        return Reply(": ".join(filter(None, why)), stop_reason="refusal")
    cut = stop in ("max_tokens", "model_context_window_exceeded")
    return Reply(
        text,
        with_thinking(calls, {"blocks": [b for b in blocks if b["type"] in _THINKING]}),
        stop_reason="length" if cut else "end",
        reasoning="\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
    )
