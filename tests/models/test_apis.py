"""Every provider, through its real SDK, against a server that checks each request."""

import base64
import json

import pytest

from pytest_webagent.core.model import Image, Message, Tool, ToolCall
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from tests.support.model_server import Answer, Fault, ModelServer, Raw

PNG = Image(b"\x89PNG\r\n\x1a\npixels")
CLICK = Tool("click", "Click an element.", {"type": "object", "properties": {"bid": {}}})
BEDROCK = "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@pytest.mark.parametrize(
    ("spec", "variable", "path"),
    [
        ("claude-sonnet-4-6", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("claude-sonnet-4-6", "ANTHROPIC_AUTH_TOKEN", "/v1/messages"),
        ("gpt-5.5", "OPENAI_API_KEY", "/chat/completions"),
        ("gpt-6-luna,api=responses", "OPENAI_API_KEY", "/responses"),
        ("openai/gemini-3-pro", "OPENAI_API_KEY", "/chat/completions"),
        ("openrouter/openai/gpt-6-luna", "OPENROUTER_API_KEY", "/chat/completions"),
        ("azure/prod", "AZURE_OPENAI_API_KEY", "/openai/deployments/prod/chat/completions"),
        ("azure/prod,api=responses", "AZURE_OPENAI_AD_TOKEN", "/openai/responses"),
        (BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", f"/model/{BEDROCK[8:]}/invoke"),
        ("openrouter/anthropic/claude-sonnet-4.5", "OPENROUTER_API_KEY", "/chat/completions"),
        ("kimi-k2.6", "MOONSHOT_API_KEY", "/chat/completions"),
        ("openai/Qwen/Qwen3-VL-8B,key_env=MY_KEY", "MY_KEY", "/chat/completions"),
    ],
)
async def test_a_conversation_with_images_and_tools(
    spec, variable, path, load, server, environment
):
    calls = [("click", {"bid": "7"}), ("click", {"bid": "é"})]
    hidden = spec.startswith(("gpt-5", "azure/prod", "openai/gemini")) and "responses" not in spec
    thought = "" if hidden else "Seven."
    model = load(spec, Answer("Clicking.", calls, reasoning=thought), "Done 👍")
    environment(**{variable: "dummy-key\n"})
    server.key = "dummy-key"
    prompt = [Message("system", "Be brief.", cache=True), Message("user", ["Buy it.", PNG])]

    first = await model.complete(prompt, tools=[CLICK])
    assert (first.text, first.stop_reason, first.reasoning) == ("Clicking.", "tool_calls", thought)
    assert [(call.name, call.arguments) for call in first.tool_calls] == calls

    prompt += [
        Message("assistant", first.text, first.tool_calls),
        Message("tool", ["Clicked.", PNG], tool_call_id=first.tool_calls[0].id),
        Message("tool", "", tool_call_id=first.tool_calls[1].id, cache=True),
    ]
    second = model.complete_sync(prompt, tools=[CLICK])
    assert (second.text, second.stop_reason, second.usage.input_tokens) == ("Done 👍", "end", 100)

    request = server.requests[1]
    assert request.path == path
    assert request.text.split() == ["Be", "brief.", "Buy", "it.", "Clicking.", "Clicked."]
    assert request.raw.count(base64.b64encode(PNG.data)) == 2
    assert request.raw.count(b'"cache_control"') == (2 if "claude" in spec else 0)
    assert request.raw.count(b'"prompt_cache_breakpoint"') == (2 if "gpt-6" in spec else 0)
    assert ("prompt_cache_options" in request.body) == ("gpt-6" in spec)
    assert (b"Seven." in request.raw) == bool(thought)
    assert request.raw.count(b"thought_signature") == ("gemini" in spec)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("gpt-5.5", {}),
        ("claude-opus-4-6", {"max_tokens": 4096}),
        ("gpt-5.5,max_tokens=9,top_p=0.5", {"max_completion_tokens": 9, "top_p": 0.5}),
        ("openai/llama3,max_tokens=9,temperature=0", {"max_tokens": 9, "temperature": 0}),
        ("azure/prod,max_tokens=9", {"max_completion_tokens": 9}),
        ("gpt-5.5,reasoning=none", {"reasoning_effort": "none"}),
        ("gpt-5.5,tool_choice=required", {"tool_choice": "required"}),
        (
            "gpt-5.5,api=responses,max_tokens=99,reasoning=low",
            {"store": False, "max_output_tokens": 99, "reasoning": {"effort": "low"}},
        ),
        ("openrouter/a/b,reasoning=high", {"reasoning": {"effort": "high"}}),
        ("kimi-k2.6,reasoning=off", {"thinking": {"type": "disabled"}}),
        (
            "claude-haiku-4-5,max_tokens=64000,tool_choice=required",
            {"max_tokens": 64000, "tool_choice": {"type": "any"}},
        ),
        ("claude-sonnet-5", {"max_tokens": 20480}),
        ("bedrock/us.anthropic.claude-fable-5-1", {"max_tokens": 20480}),
        ("claude-opus-5,reasoning=off", {"max_tokens": 4096, "thinking": {"type": "disabled"}}),
        (
            "claude-sonnet-5-5,reasoning=off",
            {"max_tokens": 4096, "thinking": {"type": "between_tools"}},
        ),
        (
            "claude-opus-5,reasoning=high",
            {
                "max_tokens": 12288,
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": "high"},
            },
        ),
        (
            f"{BEDROCK},reasoning=high,max_tokens=2000",
            {"max_tokens": 2000, "thinking": {"type": "enabled", "budget_tokens": 1600}},
        ),
    ],
)
def test_settings_take_each_providers_form(spec, expected, load, server):
    load(spec, "ok").complete_sync("Hi", tools=[CLICK])
    usual = {"model", "messages", "input", "tools", "anthropic_version"}
    assert {k: v for k, v in server.requests[0].body.items() if k not in usual} == expected


@pytest.mark.parametrize(
    ("spec", "variable", "api"),
    [
        ("gpt-6-luna", "", "responses"),
        ("gpt-6-luna,base_url=https://eu.api.openai.com/v1", "", "responses"),
        ("gpt-6-luna,api=chat", "", "chat"),
        ("gpt-6-luna,base_url=http://127.0.0.1:1/v1", "", "chat"),
        ("gpt-6-luna", "http://127.0.0.1:1/v1", "chat"),
        ("kimi-k3", "", "chat"),
    ],
)
def test_responses_is_the_default_only_at_openai(spec, variable, api, environment):
    environment(OPENAI_BASE_URL=variable)
    assert load_model(Spec.parse(spec))._call("Hi", ()).api == api  # Nothing is sent.


def said(text, phase=None):
    part = {"type": "output_text", "text": text}
    return {"type": "message", "role": "assistant", "phase": phase, "content": [part]}


@pytest.mark.parametrize(
    ("output", "aside"),
    [
        ([said("I will click('3')", "commentary"), said("click('3')", "final_answer")], "I will"),
        ([said("noop()", "commentary"), said("click('3')")], "noop()"),
        ([said("click('3')", "commentary"), said(" ", "final_answer")], ""),
        ([said("click('3')", "final_answer")] * 2, ""),
        ([said("click('3')")] * 2, ""),
    ],
)
def test_an_action_that_a_response_says_twice_is_read_once(output, aside, load):
    reply = load("gpt-6-luna,api=responses", Raw({"output": output})).complete_sync("Hi")
    assert (reply.text, reply.reasoning[:6]) == ("click('3')", aside)


def test_commentary_goes_back_as_commentary_and_holds_no_cache_mark(load, server):
    call = {"type": "function_call", "name": "click", "arguments": "{}", "call_id": "c"}
    model = load(
        "gpt-6-luna,api=responses", Raw({"output": [said("So.", "commentary"), call]}), "a"
    )
    reply = model.complete_sync("Hi", tools=[CLICK])
    answer = Message("assistant", reply.text, reply.tool_calls, cache=True)
    model.complete_sync([Message("user", "Hi"), answer, Message("tool", "Done")], tools=[CLICK])
    asked, answered, *_ = server.requests[1].body["input"]
    assert asked["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert answered == {"role": "assistant", "content": "So.", "phase": "commentary"}


def test_mappings_are_sent_as_the_same_messages_are(each_api, load, server):
    url = f"data:image/png;base64,{base64.b64encode(PNG.data).decode()}"
    call = {"id": "c1", "function": {"name": "click", "arguments": '{"bid": "1"}'}}
    rules = {"type": "text", "text": "Rules", "cache_control": {"type": "ephemeral"}}
    model = load(each_api, "a", "b")
    model.complete_sync(
        [
            {"role": "developer", "content": [rules]},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "Clicked"},
        ]
    )
    model.complete_sync(
        [
            Message("system", "Rules", cache=True),
            Message("user", [PNG]),
            Message("assistant", tool_calls=[ToolCall("click", {"bid": "1"}, "c1")]),
            Message("tool", "Clicked", tool_call_id="c1"),
        ]
    )
    assert server.requests[0].raw == server.requests[1].raw


def test_an_untidy_history_is_still_a_valid_request(each_api, load, server):
    prompt = [Message("user", ["Half a pair: \ud83d", " "], cache=True)]
    for _ in range(5):
        calls = [ToolCall("click", "{broken"), ToolCall("click", {})]
        prompt += [Message("assistant", "", calls), *[Message("tool", "ok", cache=True)] * 2]
    assert load(f"{each_api},tool_choice=required", "fine").complete_sync(prompt).text == "fine"
    assert "Half a pair: ?" in server.requests[0].text


@pytest.mark.parametrize(
    ("prompt", "problem"),
    [
        ([], "no messages"),
        (["Hi"], "list of messages"),
        ([{"role": "human", "content": "Hi"}], "role 'human'"),
        ([Message("user", ["Hi", None])], "strings and Images"),
        ([Message("user", [Image(b"text")])], "JPEG, PNG"),
        ([{"role": "user", "content": [{"type": "image_url", "image_url": "a.png"}]}], "data: URL"),
    ],
)
def test_a_bad_prompt_is_explained_and_not_sent(prompt, problem, load):
    with pytest.raises((TypeError, ValueError), match=problem):
        load("gpt-5.5").complete_sync(prompt)


@pytest.mark.parametrize(
    ("sent", "read"),
    [("", {}), ('{"a": ', '{"a": '), ("[1]", "[1]"), ({"a": 1}, {"a": 1}), (None, {})],
)
def test_tool_calls_as_compatible_servers_send_them(sent, read, load):
    message = {"tool_calls": [{"function": {"name": "go", "arguments": sent}}]}
    answer = Raw({"choices": [{"message": message, "finish_reason": "stop"}]})
    reply = load("openai/local", answer).complete_sync("Hi")
    assert reply.tool_calls == (ToolCall("go", read, "call_0"),)
    assert (reply.stop_reason, reply.usage.cost) == ("tool_calls", None)


@pytest.mark.parametrize("limit", [{"max_output_tokens": 5}, {"max_tokens": "5"}])
def test_the_server_does_refuse_a_malformed_request(limit, environment):
    import httpx2

    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], **limit}
    with pytest.raises(AssertionError, match="misused"), ModelServer([Fault(500)]) as server:
        httpx2.post(f"{server.url}/chat/completions", content=json.dumps(body))
