"""OpenAI's Chat Completions, which every compatible server speaks."""

from typing import Any

from pytest_webagent.core.model import Image, Message, Reply
from pytest_webagent.models.apis.call import (
    BREAKPOINT,
    ONLY_BREAKPOINTS,
    Call,
    thinking_of,
    with_thinking,
)
from pytest_webagent.models.prompt import (
    arguments_text,
    data_url,
    images_of,
    parts_of,
    text_of,
    tool_call_from,
)

PATH = "/chat/completions"

_THINKING = ("reasoning_content", "reasoning_details")  # Kimi's, OpenRouter's
_CLAUDES_MARK = {"cache_control": {"type": "ephemeral"}}


def body(call: Call) -> dict[str, Any]:
    """The JSON body of a Chat Completions request. Fields that are None are not sent."""
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
        }
        for t in call.tools
    ]
    claude = "anthropic/" in call.model.lower()
    marked = call.marked(on_replies=claude)
    return {
        "model": call.model,
        call.max_tokens_field: call.max_tokens,
        "temperature": call.temperature,
        "top_p": call.top_p,
        **_reasoning(call),
        "tools": tools or None,
        "tool_choice": "required" if call.must_call_tool else None,
        "prompt_cache_options": ONLY_BREAKPOINTS if marked and not claude else None,
        "messages": _messages(call, dict.fromkeys(marked, _CLAUDES_MARK if claude else BREAKPOINT)),
    }


def _reasoning(call: Call) -> dict[str, Any]:
    if call.reasoning is None:
        return {}
    if call.reasoning_form == "switch":
        return {"thinking": {"type": "disabled" if call.reasoning == "off" else "enabled"}}
    if call.reasoning_form == "object":
        return {"reasoning": {"effort": call.effort}}
    return {"reasoning_effort": call.effort}


def _messages(call: Call, marks: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    shown: list[Image] = []
    for index, message in enumerate(call.messages):
        sent.append(_message(call, message, marks.get(index)))
        # A tool's result holds only text, so its images follow the last of the results.
        if message.role == "tool":
            shown += images_of(message)
            if shown and [m.role for m in call.messages[index + 1 : index + 2]] != ["tool"]:
                sent.append({"role": "user", "content": [_part(image) for image in shown]})
                shown = []
    return sent


def _message(call: Call, message: Message, mark: dict[str, Any] | None) -> dict[str, Any]:
    # Text goes as one string where it can: not every server takes a list of parts.
    content: Any = text_of(message)
    if message.role != "tool" and images_of(message):
        content = [_part(part) for part in parts_of(message) if part]
    if mark:
        content = [_part(content)] if isinstance(content, str) else content
        content[-1] |= mark
    sent: dict[str, Any] = {"role": message.role, "content": content}
    if message.role == "tool":
        sent["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        sent["content"] = content or None
        sent["tool_calls"] = [
            {
                "id": used.id,
                "type": "function",
                "function": {"name": used.name, "arguments": arguments_text(used)},
                **thinking_of(call, [used], "extra_content"),
            }
            for used in message.tool_calls
        ]
    return sent | thinking_of(call, message.tool_calls, *_THINKING)


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    detail = {} if part.detail == "auto" else {"detail": part.detail}
    return {"type": "image_url", "image_url": {"url": data_url(part), **detail}}


def read(reply: dict[str, Any]) -> Reply:
    """The reply in a Chat Completions response."""
    choice = (reply.get("choices") or [{}])[0]
    message, finish = choice.get("message") or {}, choice.get("finish_reason")
    text = _text(message.get("content"))
    if message.get("refusal") or finish == "content_filter":
        return Reply(_text(message.get("refusal")) or text, stop_reason="refusal")
    calls = [tool_call_from(call) for call in message.get("tool_calls") or ()]
    return Reply(
        text,
        with_thinking(calls, {name: message.get(name) for name in _THINKING}),
        stop_reason="length" if finish == "length" else "end",
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
    )


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""
