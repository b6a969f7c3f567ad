import asyncio
import queue
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

from pytest_webagent.cassettes import Cassette, CassetteMiss, CassetteStop, unrecorded


def settle(future, function):
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


async def in_default_executor(function):
    return await asyncio.get_running_loop().run_in_executor(None, function)


async def in_pool(function):
    with ThreadPoolExecutor() as pool:
        return next(pool.map(lambda _: function(), [0]))


async def in_thread_of_a_thread(function):
    future = Future()
    inner = threading.Thread(target=settle, args=(future, function))
    threading.Timer(0, inner.start).start()
    return future.result(10)


@pytest.mark.parametrize(
    "run", [asyncio.to_thread, in_default_executor, in_pool, in_thread_of_a_thread]
)
async def test_threads_follow_the_cassette(run, server, path):
    for mode in ("rewrite", "none"):
        cassette = Cassette(path, mode)
        with cassette.active():
            assert await run(lambda: server.ask("hi")) == "reply 1"
        cassette.save()
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss):
        await run(lambda: server.ask("changed"))
    assert len(server.seen) == 1


def test_a_pool_thread_does_not_keep_the_cassette(server, path):
    with ThreadPoolExecutor(1) as pool:
        with Cassette(path, "none").active():
            pool.submit(int).result()
        assert pool.submit(server.ask, "hi").result() == "reply 1"


def test_a_worker_thread_serves_each_episode_in_turn(server, tmp_path):
    jobs = queue.Queue()

    def work():
        while future := jobs.get():
            settle(future, lambda: server.ask("hi"))

    def ask():
        jobs.put(future := Future())
        return future.result(10)

    first, second = (Cassette(tmp_path / name, "rewrite") for name in "ab")
    with first.active():
        threading.Thread(target=work, daemon=True).start()
        ask()
    first.close()
    with pytest.raises(CassetteStop, match="had ended"):
        ask()
    with second.active():
        ask()
    jobs.put(None)
    assert (first.live_calls, second.live_calls, len(server.seen)) == (1, 1, 2)


async def test_concurrent_episodes_do_not_mix(server, tmp_path):
    together = asyncio.Barrier(2)

    async def episode(name, mode):
        cassette = Cassette(tmp_path / name, mode)
        replies = []
        async with httpx2.AsyncClient(verify=False) as client:
            with cassette.active():
                for _ in range(3):
                    await together.wait()
                    replies.append((await client.post(server.url, json={"q": 1})).text)
        cassette.save()
        return replies

    recorded = await asyncio.gather(episode("a", "rewrite"), episode("b", "rewrite"))
    assert await asyncio.gather(episode("b", "none"), episode("a", "none")) == recorded[::-1]
    assert len(server.seen) == 6


def test_unrecorded_calls_go_live(server, path):
    with Cassette(path, "none").active(), unrecorded():
        assert server.ask("hi") == "reply 1"


def test_a_shared_thread_never_goes_live_beside_a_replay(server, tmp_path):
    cassettes = [Cassette(tmp_path / "a", "rewrite"), Cassette(tmp_path / "b", "none")]
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        for cassette in cassettes:
            cassette.open()
            stack.callback(cassette.close)
        with pytest.raises(RuntimeError, match="several episodes share"):
            pool.submit(server.ask, "hi").result()
    assert (cassettes[1].miss is not None, server.seen) == (True, [])


async def test_a_task_that_outlives_its_episode_is_stopped(server, path):
    cassette, ended = Cassette(path, "none"), asyncio.Event()

    async def ask_late():
        await ended.wait()
        with pytest.raises(CassetteStop, match="had ended"):
            server.ask("hi")

    with cassette.active():
        task = asyncio.create_task(ask_late())
    cassette.close()
    ended.set()
    await task


@pytest.mark.parametrize(
    ("url", "body", "recorded"),
    [
        ("/v1/messages", {"model": "m", "messages": []}, True),
        ("/v1/responses", {"model": "m", "input": "hi"}, True),
        ("/openai/deployments/d/chat/completions", {"messages": []}, True),
        ("/v1beta/models/gemini:generateContent", {"contents": []}, True),
        ("/model/claude/converse", {"system": []}, True),
        ("/forum/messages", {"messages": ["a post of several words"]}, False),
        ("/reports/generate", {"month": 3}, False),
        ("/cars", {"model": "Corolla", "text": "one careful owner"}, False),
    ],
)
def test_what_counts_as_a_model_call_of_a_check(url, body, recorded, server, path):
    cassette = Cassette(path, "rewrite")
    with cassette.active(model_calls_only=True):
        server.post(url, json=body)
    assert cassette.live_calls == recorded
