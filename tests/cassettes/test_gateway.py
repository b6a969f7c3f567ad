"""The gateway, with real clients on both sides of it and no browser."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import anthropic
import httpx2
import openai
import pytest

from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.runner.upstreams import ProviderUpstreams
from tests.support.model_server import ModelServer
from tests.support.site import Reply

KEY = "sk-real-0123456789abcdefghij"
ASKED = [{"role": "user", "content": "Say something"}]
CHILD = """
import json, os, urllib.request
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello"}]}).encode()
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()
"""


@pytest.fixture(autouse=True)
def _no_gemini(monkeypatch):
    for name in ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def episode(tmp_path):
    """Opens a cassette, and gives it with the variables that a process of its agent would get."""

    @contextmanager
    def opened(mode, model=None, **options):
        upstreams = ProviderUpstreams(model, None)
        cassette = Cassette(tmp_path / "calls.yaml", mode, upstreams=upstreams, **options)
        try:
            yield cassette, cassette.environment(os.environ)
        finally:
            cassette.save()

    return opened


def post(variables, path="/chat/completions", key=None, text="Hello"):
    key = variables["OPENAI_API_KEY"] if key is None else key
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    url = variables["OPENAI_BASE_URL"] + path
    return httpx2.post(url, json=body, headers={"authorization": f"Bearer {key}"})


def ask_with_both_sdks(variables):
    theirs = openai.OpenAI(
        base_url=variables["OPENAI_BASE_URL"], api_key=variables["OPENAI_API_KEY"]
    )
    ours = anthropic.Anthropic(
        base_url=variables["ANTHROPIC_BASE_URL"], api_key=variables["ANTHROPIC_API_KEY"]
    )
    with theirs, ours, ours.messages.stream(model="m", max_tokens=9, messages=ASKED) as stream:
        chat = theirs.chat.completions.create(model="m", messages=ASKED)
        return stream.get_final_text(), chat.choices[0].message.content


def test_both_sdks_record_and_replay_and_never_have_the_key(episode, monkeypatch, tmp_path):
    with ModelServer(["one", "two"], key=KEY) as server:
        for name in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{name}_BASE_URL", f"{server.url}/v1")
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
        monkeypatch.setenv("A_COPY", KEY)
        monkeypatch.setenv("GROQ_API_KEY", KEY[::-1])
        with episode("rewrite") as (cassette, variables):
            assert ask_with_both_sdks(variables) == ("one", "two")
    assert [each.path for each in server.requests] == ["/v1/messages", "/v1/chat/completions"]
    assert not {KEY, KEY[::-1]} & set(variables.values())
    assert KEY not in (tmp_path / "calls.yaml").read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(cassette.gateway.url).port))

    with episode("none") as (cassette, variables):
        assert ask_with_both_sdks(variables) == ("one", "two")
        assert post(variables, text="Something new").status_code == 400
    assert (cassette.live_calls, cassette.replayed_calls) == (0, 2)
    assert "one call more" in str(cassette.miss)
    assert cassette.gateway.stopped.done()


def test_geminis_key_is_swapped_in_its_header_and_its_query(episode, monkeypatch, site):
    path = "/v1beta/models/g:generateContent"
    site.page(path, Reply('{"candidates": []}', content_type="application/json"))
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", site.origin)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    with episode("rewrite") as (_, variables):
        url, token = variables["GOOGLE_GEMINI_BASE_URL"] + path, variables["GOOGLE_API_KEY"]
        httpx2.post(url, json={"contents": []}, headers={"x-goog-api-key": token})
        httpx2.post(url, content=iter([b'{"contents"', b": []}"]), params={"key": token})
    sent = [(e.headers["x-goog-api-key"], e.query, json.loads(e.body)) for e in site.requests]
    assert sent == [(KEY, {}, {"contents": []})] * 2


def test_only_its_own_token_and_named_providers_are_served(episode, monkeypatch):
    with ModelServer(key=KEY) as server:
        monkeypatch.setenv("MY_KEY", KEY[::-1])
        model = load_model(Spec.parse(f"openrouter/m,base_url={server.url},key_env=MY_KEY"))
        with episode("rewrite", model) as (cassette, variables), episode("rewrite") as (_, other):
            assert "MY_KEY" not in variables
            for key in ("guess", KEY, other["OPENAI_API_KEY"]):
                assert post(variables, key=key).status_code == 401
            assert post(variables, "x/chat/completions").status_code == 404
            assert post(variables, "/%2e%2e/chat/completions").status_code == 404
            assert not server.requests

            denied = post(variables)  # The server quotes the key that it got.
            assert (denied.status_code, server.requests[0].key) == (401, KEY[::-1])
            assert "provided: <secret>" in denied.text

            post({**variables, "OPENAI_BASE_URL": variables["ANTHROPIC_BASE_URL"]}, "/v1/messages")
    assert cassette.stop.__cause__.ending is Ending.PROVIDER
    assert "set ANTHROPIC_API_KEY" in str(cassette.stop)


def test_a_stream_passes_as_it_comes_and_is_counted_before_its_end(episode, monkeypatch, site):
    first_was_read, exchanges = threading.Event(), []

    def events():
        yield 'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'
        first_was_read.wait()
        yield "data: [DONE]\n\n"

    site.page("/chat/completions", Reply(events(), content_type="text/event-stream"))
    monkeypatch.setenv("OPENAI_BASE_URL", site.origin)
    with episode("rewrite", on_exchange=exchanges.append) as (_, variables):
        url, key = variables["OPENAI_BASE_URL"] + "/chat/completions", variables["OPENAI_API_KEY"]
        with httpx2.stream("POST", url, json={}, headers={"api-key": key}, timeout=60) as reply:
            lines = filter(None, reply.iter_lines())
            assert '"a"' in next(lines)
            assert not exchanges
            first_was_read.set()
            assert next(lines) == "data: [DONE]"
            assert exchanges[0].response.count(b"data:") == 2


def test_a_provider_that_is_down_is_a_502_that_may_be_retried(episode, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with episode("rewrite") as (cassette, variables):
        assert post(variables).status_code == 502
    assert cassette.stop is None


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_each_way_to_start_a_process_leads_to_the_gateway(episode, monkeypatch, tmp_path):
    (script := tmp_path / "child.py").write_text(CHILD)
    before = subprocess.Popen.__init__, os.system

    def start_all():
        subprocess.run([sys.executable, "-S", script], check=True)
        subprocess.run([sys.executable, "-S", script], check=True, env={})
        assert os.system(f"{sys.executable} -S {script}; exit 3") == 3 << 8
        child = multiprocessing.get_context("fork").Process(target=exec, args=[CHILD, {}])
        child.start()
        child.join()

    with ModelServer(lambda _: "Hi", key=KEY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        with episode("rewrite") as (recorded, _), recorded.active():
            start_all()
        with episode("none") as (replayed, _), replayed.active():
            start_all()
    assert (recorded.live_calls, replayed.replayed_calls, len(server.requests)) == (4, 4, 4)
    assert os.environ["OPENAI_API_KEY"] == KEY
    assert (subprocess.Popen.__init__, os.system) == before


def test_a_server_of_the_agents_own_choice_is_left_alone_but_not_in_a_replay(episode):
    own = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "OPENAI_API_KEY": KEY}
    with episode("rewrite") as (cassette, _):
        assert own.items() <= cassette.environment(own).items()
    with episode("none") as (cassette, _):
        assert not set(own.values()) & set(cassette.environment(own).values())
