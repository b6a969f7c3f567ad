import json
import random

import pytest

from pytest_webagent.models.streams import whole_reply

TEXT, ARGUMENTS = 'Naïve\n"text" {', {"z": "a b", "a": [1, {"index": 0}]}


def events(*documents):
    return "".join(f"data: {json.dumps(each)}\r\n\r\n" for each in documents).encode()


def pieces(text, chance):
    cuts = sorted(chance.choices(range(len(text)), k=4))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


@pytest.mark.parametrize("seed", range(10))
def test_chunks_join_into_the_completion_however_they_are_cut(seed):
    chance, function = random.Random(seed), {"name": "f", "arguments": json.dumps(ARGUMENTS)}
    deltas = [{"role": "assistant", "content": piece} for piece in pieces(TEXT, chance)]
    for number in range(2):
        index = number * (seed % 2)  # Some servers give every call the index 0.
        first = {"index": index, "id": f"c{number}", "function": {"name": "f", "arguments": ""}}
        deltas.append({"content": None, "tool_calls": [first]})
        for piece in pieces(function["arguments"], chance):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    chunks = [{"choices": [{"index": 0, "delta": each, "finish_reason": None}]} for each in deltas]
    assert whole_reply(events(*chunks)) is None
    end = {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    [choice] = whole_reply(events(*chunks, end, {"choices": []}) + b"data: [DONE]\n")["choices"]
    assert (choice["message"]["role"], choice["message"]["content"]) == ("assistant", TEXT)
    calls = [(call["id"], call["function"]) for call in choice["message"]["tool_calls"]]
    assert calls == [("c0", function), ("c1", function)]


@pytest.mark.parametrize("seed", range(10))
def test_events_join_into_the_message_however_they_are_cut(seed):
    chance, sent = random.Random(seed), [{"type": "message_start", "message": {"content": []}}]
    blocks = [
        ({"type": "text", "text": ""}, "text", TEXT),
        ({"type": "tool_use", "input": {}}, "partial_json", json.dumps(ARGUMENTS)),
    ]
    for index, (block, name, text) in enumerate(blocks):
        sent.append({"type": "content_block_start", "index": index, "content_block": block})
        for piece in pieces(text, chance):
            delta = {"type": "a_delta", name: piece}
            sent.append({"type": "content_block_delta", "index": index, "delta": delta})
    assert whole_reply(events(*sent)) is None
    assert whole_reply(events(*sent, {"type": "message_stop"}))["content"] == [
        {"type": "text", "text": TEXT},
        {"type": "tool_use", "input": ARGUMENTS},
    ]


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"[1]", b'{"a": 1}\n{"a": 2}', b'data: {"choices": [1]}']
)
def test_another_body_is_no_reply(body):
    assert whole_reply(body) is None
