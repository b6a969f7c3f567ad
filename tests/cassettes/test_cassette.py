import json
from contextlib import suppress

import httpx2
import openai
import pytest

from pytest_webagent.cassettes import Cassette, CassetteMiss, CassetteStop


def test_once_records_and_then_only_replays(server, path):
    for replaying in (False, True):
        cassette = Cassette(path, "once", header={"agent": "basic"})
        with cassette.active():
            assert server.ask("hi") == "reply 1"
        cassette.save()
        assert cassette.replaying is replaying
    assert cassette.recorded_header == {"agent": "basic"}
    with Cassette(path, "once").active(), pytest.raises(CassetteMiss):
        server.ask("changed")


def test_a_missing_cassette_matters_only_at_a_call(server, path):
    cassette = Cassette(path, "none")
    with cassette.active():
        assert cassette.miss is None
        with pytest.raises(CassetteMiss, match=r"episode\.yaml does not exist"):
            server.ask("hi")
    assert not server.seen


def test_a_swallowed_miss_is_flagged_and_stops_later_calls(server, path, record):
    record(lambda: server.ask("hi"))
    cassette = Cassette(path, "none")
    with cassette.active():
        with suppress(BaseException):
            server.ask("changed")
        with pytest.raises(CassetteMiss, match="changed"):
            server.ask("hi")
    assert (cassette.miss is not None, cassette.unused) == (True, 1)


def test_only_save_touches_the_cassette(server, path, record):
    record(lambda: server.ask("old"))
    before = path.read_bytes()
    with Cassette(path, "rewrite").active():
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
def test_transient_faults_are_not_stored(status, body, server, path, record):
    def ask_twice():
        with suppress(KeyError, ValueError, httpx2.TransportError):
            server.ask("hi")
        server.ask("hi")

    server.queue(body, status)
    record(ask_twice)
    cassette = Cassette(path, "none")
    with cassette.active():
        assert server.ask("hi") == "reply 2"
    assert cassette.unused == 0


def test_exchanges_are_the_same_live_and_replayed(server, path):
    seen = []
    server.gzip = True
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode, on_exchange=seen.append)
        cassette.step = 4
        with cassette.active():
            server.ask("see data:image/png;base64,AAAA")
        cassette.save()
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

    cassette = Cassette(path, "rewrite", **{callback: fail})
    client = openai.OpenAI(base_url=server.url, api_key="dummy")
    with cassette.active(), pytest.raises(CassetteStop) as stopped:
        client.chat.completions.create(model="m", messages=[])
    assert stopped.value is cassette.stop
    assert (cassette.stop.__cause__, cassette.miss, len(server.seen)) == (error, None, sent)


@pytest.mark.parametrize(("body", "replayed"), [({"error": "key sk-ab***yz"}, 429), (None, 503)])
def test_a_failure_that_was_never_made_good_is_replayed(body, replayed, server, path, record):
    def ask():
        with suppress(httpx2.TransportError):
            return server.post(json={"prompt": "hi"}).status_code

    server.queue(body, 429)
    record(ask)
    assert "sk-ab" not in path.read_text()
    cassette = Cassette(path, "none")
    assert cassette.unused == 0
    with cassette.active():
        assert ask() == replayed


def test_parameters_that_an_sdk_spells_out_do_not_decide_a_match(server, path, record):
    record(lambda: server.post(json={"prompt": "hi"}))
    with Cassette(path, "none").active():
        assert server.post(json={"prompt": "hi", "stream": False, "seed": None}).status_code == 200
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss):
        server.post(json={"prompt": "hi", "stream": True})


def test_resume_pays_only_for_what_is_new(server, path, tmp_path):
    partial = tmp_path / "run" / "partial.yaml"
    with Cassette(path, "rewrite", partial=partial).active():
        for prompt in "abc":
            server.ask(prompt)
    assert Cassette(partial, "none").unused == 3
    for prompts, live in (("abx", 1), ("abxy", 1)):
        cassette = Cassette(path, "resume", partial=partial)
        with cassette.active():
            replies = [server.ask(prompt) for prompt in prompts]
        assert (cassette.live_calls, cassette.unused) == (live, 0)
    cassette.save()
    assert replies == ["reply 1", "reply 2", "reply 4", "reply 5"]
    assert path.read_bytes() == partial.read_bytes()
    assert Cassette(path, "none").unused == 4


def test_resume_survives_a_kill_at_any_byte(server, path, tmp_path):
    partial = tmp_path / "partial.yaml"
    with Cassette(path, "rewrite", partial=partial).active():
        server.ask("one\nstep: 0\n")
        server.ask("two")
    whole, kept = partial.read_bytes(), []
    for size in range(0, len(whole) + 1, 11):
        partial.write_bytes(whole[:size])
        cassette = Cassette(path, "resume", partial=partial)
        with cassette.active():
            server.ask("one\nstep: 0\n")
            server.ask("two")
        kept.append(cassette.replayed_calls)
    assert kept == sorted(kept)
    assert set(kept) == {0, 1, 2}
