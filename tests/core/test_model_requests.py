import json

import pytest

from pytest_webagent.core.model import Usage
from pytest_webagent.models.transcript import reply_text
from pytest_webagent.models.usage import Prices, usage_of


def events(*documents, prefix="data: "):
    return "".join(f"{prefix}{json.dumps(each)}\n\n" for each in documents).encode()


def gemini(text, output):
    counts = {"promptTokenCount": 1000, "candidatesTokenCount": output, "thoughtsTokenCount": 5}
    return {"candidates": [{"content": {"parts": [{"text": text}]}}], "usageMetadata": counts}


def used(path, sent, received, **options):
    sent = b"" if sent is None else json.dumps(sent).encode()
    received = received if isinstance(received, bytes) else json.dumps(received).encode()
    return usage_of(f"http://h{path}", sent, received, **options)


FLASH = "/v1beta/models/gemini-2.5-flash"
VERTEX = "/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-flash"
NOVA = "/model/amazon.nova-pro-v1%3A0"
CHUNKS = [gemini("o", 1), gemini("k", 5)]
CONVERSE = {"usage": {"inputTokens": 1000, "outputTokens": 10}}
BILLED = {"usage": {"billed_units": {"input_tokens": 1000, "output_tokens": 10}}}
COMMAND = {"model": "command-r-plus-08-2024", "messages": []}
OLLAMA = [{"response": "o"}, {"response": "k", "prompt_eval_count": 1000, "eval_count": 10}]


@pytest.mark.parametrize(
    ("path", "sent", "received", "cost"),
    [
        (f"{FLASH}:generateContent", {"contents": []}, gemini("ok", 5), 0.000325),
        (f"{FLASH}:streamGenerateContent", {"contents": []}, CHUNKS, 0.000325),
        (f"{VERTEX}:streamGenerateContent?alt=sse", {"contents": []}, events(*CHUNKS), 0.000325),
        ("/models/new:generateContent", {}, gemini("ok", 5) | {"modelVersion": "new"}, None),
        (f"{NOVA}/converse", {"messages": []}, CONVERSE, 0.000832),
        (
            f"{NOVA}/converse-stream",
            {"messages": []},
            b'\0\xffmetadata{"usage":{"inputTokens":1000,"outputTokens":10}}\x9a',
            0.000832,
        ),
        ("/v2/chat", COMMAND, BILLED, 0.0026),
        ("/v2/chat", COMMAND, events({"type": "message-end", "delta": BILLED}), 0.0026),
        ("/api/generate", {"model": "llama3", "prompt": "Hi"}, events(*OLLAMA, prefix=""), None),
        ("/x", {"id": 1}, {"usage": {"input_tokens": 1000, "output_tokens": 10}}, None),
    ],
)
def test_the_usage_of_other_apis_is_read(path, sent, received, cost):
    assert used(path, sent, received) == Usage(1000, 10, cost=pytest.approx(cost))


def test_an_embedding_is_priced():
    sent = {"model": "text-embedding-3-small", "input": "Hi"}
    received = json.dumps({"data": [], "usage": {"prompt_tokens": 1000}}).encode()
    usage = usage_of("https://api.openai.com/v1/embeddings", json.dumps(sent).encode(), received)
    assert usage == Usage(1000, cost=pytest.approx(0.00002))


@pytest.mark.parametrize(
    ("path", "sent", "received"),
    [
        ("/brain", {"state": {"page": "[1] button 'Buy now'"}}, {"action": "noop()"}),
        ("/brain", {"query": "[1] button\n[2] link"}, b"noop()"),
        ("/brain", {"goal": "点击页面上的购买按钮吧"}, b"noop()"),
        ("/brain", {"screen": "<image>"}, b"noop()"),
        ("/api/llm", {"q": "Hi"}, b"noop()"),
        ("/ask?prompt=Hi", None, b"noop()"),
        ("/v1/chat/completions", {"model": "gpt-5", "messages": []}, {"usage": {"units": 3}}),
        (f"{FLASH}:generateContent", {"contents": []}, {"candidates": [], "usageMetadata": {}}),
    ],
)
def test_a_call_whose_usage_cannot_be_read_has_an_unknown_cost(path, sent, received):
    assert used(path, sent, received) == Usage(cost=None)
    assert used(path, sent, b"Bad gateway", status=502) is None


@pytest.mark.parametrize(
    ("path", "sent", "received"),
    [
        ("/page", None, b"A page about tokens"),
        ("/search", {"query": "the price of a blue mug"}, {"usage": {"credits": 1}}),
        ("/tool", {"q": "the price of a blue mug"}, {"results": []}),
        (f"{FLASH}:countTokens", {"contents": []}, {"totalTokens": 5}),
        ("/api/session", {"user": "Ada King Lovelace", "password": "x"}, {"ok": True}),
        ("/api/cart", {"model": "X100", "count": 2}, {"ok": True}),
        ("/api/show", {"model": "llama3"}, {"details": {}}),
        ("/mcp", {"jsonrpc": "2.0", "params": {"text": "a few words here"}}, {"result": {}}),
        ("/batch/", {"batch": [{"event": "the agent took a step"}]}, {"status": 1}),
        ("/contact", {"comment": "a few words here"}, b"<!DOCTYPE html>Thanks"),
    ],
)
def test_other_requests_are_no_model_calls(path, sent, received):
    assert used(path, sent, received) is None


def test_given_prices_hold_only_for_their_own_model():
    call = (f"{FLASH}:generateContent", {"contents": []}, gemini("ok", 5))
    assert used(*call, prices=Prices(0, 0, model="local")).cost == pytest.approx(0.000325)
    assert used(*call, prices=Prices(1, 0, model="gemini-2.5-flash")).cost == pytest.approx(0.001)


@pytest.mark.parametrize("body", [events(*CHUNKS), events(*OLLAMA, prefix=""), b"ok"])
def test_the_reply_of_another_api_can_be_read_in_a_trace(body):
    assert reply_text(body) == "ok"
