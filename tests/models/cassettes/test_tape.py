import json
from contextlib import suppress

import httpx2
import openai
import pytest

from pytest_webagent.models.cassettes import CassetteMiss, Tape, TapeStop


def test_once_records_and_then_only_replays(server, path):
    for replaying in (False, True):
        tape = Tape(path, "once", header={"agent": "basic"})
        with tape.active():
            assert server.ask("hi") == "reply 1"
        tape.save()
        assert tape.replaying is replaying
    assert tape.recorded_header == {"agent": "basic"}
    with Tape(path, "once").active(), pytest.raises(CassetteMiss):
        server.ask("changed")


def test_a_missing_cassette_matters_only_at_a_call(server, path):
    tape = Tape(path, "none")
    with tape.active():
        assert tape.miss is None
        with pytest.raises(CassetteMiss, match=r"episode\.yaml does not exist"):
            server.ask("hi")
    assert not server.seen


def test_a_swallowed_miss_is_flagged_and_stops_later_calls(server, path, record):
    record(lambda: server.ask("hi"))
    tape = Tape(path, "none")
    with tape.active():
        with suppress(BaseException):
            server.ask("changed")
        with pytest.raises(CassetteMiss, match="changed"):
            server.ask("hi")
    assert (tape.miss is not None, tape.unused) == (True, 1)


def test_only_save_touches_the_cassette(server, path, record):
    record(lambda: server.ask("old"))
    before = path.read_bytes()
    with Tape(path, "rewrite").active():
        server.ask("new")
    assert path.read_bytes() == before
    record(lambda: None)
    assert list(path.parent.iterdir()) == []


FAULT_IN_STREAM = (
    b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        *[(status, {}) for status in (401, 403, 408, 429, 500, 529)],
        (200, None),
        (200, FAULT_IN_STREAM),
        (200, {"error": {"code": 502}}),
    ],
)
def test_passing_faults_are_not_stored(status, body, server, path, record):
    def ask_twice():
        with suppress(KeyError, ValueError, httpx2.TransportError):
            server.ask("hi")
        server.ask("hi")

    server.queue(body, status)
    record(ask_twice)
    tape = Tape(path, "none")
    with tape.active():
        assert server.ask("hi") == "reply 2"
    assert tape.unused == 0


def test_exchanges_are_the_same_live_and_replayed(server, path):
    seen = []
    server.gzip = True
    for mode in ("rewrite", "none"):
        tape = Tape(path, mode, on_exchange=seen.append)
        tape.step = 4
        with tape.active():
            server.ask("see data:image/png;base64,AAAA")
        tape.save()
    assert [(each.live, each.seconds > 0) for each in seen] == [(True, True), (False, False)]
    for each in seen:
        assert (each.url, each.status, each.step) == (
            "http://127.0.0.1/v1/chat/completions",
            200,
            4,
        )
        assert json.loads(each.request)["messages"][0]["content"] == "see <image>"
        assert json.loads(each.response)["choices"][0]["message"]["content"] == "reply 1"


@pytest.mark.parametrize(("callback", "sent"), [("before_live_call", 0), ("on_exchange", 1)])
def test_a_callback_error_passes_through_the_sdk(callback, sent, server, path):
    error = ValueError("over budget")

    def fail(*_):
        raise error

    tape = Tape(path, "rewrite", **{callback: fail})
    client = openai.OpenAI(base_url=server.url, api_key="dummy")
    with tape.active(), pytest.raises(TapeStop) as stopped:
        client.chat.completions.create(model="m", messages=[])
    assert stopped.value is tape.stop
    assert (tape.stop.__cause__, tape.miss, len(server.seen)) == (error, None, sent)


@pytest.mark.parametrize(("body", "replayed"), [({"error": "key sk-ab***yz"}, 429), (None, 503)])
def test_a_failure_that_was_never_made_good_is_replayed(body, replayed, server, path, record):
    def ask():
        with suppress(httpx2.TransportError):
            return server.post(json={"prompt": "hi"}).status_code

    server.queue(body, 429)
    record(ask)
    assert "sk-ab" not in path.read_text()
    tape = Tape(path, "none")
    assert tape.unused == 0
    with tape.active():
        assert ask() == replayed


def test_parameters_that_an_sdk_spells_out_do_not_decide_a_match(server, path, record):
    record(lambda: server.post(json={"prompt": "hi"}))
    with Tape(path, "none").active():
        assert server.post(json={"prompt": "hi", "stream": False, "seed": None}).status_code == 200
    with Tape(path, "none").active(), pytest.raises(CassetteMiss):
        server.post(json={"prompt": "hi", "stream": True})


def test_resume_pays_only_for_what_is_new(server, path, tmp_path):
    partial = tmp_path / "run" / "partial.yaml"
    with Tape(path, "rewrite", partial=partial).active():
        for prompt in "abc":
            server.ask(prompt)
    assert Tape(partial, "none").unused == 3
    for prompts, live in (("abx", 1), ("abxy", 1)):
        tape = Tape(path, "resume", partial=partial)
        with tape.active():
            replies = [server.ask(prompt) for prompt in prompts]
        assert (tape.live_calls, tape.unused) == (live, 0)
    tape.save()
    assert replies == ["reply 1", "reply 2", "reply 4", "reply 5"]
    assert path.read_bytes() == partial.read_bytes()
    assert Tape(path, "none").unused == 4


def test_resume_survives_a_kill_at_any_byte(server, path, tmp_path):
    partial = tmp_path / "partial.yaml"
    with Tape(path, "rewrite", partial=partial).active():
        server.ask("one\nstep: 0\n")
        server.ask("two")
    whole, kept = partial.read_bytes(), []
    for size in range(0, len(whole) + 1, 11):
        partial.write_bytes(whole[:size])
        tape = Tape(path, "resume", partial=partial)
        with tape.active():
            server.ask("one\nstep: 0\n")
            server.ask("two")
        kept.append(tape.replayed_calls)
    assert kept == sorted(kept)
    assert set(kept) == {0, 1, 2}
