import asyncio
import http.client
import inspect
import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import closing

import aiohttp
import anthropic
import boto3
import httpx
import httpx2
import openai
import pytest
import requests
import urllib3
import vcr

from pytest_webagent.cassettes import Cassette, CassetteMiss

JSON = {"content-type": "application/json"}


def with_httpx(url, body, library=httpx):
    response = library.post(url, json=body, verify=False)
    return response.status_code, response.json()


def with_httpx2(url, body):
    return with_httpx(url, body, httpx2)


async def with_async_httpx(url, body, library=httpx):
    async with library.AsyncClient(verify=False) as client:
        response = await client.post(url, json=body)
    return response.status_code, response.json()


async def with_async_httpx2(url, body):
    return await with_async_httpx(url, body, httpx2)


def with_requests(url, body):
    response = requests.post(url, json=body)
    return response.status_code, response.json()


def with_requests_streaming(url, body):
    with requests.post(url, json=body, stream=True) as response:
        return response.status_code, json.loads(b"".join(response.iter_content(3)))


def with_urllib3(url, body):
    response = urllib3.PoolManager().request("POST", url, json=body)
    return response.status, response.json()


def with_urllib(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), JSON)
    try:
        response = urllib.request.build_opener().open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def with_http_client(url, body):
    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.request("POST", "/v1/chat/completions", json.dumps(body), JSON)
    with closing(connection), connection.getresponse() as response:
        return response.status, json.load(response)


async def with_aiohttp(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return response.status, await response.json()


async def with_aiohttp_streaming(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return response.status, json.loads(b"".join([line async for line in response.content]))


CLIENTS = [function for name, function in globals().items() if name.startswith("with_")]


async def result(value):
    return await value if inspect.isawaitable(value) else value


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("client", CLIENTS)
async def test_each_client_records_replays_and_misses(client, zipped, server, path):
    url = f"{server.url}/v1/chat/completions"
    expected = [(200, {"n": "é"}), (200, {"n": 2}), (400, {"error": "too long"})]
    server.gzip = zipped
    for status, body in expected:
        server.queue(body, status)
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode)
        with cassette.active():
            assert [await result(client(url, {"q": "same"})) for _ in expected] == expected
        cassette.save()
    assert (cassette.replayed_calls, cassette.live_calls, cassette.unused) == (3, 0, 0)
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss, match="other"):
        await result(client(url, {"q": "other"}))
    assert len(server.seen) == 3


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_call_outside_the_block_is_untouched(client, server, path):
    cassette = Cassette(path, "none")
    with cassette.active():
        pass
    status, _ = await result(client(server.url, {}))
    assert (status, len(server.seen), cassette.miss) == (200, 1, None)


@pytest.mark.parametrize("client", CLIENTS)
async def test_code_with_no_route_has_only_its_model_calls_recorded(client, server, path):
    url, prompt = f"{server.url}/v1/chat/completions", {"model": "m", "messages": []}
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode)
        cassette.open()
        _, reply = await result(client(url, prompt))
        await result(client(url, {"comment": "a remark for the site under test"}))
        cassette.save()
        assert reply["choices"][0]["message"]["content"] == "reply 1"
    assert (cassette.replayed_calls, len(server.seen)) == (1, 3)
    assert "remark" not in path.read_text()


@pytest.mark.parametrize("client", [with_urllib, with_aiohttp])
async def test_vcrpy_logs_no_key(client, server, path, caplog):
    caplog.set_level("DEBUG")
    with Cassette(path, "rewrite").active():
        await result(client(f"{server.url}/v1/chat/completions?key=sk-0123456789", {}))
    assert "sk-0123456789" not in caplog.text


@pytest.mark.parametrize("client", [with_httpx2, with_requests, with_urllib])
def test_a_users_own_vcr_cassette_can_be_open(client, server, path, tmp_path):
    cassette = Cassette(path, "rewrite")
    with vcr.use_cassette(tmp_path / "own.yaml"), cassette.active():
        assert client(server.url, {})[0] == 200
    assert (cassette.live_calls, len(server.seen)) == (1, 1)


async def test_an_aiohttp_reply_that_is_cut_short_is_an_error(server, path):
    server.queue({}, content_length=99, connection="close")
    with Cassette(path, "rewrite").active(), pytest.raises(aiohttp.ClientPayloadError):
        await with_aiohttp(server.url, {})


def test_an_empty_reply_replays(server, path):
    server.queue(b"", 204)
    server.queue(b"")
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode)
        with cassette.active():
            assert requests.post(server.url).content == b""
            assert urllib3.request("GET", server.url).data == b""
        cassette.save()
    assert cassette.replayed_calls == 2


def test_boto3_records_and_replays(server, path):
    client = boto3.client(
        "bedrock-runtime",
        "us-east-1",
        endpoint_url=server.url,
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
    )
    server.gzip = True
    server.queue({"text": "hello"})
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode)
        with cassette.active():
            reply = client.invoke_model(modelId="m", body=b'{"prompt": "hi"}')
            assert json.loads(reply["body"].read()) == {"text": "hello"}
        cassette.save()
    assert len(server.seen) == 1


def test_live_replies_keep_their_cookies(server, path):
    server.queue({}, set_cookie="a=b")
    with Cassette(path, "rewrite").active():
        assert requests.get(server.url).cookies["a"] == "b"


async def test_redirects_replay(server, path):
    for client in (with_requests, with_aiohttp):
        server.queue({}, 307, location=f"{server.url}/moved")
        server.queue({"at": "moved"})
        for mode in ("rewrite", "none"):
            cassette = Cassette(path, mode)
            with cassette.active():
                assert await result(client(server.url, {"q": 1})) == (200, {"at": "moved"})
            cassette.save()
    assert len(server.seen) == 4


async def test_what_cannot_be_recorded_is_a_miss_in_replay(server, path):
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss, match="putrequest"):
        http.client.HTTPConnection("127.0.0.1", server.server_port).putrequest("GET", "/")
    async with aiohttp.ClientSession() as session:
        with Cassette(path, "none").active(), pytest.raises(CassetteMiss, match="WebSocket"):
            await session.ws_connect(server.url)
    assert not server.seen


async def test_openai_streams_replay_with_another_base_url(server, new_server, path):
    async def chat(client):
        messages = [{"role": "user", "content": "hi"}]
        stream = await client.chat.completions.create(model="m", messages=messages, stream=True)
        return [chunk.choices[0].delta.content async for chunk in stream]

    server.stream("a", "b\n", "🙂")
    cassette = Cassette(path, "rewrite")
    with cassette.active():
        azure = openai.AsyncAzureOpenAI(azure_endpoint=server.url, api_key="x", api_version="1")
        assert await chat(azure) == ["a", "b\n", "🙂"]
    cassette.save()
    other = new_server()
    with Cassette(path, "none").active():
        client = openai.AsyncOpenAI(base_url=f"{other.url}/proxy", api_key="y")
        assert await chat(client) == ["a", "b\n", "🙂"]
    assert not other.seen


def test_anthropic_retries_a_fault_live_but_not_a_miss(server, path, record):
    client = anthropic.Anthropic(base_url=server.url, api_key="dummy")

    def ask(text):
        messages = [{"role": "user", "content": text}]
        return client.messages.create(model="m", max_tokens=9, messages=messages).content[0].text

    server.queue({}, 529, retry_after_ms=1)
    server.queue({"type": "message", "content": [{"type": "text", "text": "hello"}]})
    assert record(lambda: ask("hi")) == "hello"
    cassette = Cassette(path, "none")
    with cassette.active():
        assert ask("hi") == "hello"
        with pytest.raises(CassetteMiss, match="one call more than the 1"):
            ask("hi")
    assert (cassette.replayed_calls, len(server.seen)) == (1, 2)


LATE_IMPORT = """
import asyncio, pathlib, sys
from pytest_webagent.cassettes import CassetteMiss, Cassette

def replaying():
    return Cassette(pathlib.Path(sys.argv[2]), "none").active()

with replaying():
    pass
Cassette(pathlib.Path(sys.argv[2]), "rewrite").save()
heavy = {"vcr", "yaml", "httpx", "httpx2", "urllib3", "aiohttp", "http.client"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)

async def fetch(aiohttp):
    async with aiohttp.ClientSession() as session:
        await session.get(sys.argv[1])

calls = {
    "urllib.request": lambda module: module.request.urlopen(sys.argv[1]),
    "httpx2": lambda module: module.get(sys.argv[1]),
    "httpx": lambda module: module.get(sys.argv[1]),
    "requests": lambda module: module.get(sys.argv[1]),
    "aiohttp": lambda module: asyncio.run(fetch(module)),
}
for name, call in calls.items():
    with replaying():
        try:
            call(__import__(name))
        except CassetteMiss:
            print(name)
"""


async def test_no_library_is_imported_and_a_late_import_is_covered(server, path):
    command = [sys.executable, "-c", LATE_IMPORT, server.url, path]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.stdout.split() == ["urllib.request", "httpx2", "httpx", "requests", "aiohttp"], (
        done.stderr
    )
    assert not server.seen
