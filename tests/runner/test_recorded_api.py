"""A cassette replays on the API that it was recorded on, whatever the default is by then."""

import pytest

from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.model import Message
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import access, load_model
from pytest_webagent.runner.recorded_api import recorded_api
from tests.support.model_server import ModelServer


def ask(cassette, *prompts, **options):
    spec = Spec.parse(options.pop("spec", "gpt-6-luna"))
    with load_model(spec, recorded_api=recorded_api, **options) as model, cassette.active():
        return [model.complete_sync(prompt).text for prompt in prompts]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with ModelServer(lambda request: f"{request.api} {request.text}") as server:
        yield server


def as_openai(monkeypatch, server):
    monkeypatch.setattr(access, "_in_domains", lambda url, _: url == server.url)


def test_each_call_replays_on_its_own_api_with_no_base_url(server, tmp_path, monkeypatch):
    path = tmp_path / "a.yaml"
    with monkeypatch.context() as patch:
        as_openai(patch, server)
        recording = Cassette(path, "rewrite")
        ask(recording, "one", base_url=server.url, spec="gpt-6-luna,api=chat")
        ask(recording, "two", base_url=server.url)
        recording.save()
    assert ask(Cassette(path, "none"), "one", "two", offline=True) == ["chat one", "responses two"]
    assert len(server.requests) == 2


def test_healing_keeps_to_the_recorded_api(server, tmp_path, monkeypatch):
    recording = Cassette(path := tmp_path / "a.yaml", "rewrite")
    ask(recording, "one", "two", base_url=server.url)
    recording.save()
    as_openai(monkeypatch, server)
    healing = Cassette(path, "heal")
    replies = ask(healing, "one", "new", "more", base_url=server.url)
    assert (replies, healing.replayed_calls) == (["chat one", "chat new", "chat more"], 1)


@pytest.mark.parametrize("spec", ["gpt-6-luna", "gpt-6-luna,api=responses", "claude-opus-5"])
def test_cache_marks_do_not_decide_a_match(spec, server, tmp_path):
    def prompts(*caches):
        return [
            [Message("system", "Rules", cache=cache), Message("user", f"Question {number}")]
            for number, cache in enumerate(caches)
        ]

    recording = Cassette(path := tmp_path / "a.yaml", "rewrite")
    recorded = ask(recording, *prompts(False, True), base_url=server.url, spec=spec)
    recording.save()
    assert [b"cache" in request.raw for request in server.requests] == [False, True]
    replay = Cassette(path, "none")
    assert ask(replay, *prompts(True, False), offline=True, spec=spec) == recorded
