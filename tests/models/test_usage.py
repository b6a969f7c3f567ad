import json

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.model import Usage
from pytest_webagent.models.usage import usage_of
from tests.support.model_server import Answer, Raw

CACHED = Answer("ok", input_tokens=10000, output_tokens=1000, cache_read_tokens=6000)
WRITTEN = Answer("ok", input_tokens=10000, cache_read_tokens=6000, cache_write_tokens=1000)
# Dollars per million: Sonnet 3 in, 0.30 cached, 3.75 written, 15 out; GPT-5 1.25, 0.125, 10.
SONNET = (3000 * 3 + 6000 * 0.3 + 1000 * 3.75 + 10 * 15) / 1e6
GPT_5 = (4000 * 1.25 + 6000 * 0.125 + 1000 * 10) / 1e6
REQUEST = b'{"model": "gpt-5", "messages": []}'


@pytest.mark.parametrize(
    ("spec", "answer", "cost"),
    [
        ("claude-sonnet-4-5", WRITTEN, SONNET),
        ("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", WRITTEN, SONNET),
        ("openai/claude-sonnet-4-5", WRITTEN, SONNET),
        ("gpt-5", CACHED, GPT_5),
        ("gpt-5,api=responses", CACHED, GPT_5),
        ("azure/gpt-5", CACHED, GPT_5),
        ("openai/local", CACHED, None),
        ("openai/local,input_price=0,output_price=0", CACHED, 0),
        ("gpt-5,input_price=2,output_price=4", CACHED, 0.024),
        ("gpt-5,input_price=2,output_price=4,cache_read_price=1", CACHED, 0.018),
    ],
)
def test_a_reply_has_its_tokens_and_cost(spec, answer, cost, load):
    usage = load(spec, answer).complete_sync("Hi").usage
    tokens = (10000, answer.output_tokens, 6000, answer.cache_write_tokens)
    assert usage == Usage(*tokens, pytest.approx(cost))


def test_claudes_web_searches_are_priced():
    def cost(**more):
        counts = {"input_tokens": 9, "output_tokens": 9, **more}
        reply = json.dumps({"model": "claude-sonnet-4-6", "usage": counts}).encode()
        return usage_of("http://127.0.0.1/v1/messages", REQUEST, reply).cost

    assert cost(server_tool_use={"web_search_requests": 3}) - cost() == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("own_key", "upstream", "cost"), [(False, 2, 0.25), (True, 2, 2.25), (True, None, None)]
)
def test_openrouter_is_costed_at_what_it_billed(own_key, upstream, cost, load):
    counts = {"prompt_tokens": 5, "completion_tokens": 1, "cost": 0.25, "is_byok": own_key}
    counts["cost_details"] = {"upstream_inference_cost": upstream}
    answer = Raw({"choices": [{"message": {"content": "ok"}}], "usage": counts})
    assert load("openrouter/a/b", answer).complete_sync("Hi").usage == Usage(5, 1, cost=cost)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "body", "answer", "cost"),
    [
        ("/v1/messages", {"model": "claude-sonnet-4-5", "max_tokens": 9}, WRITTEN, SONNET),
        ("/chat/completions", {"stream_options": {"include_usage": True}}, CACHED, GPT_5),
        ("/responses", {}, CACHED, GPT_5),
    ],
)
def test_usage_is_read_from_a_raw_exchange(path, body, answer, cost, stream, server):
    server.script.append(answer)
    prompt = {"input" if path == "/responses" else "messages": [{"role": "user", "content": "Hi"}]}
    body = {"model": "gpt-5", "stream": stream, **prompt, **body}
    response = httpx2.post(server.url + path, json=body, headers={"anthropic-version": "1"})
    usage = usage_of(str(response.url), response.request.content, response.content)
    tokens = (10000, answer.output_tokens, 6000, answer.cache_write_tokens)
    assert usage == Usage(*tokens, pytest.approx(cost))


def test_an_azure_deployment_is_priced_as_the_model_behind_it():
    url = "https://a.openai.azure.com/openai/deployments/prod/chat/completions?api-version=1"
    reply = {"model": "gpt-5-2025-08-07", "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}
    usage = usage_of(url, b'{"model": "prod", "messages": []}', json.dumps(reply).encode())
    assert usage.cost == pytest.approx(0.00125)


def test_a_stream_without_usage_has_an_unknown_cost():
    stream = b'data: {"choices": [{"delta": {"content": "a"}}]}\r\n\r\ndata: [DONE]\r\n\r\n'
    assert usage_of("http://h/v1/chat/completions", REQUEST, stream) == Usage(cost=None)


@pytest.mark.parametrize(
    ("path", "sent", "received"),
    [
        ("/v1/messages/count_tokens", REQUEST, b'{"input_tokens": 5}'),
        ("/v1/chat/completions", REQUEST, b'{"error": {"message": "no"}}'),
        ("/v1/chat/completions", REQUEST, b"\xff<html>"),
        ("/v1/responses/resp_1", b"", b'{"usage": {"input_tokens": 5}}'),
        ("/forum/messages", b'{"text": "Hi"}', b'{"content": "Hi"}'),
    ],
)
def test_what_is_no_model_call_has_no_usage(path, sent, received):
    assert usage_of(f"http://h{path}", sent, received) is None


KEYS = "prompt_tokens input_tokens output_tokens cached_tokens prompt_tokens_details cost"
KEYS += " cache_read_input_tokens cache_creation ephemeral_1h_input_tokens"
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VALUES, VALUES)
def test_no_reply_breaks_the_reader(counts, other):
    reply = {"choices": [], "usage": counts, "model": other, "created": other}
    usage = usage_of("https://openrouter.ai/chat/completions", REQUEST, json.dumps(reply).encode())
    assert min(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) >= 0
    assert usage.cost is None or 0 <= usage.cost < float("inf")
