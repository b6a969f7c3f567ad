"""One model shared by loops and threads, and replayed offline."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import httpx2
import pytest

from pytest_webagent.cassettes import Cassette
from tests.support.model_server import HANG, Fault

EPISODE = ContextVar("episode", default=None)


class Miss(BaseException):
    pass


@pytest.fixture
def intercept(monkeypatch):
    def intercept(handler):
        async def handle(transport, request):
            return handler(request)

        monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", handle)

    return intercept


def test_loops_and_threads_take_turns_on_one_connection(each_api, load, server):
    model = load(each_api, "a", "b", "c")
    replies = [asyncio.run(model.complete("Hi")), model.complete_sync("Hi")]
    with ThreadPoolExecutor() as pool:
        replies.append(pool.submit(asyncio.run, model.complete("Hi")).result())
    assert [reply.text for reply in replies] == ["a", "b", "c"]
    assert len({request.connection for request in server.requests}) == 1


async def test_calls_run_side_by_side_each_in_its_callers_context(load, server, monkeypatch):
    model, together, seen = load("gpt-5.5"), threading.Barrier(4, timeout=30), {}
    send = httpx2.AsyncHTTPTransport.handle_async_request

    async def spy(transport, request):
        seen[EPISODE.get()] = request.content
        return await send(transport, request)

    def answer(request):
        together.wait()
        return request.text

    async def episode(name, sync):
        EPISODE.set(name)
        call = asyncio.to_thread(model.complete_sync, name) if sync else model.complete(name)
        return (await call).text

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", spy)
    server.script, names = answer, ["one", "two", "three", "four"]
    assert await asyncio.gather(*map(episode, names, [True, False] * 2)) == names
    assert all(name.encode() in seen[name] for name in names)


async def test_a_cancelled_call_leaves_the_model_usable(load, server):
    model, loop, arrived = load("gpt-5.5"), asyncio.get_running_loop(), asyncio.Event()
    server.script = lambda request: loop.call_soon_threadsafe(arrived.set) and HANG
    call = asyncio.create_task(model.complete("Hi"))
    await arrived.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    server.script = ["ok", "again"]
    assert (await model.complete("Hi")).text == "ok"
    model.close()
    assert (await model.complete("Hi")).text == "again"


async def test_a_cassette_miss_passes_through(each_api, load, intercept):
    def miss(request):
        raise Miss

    intercept(miss)
    model = load(each_api, offline=True)
    with pytest.raises(Miss):
        await model.complete("Hi")
    with pytest.raises(Miss):
        model.complete_sync("Hi")


@pytest.mark.parametrize(
    "spec",
    [
        "claude-sonnet-4-6",
        "gpt-5.5",
        "gpt-5.5,api=responses",
        "openai/local",
        "azure/gpt-5.5,api_version=2024-10-21",
        "bedrock/us.anthropic.claude-sonnet-4-6,region=us-west-2",
        "openrouter/anthropic/claude-sonnet-4.5",
        "kimi-k2.6",
    ],
)
def test_a_replay_by_name_sends_the_same_bytes(spec, load, server, monkeypatch, intercept, waits):
    cassette, send = [], httpx2.AsyncHTTPTransport.handle_async_request

    async def record(transport, request):
        response = await send(transport, request)
        cassette.append((request.content, response.status_code, await response.aread()))
        return response

    def replay(request):
        sent, status, content = cassette.pop(0)
        assert (request.content, request.url.host.split(".")[-1]) == (sent, "invalid")
        assert "dummy" not in str(request.headers.raw)
        return httpx2.Response(status, content=content)

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", record)
    answers = [Fault(408), Fault(400, "context length"), "", "ok"]
    live = load(f"{spec},max_tokens=50,timeout=99", *answers)
    recorded = live.complete_sync("word " * 1000)

    intercept(replay)
    waits.clear()
    offline = load(live.name, base_url=None, offline=True, recorded_api=lambda _: "chat")
    assert offline.complete_sync("word " * 1000) == recorded
    assert (cassette, waits) == ([], [])
    assert (recorded.usage.cost is None) == (spec == "openai/local")


@pytest.mark.parametrize(
    "spec", ["claude-opus-5", "gpt-5.5,api=responses", "azure/a", "bedrock/a:0", "openrouter/a/b"]
)
def test_episodes_that_shared_a_model_replay_in_any_order(spec, load, tmp_path, waits):
    answers = [Fault(429), Fault(400, "prompt is too long"), Fault(529)]
    live = load(spec, *answers, "one", *answers, "two")

    def episode(model, name, mode):
        cassette = Cassette(tmp_path / f"{name}.yaml", mode)
        with cassette.active():
            reply = model.complete_sync(name * 1000)
        cassette.save()
        return reply.text, cassette.unused

    recorded = [episode(live, name, "rewrite") for name in ("one", "two")]
    offline = load(live.name, base_url=None, offline=True)
    replayed = [episode(offline, name, "none") for name in ("two", "one")]
    assert recorded == replayed[::-1] == [("one", 0), ("two", 0)]


def test_nothing_is_left_open(server):
    code = f"""
import gc, threading
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
closed, dropped, kept = (load_model(Spec("openai/a"), base_url={server.url!r}) for _ in range(3))
for model in (closed, dropped, kept):
    model.complete_sync("Hi")
closed.close()
del dropped
gc.collect()
print(sum(thread.name == "webagent-model" for thread in threading.enumerate()))
"""
    server.script = lambda request: "ok"
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", code], capture_output=True, text=True
    )
    assert (run.stdout.strip(), run.stderr, run.returncode) == ("1", "", 0)
