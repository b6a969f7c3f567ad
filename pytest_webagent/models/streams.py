"""Join a streamed reply into the one document that its API sends when it does not stream."""

import json
from collections.abc import Sequence
from typing import Any

from pytest_webagent.models.usage import documents_in

_SENT_WHOLE = ("role", "id", "type", "index", "format", "finish_reason")
"""The fields that some servers repeat in every piece of a stream."""


def whole_reply(body: bytes) -> dict[str, Any] | None:
    """A response's JSON document. None for a stream that broke off, or has an unknown form."""
    events = documents_in(body)
    if body.lstrip().startswith(b"{") or not events:
        return events[0] if len(events) == 1 else None
    kinds = [event.get("type") for event in events]
    try:
        if "message_stop" in kinds:
            return _message(events)
        if kinds[-1] in ("response.completed", "response.incomplete"):
            return dict(events[-1]["response"])
        return _completion(events)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return None


def _completion(chunks: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    """A reply of Chat Completions, from its chunks."""
    whole: dict[str, Any] = {"choices": []}
    for chunk in chunks:
        _add(whole, {"choices": chunk.get("choices")})
    choices = whole["choices"]
    if not choices or not all(choice.get("finish_reason") for choice in choices):
        return None
    for choice in choices:
        choice["message"] = choice.pop("delta")
    return whole


def _message(events: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A reply of the Messages API, from its events."""
    message: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message |= event["message"]
            case "message_delta":
                message |= event["delta"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _add(blocks[event["index"]], event["delta"] | {"type": None})
    for block in blocks.values():
        if arguments := block.pop("partial_json", ""):
            block["input"] = json.loads(arguments)
    return message | {"content": list(blocks.values())}


def _add(whole: dict[str, Any], piece: dict[str, Any]) -> None:
    """Add a piece of a stream: texts grow, and an item of a list goes on that of its `index`."""
    for name, value in piece.items():
        if isinstance(value, dict):
            _add(whole.setdefault(name, {}), value)
        elif isinstance(value, list):
            items = whole.setdefault(name, [])
            for item in value:
                if not isinstance(item, dict):
                    items.append(item)
                    continue
                earlier = [each for each in items if _goes_on(each, item)]
                if not earlier:
                    items.append({})
                _add((earlier or items)[-1], item)
        elif isinstance(value, str) and name not in _SENT_WHOLE:
            whole[name] = whole.get(name, "") + value
        elif value not in (None, ""):
            whole[name] = value


def _goes_on(earlier: dict[str, Any], item: dict[str, Any]) -> bool:
    """Whether an item continues another. Some servers give all tool calls one index, or none."""
    ids = {earlier.get("id"), item.get("id")} - {None, ""}
    return "index" in item and earlier.get("index") == item["index"] and len(ids) < 2
