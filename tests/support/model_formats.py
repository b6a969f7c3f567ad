"""The three APIs' requests and replies, for the model server.

A request is checked against the SDK's own parameter types, which are generated from the
provider's API description, and then against the rules that those types cannot express.
"""

import base64
import collections.abc
import functools
import json
import re
import types
import typing

import typing_extensions

# What OpenRouter, Kimi and Gemini add to Chat Completions, by the start of their models' names.
ADDITIONS = {
    r"[\w~-]+/": {"reasoning", "cache_control", "reasoning_content", "reasoning_details"},
    "kimi": {"thinking", "reasoning_content"},
    "gemini": {"extra_content"},
}
# An older SDK, in another environment, asks for the version that still had these.
OLD_VERSION, SAMPLING = "2023-06-01", {"temperature", "top_p", "top_k"}
NEW_GPT = r"gpt-(5\.[6-9]|[6-9])"
THINKING_TYPES = {
    r"fable|mythos|opus-5-[56]|sonnet-5-6": {"adaptive"},
    r"sonnet-5-5": {"adaptive", "between_tools"},
    r"-(4-[78]|5|5-5)$(?<!4-5)": {"adaptive", "disabled"},
    r"-4-6": {"adaptive", "enabled", "disabled"},
    r"claude": {"enabled", "disabled"},
    r"": {"adaptive", "enabled", "disabled", "between_tools"},
}


class RefusedError(Exception):
    """A well-formed request that the real API answers with a 400 for this model."""


def check(request):
    assert request.api, "no API has this path"
    body = dict(request.body)
    if request.path.endswith("/invoke"):
        assert body.pop("anthropic_version", None), "Bedrock needs anthropic_version in the body"
        assert "model" not in body, "Bedrock takes the model in the path"
        body["model"] = request.model
    elif request.api == "messages":
        assert "anthropic-version" in request.headers, "no anthropic-version header"
    if re.search("/openai/(deployments/|responses)", request.path):
        assert "api-version" in request.query, "Azure needs an api-version"
    assert isinstance(body.pop("stream", False), bool)
    additions = set()
    if request.api == "chat":
        additions = additions.union(
            *(v for k, v in ADDITIONS.items() if re.match(k, request.model))
        )
    elif request.headers.get("anthropic-version") == OLD_VERSION:
        additions = SAMPLING
    _conform(body, _parameters(request.api), "body", additions)
    assert "tool_choice" not in body or body.get("tools"), "tool_choice needs tools"
    RULES[request.api](body)


def _parameters(api):
    if api == "messages":
        from anthropic.types.message_create_params import MessageCreateParamsBase as Parameters
    elif api == "chat":
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsBase as Parameters,
        )
    else:
        from openai.types.responses.response_create_params import (
            ResponseCreateParamsBase as Parameters,
        )
    return Parameters


@functools.cache
def _fields(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def _conform(value, kind, where, additions):
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        _conform(value, members[0], where, additions)
    elif origin in (typing.Union, types.UnionType):
        failures = []
        for member in members:
            try:
                return _conform(value, member, where, additions)
            except AssertionError as failure:
                failures.append(str(failure))
        raise AssertionError(max(failures, key=lambda failure: len(failure.split(":")[0])))
    elif origin is typing.Literal:
        assert value in members, f"{where}: not one of {members}"
    elif typing_extensions.is_typeddict(kind):
        assert isinstance(value, dict), f"{where}: not an object"
        for name, hint in _fields(kind).items():
            if name in value:
                _conform(value[name], hint, f"{where}.{name}", additions)
            else:
                assert typing.get_origin(hint) is not typing.Required, f"{where}.{name}: missing"
        extra = set(value) - set(_fields(kind)) - additions
        assert not extra or where.endswith("input_schema"), f"{where}: unknown fields {extra}"
    elif origin in (dict, collections.abc.Mapping):
        assert isinstance(value, dict), f"{where}: not an object"
    elif origin is not None:
        assert isinstance(value, list), f"{where}: not a list"
        for index, item in enumerate(value):
            _conform(item, members[0], f"{where}[{index}]", additions)
    elif kind is not typing.Any:
        assert isinstance(value, int | float if kind is float else kind), f"{where}: not {kind}"
    return None


def _check_messages(body):
    assert body["messages"], "no messages"
    assert json.dumps(body).count('"cache_control": {') <= 4, "over four cache breakpoints"
    if budget := body.get("thinking", {}).get("budget_tokens"):
        assert 1024 <= budget < body["max_tokens"], "budget_tokens is out of range"
    model, kind = body["model"], body.get("thinking", {}).get("type")
    if kind and kind not in next(v for k, v in THINKING_TYPES.items() if re.search(k, model)):
        raise RefusedError(f'"thinking.type.{kind}" is not supported for this model.')
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    if forced and (kind == "enabled" or re.search(r"(opus|sonnet)-5-[56]|fable-5-", model)):
        raise RefusedError('tool_choice: type "tool" and "any" are not supported for this model.')
    waiting = []
    for message in body["messages"]:
        assert message["content"], "a message is empty"
        blocks = message["content"] if isinstance(message["content"], list) else []
        answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        assert set(answered) == set(waiting), "tool results must open the message after the calls"
        assert sum(b["type"] == "tool_result" for b in blocks) == len(waiting), "a stray result"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert all(re.fullmatch(r"[\w-]+", id_) for id_ in waiting), "a bad tool_use id"
        for block in blocks:
            assert block["type"] != "text" or block["text"].strip(), "a text block is blank"
            if block["type"] == "image" and block["source"]["type"] == "base64":
                base64.b64decode(block["source"]["data"], validate=True)


def _check_openai(body, effort):
    """The rules that OpenAI's two APIs share."""
    text, new = json.dumps(body), re.search(NEW_GPT, body["model"])
    assert new or not re.search('"prompt_cache_(breakpoint|options)"', text), "too old for marks"
    for message in body.get("messages") or body["input"]:
        if isinstance(message, dict) and message.get("role") == "assistant":
            assert '"prompt_cache_breakpoint"' not in json.dumps(message), "a mark on a reply"
    for name in ("temperature", "top_p"):
        if new and body.get(name, 1) != 1 and effort != "none":
            raise RefusedError(f"Unsupported parameter: '{name}' is not supported with this model.")


def _check_chat(body):
    _check_openai(body, effort := body.get("reasoning_effort"))
    if re.match(NEW_GPT, body["model"]) and body.get("tools") and effort != "none":
        raise RefusedError(
            f"Function tools with reasoning_effort are not supported for {body['model']} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'."
        )
    assert body["messages"], "no messages"
    assert body.get("tools") != [], "tools is empty"
    assert not {"max_tokens", "max_completion_tokens"} <= set(body), "two token limits"
    waiting = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a tool message answers no call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a tool call has no result"
            waiting = {call["id"] for call in message.get("tool_calls", [])}
            if waiting and body["model"].startswith("gemini-3"):
                assert message["tool_calls"][0].get("extra_content"), "no thought_signature"


def _check_responses(body):
    _check_openai(body, body.get("reasoning", {}).get("effort"))
    if body.get("max_output_tokens", 16) < 16:
        raise RefusedError("Invalid 'max_output_tokens': integer below minimum value.")
    items = body["input"] if isinstance(body["input"], list) else []
    calls, outputs = (
        {item["call_id"] for item in items if item.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    assert calls == outputs, "calls and outputs do not pair up"
    for item in items:
        if item.get("type") == "reasoning" and body.get("store") is False:
            assert item.get("encrypted_content"), "reasoning that was not stored"
        if item.get("role") == "assistant" and isinstance(item["content"], list):
            assert all(p["type"] == "output_text" for p in item["content"]), "not output_text"


RULES = {"messages": _check_messages, "chat": _check_chat, "responses": _check_responses}


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _message(answer, model, number):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "c2ln"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for index, (name, arguments) in enumerate(answer.calls):
        id_ = f"toolu_{number}_{index}"
        content.append({"type": "tool_use", "id": id_, "name": name, "input": arguments})
    stops = {"end": "tool_use" if answer.calls else "end_turn", "length": "max_tokens"}
    cached = answer.cache_read_tokens + answer.cache_write_tokens
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": stops.get(answer.stop, answer.stop),
        "stop_sequence": None,
        "usage": {
            "input_tokens": answer.input_tokens - cached,
            "cache_read_input_tokens": answer.cache_read_tokens,
            "cache_creation_input_tokens": answer.cache_write_tokens,
            "output_tokens": answer.output_tokens,
        },
    }


def _cached(answer):
    return {
        "cached_tokens": answer.cache_read_tokens,
        "cache_write_tokens": answer.cache_write_tokens,
    }


def _completion(answer, model, number):
    message = {"role": "assistant", "content": answer.text, "refusal": None}
    if answer.stop == "refusal":
        message |= {"content": None, "refusal": answer.text or "I can't help with that."}
    if answer.reasoning and not re.match("gpt-|gemini", model):  # These keep it to themselves.
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": _as_text(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.calls)
        ]
        if model.startswith("gemini-3"):
            message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    finish = "length" if answer.stop == "length" else "tool_calls" if answer.calls else "stop"
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1790000000,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "prompt_tokens_details": _cached(answer),
        },
    }


def _response(answer, model, number):
    output = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        thought = {"type": "reasoning", "id": f"rs_{number}", "encrypted_content": "c2ln"}
        output.append({**thought, "summary": summary})
    part = {"type": "output_text", "text": answer.text, "annotations": []}
    if answer.stop == "refusal":
        part = {"type": "refusal", "refusal": answer.text or "I can't help with that."}
    if answer.text or answer.stop == "refusal":
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        output.append({**message, "status": "completed", "content": [part]})
    for index, (name, arguments) in enumerate(answer.calls):
        call = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": name}
        output.append({**call, "arguments": _as_text(arguments)})
    cut = answer.stop == "length"
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1790000000,
        "model": model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": answer.input_tokens,
            "output_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "input_tokens_details": _cached(answer),
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


REPLIES = {"messages": _message, "chat": _completion, "responses": _response}


def error(fault, request):
    if request.path.endswith("/invoke"):
        return {"message": fault.message}
    if request.api == "messages":
        kind = fault.code or "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": fault.message}}
    return {
        "error": {"message": fault.message, "type": "invalid_request_error", "code": fault.code}
    }


def stream(body, request):
    """A whole reply as server-sent events."""
    if request.api == "chat":
        lines = [f"data: {json.dumps(chunk)}" for chunk in _chunks(body, request)]
        lines.append("data: [DONE]")
    else:
        events = _message_events(body) if request.api == "messages" else _response_events(body)
        lines = [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]
    return "".join(f"{line}\n\n" for line in lines).encode()


def _chunks(body, request):
    chunk = {**body, "object": "chat.completion.chunk", "usage": None}
    (choice,) = body["choices"]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        call["index"] = index
    for delta, finish in ((choice["message"], None), ({}, choice["finish_reason"])):
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    if request.body.get("stream_options", {}).get("include_usage"):
        yield {**chunk, "choices": [], "usage": body["usage"]}


def _message_events(body):
    start = {**body, "content": [], "stop_reason": None}
    yield {"type": "message_start", "message": start | {"usage": body["usage"] | _tokens(1)}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "tool_use":
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty = {block["type"]: ""}
            delta = {"type": f"{block['type']}_delta", block["type"]: block[block["type"]]}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    usage = _tokens(body["usage"]["output_tokens"])
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def _tokens(count):
    return {"output_tokens": count}


def _response_events(body):
    start = {**body, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": start}
    for index, item in enumerate(body["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        for part in item.get("content", []):
            where = {"item_id": item["id"], "output_index": index, "content_index": 0}
            yield {"type": "response.output_text.delta", **where, "delta": part.get("text", "")}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{body['status']}", "response": body}
