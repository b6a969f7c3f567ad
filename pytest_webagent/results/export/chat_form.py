"""Restate a model call of any of the three APIs in the form of Chat Completions.

No text is changed. What that form cannot hold raises InputError, and what no model reads, such as
a cache mark, is left out.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.calls import WholeCall

Json = dict[str, Any]
_API = re.compile(r"/(chat/completions|responses|messages|invoke)/?$")
_ROLES = ("system", "developer", "user", "assistant", "tool")
_UNSEEN = ("conversation", "prompt", "context_management", "mcp_servers", "functions")
"""The fields of a request by which the provider adds to the messages, or edits them."""


class ChatForm:
    """Restates the calls of one episode, in order, as a later one may go on from an earlier."""

    def __init__(self) -> None:
        self._responses: dict[str, list[Json]] = {}

    def of(self, call: WholeCall) -> Json:
        """A call's `messages` with its reply last, and any `tools` and `response_format`."""
        request, response = call.request, call.response
        if not (api := _API.search(call.path)) or not isinstance(request, dict):
            raise InputError(f"{call.path} is not the Chat Completions, Responses or Messages API")
        if response is None:
            raise InputError("a reply broke off, or has an unknown form")
        for name in filter(request.get, _UNSEEN):
            raise InputError(f"a request has `{name}`, so its messages are not all the model saw")
        if api[1] == "chat/completions":
            messages, schema = _from_chat(request, response), request.get("response_format")
        elif api[1] == "responses":
            messages = self._from_responses(request, response)
            schema = (request.get("text") or {}).get("format")
        else:
            messages = _from_messages(request, response)
            schema = (request.get("output_config") or {}).get("format")
        for message in messages:
            if message["role"] not in _ROLES:
                raise _unheld("a message with the role", message["role"])
        more = {"tools": [*map(_tool, request.get("tools") or ())], "response_format": schema}
        return {
            "messages": [message | {"content": _plain(message["content"])} for message in messages],
            **{name: value for name, value in more.items() if value},
        }

    def _from_responses(self, request: Json, response: Json) -> list[Json]:
        earlier: list[Json] = []
        if previous := request.get("previous_response_id"):
            if previous not in self._responses:
                raise InputError("a request goes on from a response that is not of this episode")
            earlier = self._responses[previous]
        given = request.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        messages = [*earlier, *_from_items(items), *_reply(_from_items(response["output"]))]
        self._responses[response.get("id", "")] = messages
        return [*_system(request.get("instructions")), *messages]


def _from_chat(request: Json, response: Json) -> list[Json]:
    if len(response["choices"]) != 1:
        raise InputError("a reply has several choices, and which the agent took is not known")
    messages = []
    for sent in [*request["messages"], response["choices"][0]["message"] | {"role": "assistant"}]:
        for name in filter(sent.get, ("function_call", "audio")):
            raise _unheld("a message with", name)
        message = _message(sent["role"], sent.get("content") or sent.get("refusal"))
        message |= {name: sent[name] for name in ("name", "tool_call_id") if sent.get(name)}
        if reasoning := sent.get("reasoning_content") or sent.get("reasoning"):
            message["reasoning_content"] = reasoning
        for call in sent.get("tool_calls") or ():
            if "function" not in call:
                raise _unheld("a tool call of type", call.get("type"))
            function = call["function"]
            _add_call(message, call.get("id"), function["name"], function.get("arguments", ""))
        messages.append(message)
    return messages


def _from_items(items: Sequence[Json]) -> list[Json]:
    """The messages in the input or output items of the Responses API."""
    messages: list[Json] = []
    for item in items:
        match item.get("type") or "message":
            case "message" if item["role"] == "assistant":
                _turn(messages, "content", "tool_calls")["content"] = _parts(item["content"])
            case "message":
                messages.append(_message(item["role"], item["content"]))
            case "reasoning":
                parts = item.get("content") or item.get("summary") or ()
                _add_reasoning(messages, "\n\n".join(part["text"] for part in parts))
            case "function_call":
                _add_call(_turn(messages), item["call_id"], item["name"], item["arguments"])
            case "function_call_output":
                messages.append(_message("tool", item["output"], tool_call_id=item["call_id"]))
            case kind:
                raise _unheld("an item of type", kind)
    return messages


def _from_messages(request: Json, response: Json) -> list[Json]:
    messages = _system(request.get("system"))
    for sent in request["messages"]:
        messages += _from_blocks(sent["role"], sent["content"])
    return [*messages, *_reply(_from_blocks("assistant", response["content"]))]


def _from_blocks(role: str, content: str | Sequence[Json]) -> list[Json]:
    """The messages in one turn of the Messages API, where a tool's result is a block."""
    if isinstance(content, str):
        return [_message(role, content)]
    messages: list[Json] = []
    for block in content:
        match block["type"]:
            case "thinking" | "redacted_thinking":
                _add_reasoning(messages, block.get("thinking", ""))
            case "tool_use":
                _add_call(_turn(messages), block["id"], block["name"], block["input"])
            case "tool_result":
                result = _message("tool", block.get("content"), tool_call_id=block["tool_use_id"])
                messages.append(result | ({"is_error": True} if block.get("is_error") else {}))
            case _:
                _turn(messages, "tool_calls", role=role)["content"].append(_part(block))
    return messages


def _turn(messages: list[Json], *without: str, role: str = "assistant") -> Json:
    """The last message if it has this role and none of the fields `without`, or else a new one."""
    if not messages or messages[-1]["role"] != role or any(map(messages[-1].get, without)):
        messages.append(_message(role, None))
    return messages[-1]


def _add_reasoning(messages: list[Json], text: str) -> None:
    if text:
        message = _turn(messages, "content", "tool_calls")
        earlier = message.get("reasoning_content")
        message["reasoning_content"] = f"{earlier}\n\n{text}" if earlier else text


def _add_call(message: Json, call_id: str | None, name: str, arguments: object) -> None:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    call = {"id": call_id or "", "type": "function", "function": {"name": name, "arguments": text}}
    message.setdefault("tool_calls", []).append(call)


def _message(role: str, content: str | Sequence[Json] | None, **more: str) -> Json:
    return {"role": role, "content": _parts(content), **more}


def _system(content: str | Sequence[Json] | None) -> list[Json]:
    return [_message("system", content)] if content else []


def _reply(messages: list[Json]) -> list[Json]:
    """A reply's messages. One that says nothing is still a message."""
    return messages or [_message("assistant", None)]


def _parts(content: str | Sequence[Json] | None) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [_part(part) for part in content or ()]


def _part(part: Mapping[str, Any]) -> Json:
    match part:
        case {"type": "text" | "input_text" | "output_text", "text": text} | {"refusal": text}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            detail = image.get("detail")
        case {"type": "image_url" | "input_image", "image_url": str(url)} | {
            "type": "image",
            "source": {"type": "url", "url": url},
        }:
            detail = part.get("detail")
        case {"type": "image", "source": {"media_type": kind, "data": data}}:
            url, detail = f"data:{kind};base64,{data}", None
        case _:
            raise _unheld("a part of type", part.get("type"))
    shown = {"url": url} if detail in (None, "auto") else {"url": url, "detail": detail}
    return {"type": "image_url", "image_url": shown}


def _plain(parts: Sequence[Json]) -> str | Sequence[Json]:
    """A message's content: a string if it is one text or none, which any chat template takes."""
    if len(parts) > 1 or (parts and parts[0]["type"] != "text"):
        return parts
    return str(parts[0]["text"]) if parts else ""


def _tool(tool: Json) -> Json:
    if tool.get("type") != "function" and "input_schema" not in tool:
        raise _unheld("a tool of type", tool.get("type"))
    given = tool.get("function", tool)
    function = {name: given.get(name) for name in ("name", "description", "parameters")}
    function["parameters"] = given.get("input_schema", function["parameters"])
    return {"type": "function", "function": {k: v for k, v in function.items() if v is not None}}


def _unheld(what: str, kind: object) -> InputError:
    return InputError(f"the chat format cannot hold {what} {kind!r}")
