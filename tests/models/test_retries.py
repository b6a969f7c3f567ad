import time
import traceback
from email.utils import formatdate

import pytest

from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Image, Message, Tool
from pytest_webagent.models import retries
from tests.support.model_server import HANG, HANG_UP, Answer, Fault, Raw

CLICK = Tool("click", "Click.", {"type": "object"})
PAGE = "GOAL\n" + "".join(f"[{n}] link 'Item {n}'\n" for n in range(2000)) + "END"


def stop_of(model, prompt="Hi"):
    with pytest.raises(EpisodeStop) as stop:
        model.complete_sync(prompt)
    return stop.value


def test_an_empty_reply_is_asked_for_again_with_feedback(each_api, load, server):
    reply = load(each_api, Answer(None), Answer("", stop="length"), "ok").complete_sync("Hi")
    assert (reply.text, reply.usage.input_tokens) == ("ok", 300)
    assert "was empty" in server.requests[1].text
    assert "ran out of tokens" in server.requests[2].text


@pytest.mark.parametrize("empty", [" \n", Raw({"choices": []}), Raw({"id": "a", "choices": None})])
def test_empty_replies_end_the_episode(empty, load):
    stop = stop_of(load("gpt-5.5", empty, empty, Answer(None)))
    assert (stop.ending, stop.fatal) == ("unparsable", False)
    assert stop.usage.input_tokens >= 100


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("claude-opus-5", Answer(None, stop="length", reasoning="Hm")),
        (
            "claude-opus-5",
            Raw({"content": [{"type": "thinking", "thinking": "", "signature": "a"}]}),
        ),
        ("gpt-6-luna", Answer(None, stop="length")),
        ("gpt-6-luna,api=responses", Raw({"output": [{"type": "reasoning", "summary": []}]})),
        ("openai/local", Answer(None, reasoning="Hm")),
    ],
)
def test_replies_that_are_all_thinking_are_not_the_agents_failure(spec, answer, load):
    stop = stop_of(load(spec, *[answer] * 3))
    assert (stop.ending, stop.fatal) == ("provider", False)


@pytest.mark.parametrize(
    ("category", "said"),
    [
        ("cyber", r"refused \(cyber: Because"),
        ("reasoning_extraction", "use_thinking=false.*Because"),
    ],
)
def test_claudes_reason_for_refusing_is_shown(category, said, load):
    details = {"type": "refusal", "category": category, "explanation": "Because."}
    answer = Raw({"content": [], "stop_reason": "refusal", "stop_details": details})
    with pytest.raises(EpisodeStop, match=said):
        load("claude-opus-5", answer).complete_sync("Hi")


def test_a_cut_reply_is_returned(each_api, load):
    reply = load(each_api, Answer("click(", stop="length")).complete_sync("Hi")
    assert (reply.text, reply.stop_reason) == ("click(", "length")


@pytest.mark.parametrize("no", [Answer("No.", stop="refusal"), Fault(400, "No.", "content_filter")])
def test_a_refusal_has_its_own_ending(no, each_api, load):
    stop = stop_of(load(each_api, no))
    assert (stop.ending, stop.fatal) == ("refused", False)
    assert "No." in str(stop)


UNSUPPORTED = "Unsupported parameter: 'max_tokens' is not supported with this model. "


@pytest.mark.parametrize(
    ("spec", "error", "changes"),
    [
        (
            "openai/alias,max_tokens=9",
            f"{UNSUPPORTED}Use 'max_completion_tokens' instead.",
            {"max_tokens": None, "max_completion_tokens": 9},
        ),
        (
            "azure/old,max_tokens=9",
            "Unrecognized request argument supplied: max_completion_tokens",
            {"max_tokens": 9, "max_completion_tokens": None},
        ),
        (
            "claude-3-haiku,reasoning=low",
            "max_tokens: 6144 > 4096, which is the maximum allowed number of output tokens",
            {"max_tokens": 4096},
        ),
        (
            "anthropic/alias,reasoning=off",
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"}',
            {"thinking": {"type": "between_tools"}},
        ),
        (
            "anthropic/alias,reasoning=low",
            "adaptive thinking is not supported on this model",
            {"thinking": {"type": "enabled", "budget_tokens": 2048}, "output_config": None},
        ),
        (
            "openai/gemma",
            "System role not supported",
            {"messages": [{"role": "user", "content": "Rules\n\nHi"}]},
        ),
    ],
)
def test_a_rejected_parameter_is_sent_as_the_model_takes_it(
    spec, error, changes, load, server, caplog
):
    model = load(spec, *[Fault(400, error), "ok"] * 2)
    for _ in range(2):
        prompt = [Message("system", "Rules"), Message("user", "Hi")]
        assert model.complete_sync(prompt, tools=[CLICK]).text == "ok"
    before, after, *next_call = (request.body for request in server.requests)
    assert {k: after.get(k) for k in before | after if before.get(k) != after.get(k)} == changes
    assert next_call == [before, after], "one call must not change what the next one sends"
    assert caplog.text.count("rejected a request") == 1


def test_two_forms_that_are_both_rejected_do_not_loop(load):
    both = Fault(400, f"{UNSUPPORTED}Nor is 'max_completion_tokens'.")
    stop = stop_of(load("gpt-5.5,max_tokens=9", both, both))
    assert (stop.ending, stop.fatal) == ("provider", True)


@pytest.mark.parametrize(
    ("spec", "error", "remedy"),
    [
        ("gpt-6-luna", None, "Add the setting api=responses"),
        ("azure/gpt-6-luna,reasoning=low", None, "Add the setting api=responses"),
        ("gpt-6-luna,api=responses,temperature=0", None, "does not take temperature=0"),
        ("gpt-6-luna,api=responses,top_p=0.5", None, "does not take top_p=0.5"),
        ("gpt-6-luna,api=responses,max_tokens=9", None, "does not take max_tokens=9"),
        ("claude-haiku-4-5,reasoning=low,tool_choice=required", None, "take tool_choice=required"),
        ("claude-haiku-4-5,max_tokens=99000", "max_tokens: 99000 > 64000", "take max_tokens=99000"),
        ("gpt-5.5", "Invalid schema for function 'click'", "Invalid schema"),
    ],
)
def test_a_refusal_that_will_repeat_stops_the_run_with_its_remedy(
    spec, error, remedy, load, server
):
    with pytest.raises(EpisodeStop, match=remedy) as stop:
        load(spec, *[Fault(400, error)] * bool(error)).complete_sync("Hi", tools=[CLICK])
    assert (stop.value.ending, stop.value.fatal, len(server.requests)) == ("provider", True, 1)


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "Your input exceeds the context window.", "context_length_exceeded"),
        Fault(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Fault(400, "'max_tokens' is too large: 99. This model's maximum context length is 4096"),
        Fault(400, "the request exceeds the available context size, try increasing it"),
        Fault(400, "Your request exceeded model token limit: 8192"),
        Raw({"message": "Input is too long for requested model."}, 400),
        Raw({"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}, 422),
        Raw(b"<h1>Request Entity Too Large</h1>", 413),
    ],
)
def test_a_prompt_that_overflows_is_shrunk(fault, load, server):
    model = load("openai/local")
    server.script = lambda request: fault if len(request.text) > 15000 else "ok"
    assert model.complete_sync(PAGE).text == "ok"
    sent = server.requests[-1].text
    assert (sent[:5], sent[-4:]) == ("GOAL\n", "\nEND")
    assert 7000 < len(sent) <= 15000


def test_a_prompt_that_never_fits_ends_the_episode(each_api, load, server):
    stop = stop_of(load(each_api, *[Fault(400, "prompt is too long")] * 8), PAGE)
    assert (stop.ending, stop.fatal, len(server.requests)) == ("context_overflow", False, 7)


def test_a_known_context_length_is_kept_from_the_start(load, server):
    load("gpt-5.5,context_length=1000,max_tokens=200", "ok").complete_sync(PAGE)
    assert 3000 < len(server.requests[0].text) <= 3200
    assert stop_of(load("gpt-5.5,context_length=10"), PAGE).ending == "context_overflow"


def test_transient_faults_are_waited_out(each_api, load, server, waits):
    faults = [
        Fault(429, headers={"Retry-After": "7"}),
        Fault(529, "Overloaded"),
        Fault(429, headers={"retry-after-ms": "250", "Retry-After": "1"}),
        Fault(503, headers={"Retry-After": formatdate(time.time() + 9999, usegmt=True)}),
        Fault(500, "context length", headers={"Retry-After": "nan"}),
        HANG_UP,
        Raw({"error": {"code": 502, "message": "upstream"}}),
        Raw(b"<html>Sign in to the network</html>"),
    ]
    assert load(f"{each_api},retries=8", *faults, "ok").complete_sync(PAGE).text == "ok"
    assert (waits[0], waits[2], waits[3]) == (7, 0.25, 120)
    assert 1 <= waits[1] <= 2 < 8 <= waits[4] <= 16
    assert len({request.raw for request in server.requests}) == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [(Fault(529, "Overloaded"), "529, Overloaded"), (Raw({"status": "up"}), "not a model's reply")],
)
def test_retries_are_bounded(fault, said, load, waits):
    stop = stop_of(load("claude-opus-5,retries=2", fault, fault, fault))
    assert (stop.ending, stop.fatal, len(waits)) == ("provider", False, 2)
    assert said in str(stop)


def test_a_request_that_hangs_times_out(load):
    load("gpt-5.5", "warm").complete_sync("Hi")
    stop = stop_of(load("gpt-5.5,retries=0,timeout=0.3", HANG))
    assert stop.ending == "provider"
    assert "timeout=0.3" in str(stop)


def test_a_back_off_is_off_the_agents_clock(load, monkeypatch):
    clock, readings = AgentClock(60), []

    async def pause(seconds):
        readings.extend([clock.remaining, clock.remaining])

    monkeypatch.setattr(retries, "pause", pause)
    with clock.running():
        load("gpt-5.5", Fault(429), "ok").complete_sync("Hi")
    assert readings[0] == readings[1] > clock.remaining


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Fault(401), "denied access"),
        (Fault(403), "denied access"),
        (Fault(429, "You exceeded your current quota", "insufficient_quota"), "no quota"),
        (Fault(429, "suspended", "exceeded_current_quota_error"), "no quota"),
        (Fault(400, "Your credit balance is too low"), "no quota"),
        (Fault(402), "no quota"),
        (Fault(404), "was not found at http://127.0.0.1"),
        (Fault(400, "a/b is not a valid model ID"), "was not found"),
        (Fault(400, "Unsupported parameter: 'reasoning_effort'"), "reasoning_effort"),
    ],
)
def test_what_would_hit_every_episode_stops_the_run(fault, said, each_api, load, waits):
    stop = stop_of(load(f"{each_api},reasoning=low", fault))
    assert (stop.ending, stop.fatal, waits) == ("provider", True, [])
    assert said in str(stop)


def test_an_image_for_a_model_that_takes_none_stops_the_run(load, server):
    prompt = [Message("user", ["Look", Image(b"\xff\xd8\xff")])]
    rejection = Fault(400, "local is not a multimodal model")
    from_llama_cpp = Fault(500, "image input is not supported - hint: if this is unexpected")
    local = load("openai/local", rejection, from_llama_cpp)
    for model in load("o3-mini"), local, local:
        stop = stop_of(model, prompt)
        assert (stop.ending, stop.fatal) == ("provider", True)
        assert "takes no images" in str(stop)
    assert len(server.requests) == 2


def test_a_server_that_ignores_reasoning_off_stops_the_run(load):
    stop = stop_of(load("openai/local,reasoning=off", Answer("ok", reasoning="Hm")))
    assert (stop.fatal, "in spite of reasoning=off" in str(stop)) == (True, True)


@pytest.mark.parametrize("status", [400, 401, 429])
def test_no_key_or_account_is_in_an_error(status, each_api, load, environment):
    environment(OPENAI_API_KEY="plain-s3cret", ANTHROPIC_API_KEY="plain-s3cret")
    environment(OPENAI_ORG_ID="acme-s3cret")
    quoted = "plain-s3cret sk-pr***s3cret acme-s3cret org-Xs3cret9 <ak-s3cret111> proj_s3cretAB"
    quoted += " 12345678-aaaa-bbbb-cccc-123456789012 arn:aws:iam::123456789012:role/a \x1b[2J"
    stop = stop_of(load(f"{each_api},retries=0", Fault(status, f"Bad: {quoted}")))
    shown = "".join(traceback.format_exception(stop))
    assert "Bad: [hidden]" in shown
    assert [x for x in ("s3cret", "123456789012", "\x1b") if x in shown] == []
    assert stop.__context__ is None


def test_tools_for_a_server_that_takes_none_stop_the_run(load):
    model = load("openai/local", Fault(400, "local does not support tools"))
    with pytest.raises(EpisodeStop, match="takes no tools") as stop:
        model.complete_sync("Hi", tools=[CLICK])
    assert stop.value.fatal
