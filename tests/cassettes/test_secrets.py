import pytest

from pytest_webagent import Task
from pytest_webagent.cassettes import Cassette, CassetteMiss
from pytest_webagent.cassettes.messages import Response
from pytest_webagent.cassettes.secrets import Secrets
from pytest_webagent.redaction import secrets_of


def written(folder):
    return "".join(file.read_text() for file in folder.rglob("*") if file.is_file())


def test_nothing_planted_reaches_a_file_or_an_exchange(server, path, tmp_path):
    names = ("bearer", "key", "cookie", "org", "project", "query", "user", "set", "their", "given")
    secret = {name: f"PLANTED-{name}-123" for name in names}
    echo = " ".join(secret.values())
    headers = {
        "x-api-key": secret["key"],
        "proxy-authorization": f"Bearer {secret['bearer']}",
        "cookie": f"theme=dark; id={secret['cookie']}",
        "openai-organization": secret["org"],
        "x-unheard-of": "PLANTED-other",
    }
    url = server.url.replace("//", f"//me:{secret['user']}@")
    url += f"/v1/projects/{secret['project']}/x?key={secret['query']}&odd=PLANTED-odd"
    server.queue(
        {"echo": echo, secret["key"]: 1},
        400,
        set_cookie=f"id={secret['set']}; Path=/",
        anthropic_organization_id=secret["their"],
        x_unheard_of="PLANTED-reply",
    )
    seen = []
    cassette = Cassette(
        path,
        "rewrite",
        partial=tmp_path / "partial.yaml",
        secrets=[secret["given"]],
        on_exchange=seen.append,
    )
    with cassette.active():
        assert server.client.post(url, headers=headers, json={"q": echo}).json()["echo"] == echo
    assert "<secret>" in written(tmp_path)
    assert "PLANTED" not in written(tmp_path)
    cassette.save()
    assert "PLANTED" not in written(tmp_path) + str(vars(seen[0]))


def test_a_secret_learned_later_leaves_the_partial_file(server, path, tmp_path):
    with Cassette(path, "rewrite", partial=tmp_path / "partial.yaml").active():
        server.ask("my key is sk-PLANTED-1")
        server.ask("hi", headers={"authorization": "Bearer sk-PLANTED-1"})
    assert "my key is <secret>" in written(tmp_path)


def test_a_secret_that_a_stream_cuts_up_is_scrubbed(server, path, record):
    server.stream("it is hun", "ter", '"2 ok')
    record(lambda: server.post(json={}), secrets=['hunter"2'])
    assert "it is <secret>" in path.read_text()
    assert '"ter"' not in path.read_text()


def test_a_replay_matches_with_another_key_and_a_miss_shows_none(server, path, record):
    def ask(key, text="use"):
        body = {"api_key": key, "prompt": f"{text} {key} now"}
        return server.post(json=body, headers={"x-api-key": key}).status_code

    record(lambda: ask("sk-PLANTED-1"))
    with Cassette(path, "none").active():
        assert ask("dummy") == 200
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss, match="drop") as caught:
        ask("sk-PLANTED-2", "drop")
    assert "PLANTED" not in str(caught.value)


@pytest.mark.parametrize("key", ["test", "EMPTY", "placeholder"])
def test_a_dummy_key_does_not_change_the_reply(key, server, path, record):
    server.say(f"fill('1', '{key}')")
    record(lambda: server.ask("hi", headers={"authorization": f"Bearer {key}"}))
    with Cassette(path, "none").active():
        assert server.ask("hi") == f"fill('1', '{key}')"


def test_a_token_exchange_is_neither_stored_nor_needed(server, path, record):
    def sign_in_and_ask():
        form = {"grant_type": "client_credentials", "client_secret": "PLANTED-client"}
        token = server.post("/token", data=form).json()["access_token"]
        return token, server.ask("hi", headers={"authorization": f"Bearer {token}"})

    server.queue({"access_token": "PLANTED-access", "refresh_token": "PLANTED-refresh"})
    server.say("PLANTED-client PLANTED-refresh")
    assert record(sign_in_and_ask)[0] == "PLANTED-access"
    assert "PLANTED" not in path.read_text()
    assert Cassette(path, "none").unused == 1
    with Cassette(path, "none").active():
        assert sign_in_and_ask() == ("replayed", "<secret> <secret>")
    assert len(server.seen) == 2


def test_a_tasks_secrets_are_taken_out_of_a_prompt_in_any_form_and_its_words_stay():
    task = Task("Look", "http://admin:admin@a.test/?token=Zq7xK9mPw2Lr5t", secrets={"u": "user"})
    prompt = f"User admin: {task.url} Zq7xK9mPw2 WnE3eEs5bVB3MkxyNXQ="
    assert Secrets(secrets_of(task).values()).text(prompt) == (
        "User admin: http://admin:<secret>@a.test/?token=<secret> <secret> <secret>"
    )


@pytest.mark.parametrize(("key", "stored"), [("sk-1234", "<secret>"), ("EMPTY", "EMPTY")])
def test_a_short_key_is_scrubbed_unless_it_is_a_word(key, stored):
    secrets = Secrets()
    secrets.learn_response(Response(200, [("authorization", f"Bearer {key}")], b""))
    assert secrets.text(f"Wrong key: {key}") == f"Wrong key: {stored}"
