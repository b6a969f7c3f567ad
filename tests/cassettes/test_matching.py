import base64
import json

import pytest

from pytest_webagent.cassettes import Cassette, CassetteMiss
from pytest_webagent.cassettes.content import endpoint


def miss(path, call, step=0):
    cassette = Cassette(path, "none")
    cassette.step = step
    with cassette.active(), pytest.raises(CassetteMiss) as caught:
        call()
    return str(caught.value)


def test_a_miss_shows_the_step_and_only_the_changed_lines(server, path, record):
    page = "\n".join(f"[{n}] button 'Item {n}'" for n in range(500))
    record(lambda: server.ask(page))
    message = miss(path, lambda: server.ask(page.replace("Item 250", "Mug\x1b[2J")), step=3)
    assert "at step 3" in message
    assert message.splitlines()[1:] == [
        "  [249] button 'Item 249'",
        "- [250] button 'Item 250'",
        "+ [250] button 'Mug\\x1b[2J'",
        "  [251] button 'Item 251'",
    ]


def test_a_changed_word_shows_in_a_very_long_line(server, path, record):
    line = "word " * 20_000 + "{}" + " word" * 20_000
    record(lambda: server.ask(line.format("blue")))
    message = miss(path, lambda: server.ask(line.format("green")))
    assert "word blue word" in message
    assert "word green word" in message
    assert len(message) < 1000


def test_settings_endpoints_and_queries_decide_a_match(server, path, record):
    record(lambda: server.post(json={"temperature": 0}))
    assert "+ temperature: 1" in miss(path, lambda: server.post(json={"temperature": 1}))
    other = miss(path, lambda: server.post("/v1/responses", json={"temperature": 0}))
    assert "+ POST /responses" in other
    record(lambda: server.client.get(f"{server.url}/search?q=mugs"))
    assert "q=cups" in miss(path, lambda: server.client.get(f"{server.url}/search?q=cups"))


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        (
            "https://a.example/openai/deployments/d/chat/completions?api-version=1",
            "/chat/completions",
        ),
        ("https://a.example/api/v1/chat/completions", "/chat/completions"),
        ("https://a.example/anthropic/v1/messages?beta=true", "/messages"),
        ("https://a.example/v1/messages/count_tokens", "/messages/count_tokens"),
        ("https://a.example/base/model/m:0/invoke", "/model/m:0/invoke"),
        ("https://a.example/v1beta/models/g:generateContent", "/models/g:generateContent"),
        ("https://a.example/base/v2/rerank", "/rerank"),
    ],
)
def test_the_base_of_a_url_is_ignored(url, kind):
    assert endpoint("POST", url, {}) == f"POST {kind}"


def test_key_order_boundaries_and_images_are_ignored(server, path, record):
    def calls(pixels, kind, order):
        data = base64.b64encode(pixels).decode()
        body = {
            "openai": {"image_url": {"url": f"data:image/{kind};base64,{data}"}},
            "anthropic": {
                "source": {"type": "base64", "media_type": f"image/{kind}", "data": data}
            },
            "ollama": {"images": [data]},
        }
        server.post(json=dict(list(body.items())[::order]))
        server.post("/v1/files", data={"purpose": "vision"}, files={"file": (f"a.{kind}", pixels)})

    record(lambda: calls(b"\x89PNG\r\n\x1a\n" + b"1" * 50_000, "png", 1))
    assert path.stat().st_size < 2000
    with Cassette(path, "none").active():
        calls(b"\xff\xd8\xff" + b"2" * 99, "jpeg", -1)
    assert len(server.seen) == 2


def test_a_reply_follows_the_ports_and_folders_of_the_replay(server, path, record):
    prompt = "At http://127.0.0.1:{}/ and http://localhost:{}/ with {}/a.txt"
    reply = "goto('http://localhost:{1}/x')\n127.0.0.1:{0} localhost:9 file://{2}/a.txt"
    then, now = (4321, 5000, "/home/ada/shop"), (5000, 61234, "/builds/7")
    server.say(reply.format(*then))
    record(lambda: server.ask(prompt.format(*then)), roots={"root": then[2]})
    assert not any(str(value) in path.read_text() for value in then)
    with Cassette(path, "none", roots={"root": now[2]}).active():
        assert server.ask(prompt.format(*now)) == reply.format(*now)


def test_a_port_that_a_stream_cuts_up_follows_too(server, path, record):
    def ask(port):
        lines = server.post(json={"prompt": f"http://127.0.0.1:{port}/"}).text.splitlines()
        events = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
        return "".join(event["choices"][0]["delta"]["content"] for event in events)

    server.stream("goto('http://127", ".0.0.1", ":", "43", "21/x", "')")
    assert record(lambda: ask(4321)) == "goto('http://127.0.0.1:4321/x')"
    with Cassette(path, "none").active():
        assert ask(50000) == "goto('http://127.0.0.1:50000/x')"


def test_order_plays_on_and_reports_the_drift(server, path, record):
    record(lambda: [server.ask(prompt) for prompt in ("first", "3 items", "last")])
    cassette = Cassette(path, "none", match="order")
    with cassette.active():
        replies = [server.ask(prompt) for prompt in ("first", "4 items", "last")]
        with pytest.raises(CassetteMiss):
            server.ask("more")
    assert replies == ["reply 1", "reply 2", "reply 3"]
    (drift,) = cassette.drift
    assert "3 items" in drift
    assert "4 items" in drift


def test_order_does_not_skip_ahead_to_a_later_step(server, path):
    for mode, prompts in (("rewrite", "ab"), ("none", "bb")):
        cassette, replies = Cassette(path, mode, match="order"), []
        for cassette.step, prompt in enumerate(prompts):
            with cassette.active():
                replies.append(server.ask(prompt))
        cassette.save()
    assert (replies, len(cassette.drift)) == (["reply 1", "reply 2"], 1)
