"""What calls.json keeps of an episode's model calls, with no browser."""

import base64
import json
import urllib.request
from functools import partial

import pytest

from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from tests.support.model_server import Fault, ModelServer

SECRET, KEY = "Tr0ub4dor-and-3", "sk-dummy-0123456789abcdef"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
PICTURE = [{"type": "image_url", "image_url": {"url": URL}}]
EPISODE = Episode(
    task="t",
    seed=None,
    goal="",
    limits=Limits(),
    steps=(),
    final=None,
    text="",
    answer=None,
    ending=Ending.ANSWERED,
    detail="",
)


@pytest.fixture
def ask():
    def ask(content, key=KEY):
        body = {"model": "m", "messages": [{"role": "user", "content": content}]}
        headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
        url = f"{server.url}/v1/chat/completions"
        urllib.request.urlopen(
            urllib.request.Request(url, json.dumps(body).encode(), headers)
        ).close()

    with ModelServer(
        lambda sent: Fault(500) if sent.text == "fail" else sent.text or "ok"
    ) as server:
        yield ask


def opened(folder, mode="rewrite", **options):
    cassette = partial(Cassette, folder / "a.yaml", mode, secrets=[SECRET], **options)
    return CallLog(cassette, Spend(folder))


def kept(log, **facts):
    facts = {"driving": False, "has_secrets": True} | facts
    files = log.whole_calls.attached_to(log.settle(EPISODE), **facts).attachments
    return json.loads(files["calls.json"])["calls"], files


def test_only_the_agents_answered_calls_are_kept_and_with_no_secret(ask, tmp_path):
    log = opened(tmp_path)
    with log.listening(0):
        with pytest.raises(OSError, match="500"):
            ask("fail")
        ask(f"{SECRET.upper()} {KEY[::-1]} http://127.0.0.1:4000")
    ask("From an action", key=KEY[::-1])  # Only now is that known to be a key.
    with log.grading(1):
        ask("From a check")
    [call], _ = kept(log)
    texts = call["request"]["messages"][0], call["response"]["choices"][0]["message"]
    assert [each["content"] for each in texts] == ["<secret> <secret> http://127.0.0.1:4000"] * 2
    assert len(log.calls) == 3


@pytest.mark.parametrize("driving", [False, True])
def test_an_image_is_stored_once_unless_it_may_show_a_secret(ask, tmp_path, driving):
    log = opened(tmp_path)
    with log.listening(0):
        ask(PICTURE * 2)
    [call], files = kept(log, driving=driving)
    assert [files.get(image["file"]) for image in call["images"]] == [None if driving else PNG] * 2
    assert len(files) == 2 - driving


def test_a_replayed_call_says_how_it_may_differ_from_what_the_model_saw(ask, tmp_path):
    for mode, last in (("rewrite", "Then"), ("none", "Now")):
        log = opened(tmp_path, mode, match="order")
        with log.listening(0):
            for content in ("Same", PICTURE, "http://localhost:4000", last):
                ask(content)
        ends = [call["inexact"].rpartition(" ")[2] for call in kept(log)[0]]
        assert ends == ([""] * 4 if mode == "rewrite" else ["", "saw", "folders", "prompt"])
