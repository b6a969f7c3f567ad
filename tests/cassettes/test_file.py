from pathlib import Path

import httpx2
import openai
import pytest
import vcr
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.cassettes import Cassette, file
from pytest_webagent.cassettes.messages import Recording, Response
from pytest_webagent.core.errors import InputError


def test_stock_vcrpy_replays_it(server, path, record):
    def ask(base_url, http_client):
        client = openai.OpenAI(base_url=base_url, api_key="dummy", http_client=http_client)
        messages = [{"role": "user", "content": "two\nlines"}]
        return client.chat.completions.create(model="m", messages=messages).choices[0].message

    server.gzip = True
    record(lambda: ask(server.url, server.client), header={"agent": "basic"})
    with vcr.use_cassette(path, record_mode="none", match_on=["method", "host", "path"]) as stock:
        assert ask(server.url, httpx2.Client()).content == "reply 1"
    assert (stock.all_played, len(server.seen)) == (True, 1)


def test_prompts_are_lines_and_two_recordings_are_equal(new_server, path, record):
    texts = []
    for server in (new_server(), new_server()):
        record(lambda server=server: server.ask(f"Goal: café 🙂 \n\t[1] link '{server.url}'"))
        texts.append(path.read_text())
    assert texts[0] == texts[1]
    assert (
        "content: |-\n          Goal: café 🙂 \n          \t[1] link 'http://127.0.0.1'\n"
        in texts[0]
    )


TEXT = st.text() | st.text(" \t\n\r#-.:|'\"a\x85\u2028\ufeff")
CONTENT = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(TEXT, TEXT, TEXT)
def test_long_text_survives_the_file(tmp_path_factory, start, middle, end):
    path, text = tmp_path_factory.getbasetemp() / "long.yaml", start + middle * 1001 + end
    call = Recording(
        "POST", "http://localhost/", {}, {text: text}, Response(200, [], text.encode()), 0
    )
    file.write(path, {}, [call])
    assert [vars(each) for each in file.read(path)[1]] == [vars(call)]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(content=CONTENT, body=st.binary() | TEXT.map(str.encode))
def test_any_call_survives_the_file(content, body, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "round-trip.yaml"
    call = Recording("POST", "http://localhost/", {}, content, Response(200, [], body), 0)
    file.write(path, {}, [call])
    file.append(path, call)
    for torn in (False, True):
        assert [vars(each) for each in file.read(path, torn=torn)[1]] == [vars(call)] * 2


def test_a_file_cut_anywhere_is_refused(server, path, record):
    record(lambda: [server.ask("a\nb"), server.ask("c")])
    whole = path.read_bytes()
    for size in range(len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"episode\.yaml"):
            Cassette(path, "none")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_replays(encoding, server, path, record):
    record(lambda: server.ask("é\nb"))
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    with Cassette(path, "none").active():
        assert server.ask("é\nb") == "reply 1"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("interactions:", "<<<<<<< HEAD\ninteractions:", "merge conflict"),
        ("webagent_format: 2", "webagent_format: 3", "Upgrade"),
        ("version: 1", "steps: [{url: u, title: t, tree: 1}]\nversion: 1", "a step in it"),
        ("webagent_format: 2", "other: 1", "did not record it"),
        ("code: 200", "code: []", "malformed"),
        ("model: m", "model: 2026-01-01", "malformed"),
        ("model: m", "model: !!python/name:os.getcwd ''", "tags"),
        ("model: m", "model: [&a [1], *a]", "aliases"),
        pytest.param("model: m", "model: " + "[" * 200 + "]" * 200, "nested", id="deep"),
        pytest.param("model: m", "model: " + "[" * 200_000, "nested|not valid", id="deeper"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(old, new, cause, server, path, record):
    record(lambda: server.ask("hi"))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        Cassette(path, "once")
    record(lambda: server.ask("hi"))
    assert Cassette(path, "none").unused == 1


def test_a_huge_file_is_refused(path):
    with path.open("wb") as sparse:
        sparse.truncate(101_000_000)
    with pytest.raises(InputError, match="100 MB"):
        Cassette(path, "none")


def test_an_interrupted_save_leaves_the_old_file(server, path, record, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    record(lambda: server.ask("old"))
    before = path.read_bytes()
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        record(lambda: server.ask("new"))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
