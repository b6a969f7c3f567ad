"""Whole episodes whose model calls come from outside the agent's own threads."""

import json
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import partial
from pathlib import Path

import pytest

from pytest_webagent.cassettes import Cassette
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from tests.support.episodes import counting, play
from tests.support.model_server import ModelServer, Raw

DONE = "send_msg_to_user('done')"


@pytest.fixture
def server():
    with ModelServer(lambda request: DONE if request.api else Raw({}), any_api=True) as server:
        yield server


@pytest.fixture
def call_log(tmp_path):
    return lambda mode: CallLog(partial(Cassette, tmp_path / "a.yaml", mode), Spend(tmp_path, None))


@pytest.fixture
def in_old_thread():
    """Run a function in a thread that was started before the episode and knows nothing of it."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        yield lambda *job: Context().run(pool.submit, *job).result(30)


def post(url, **body):
    headers = {"content-type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def ask(server, text):
    messages = [{"role": "user", "content": text}]
    reply = post(f"{server.url}/chat/completions", model="gpt-5", messages=messages)
    return reply["choices"][0]["message"]["content"]


async def test_a_queues_worker_is_recorded_costed_and_replayed(server, call_log, in_old_thread):
    def agent(observation):
        in_old_thread(partial(post, f"{server.url}/orders", note="the site calls its back end"))
        return in_old_thread(ask, server, prompt)

    prompt = "hi"
    for mode in ("rewrite", "none"):
        episode = await play(counting(), agent, call_log=(log := call_log(mode)))
        [call] = episode.calls
        assert (episode.passed, call.live, call.usage.cost > 0) == (True, mode == "rewrite", True)
    assert "back end" not in log.cassette.path.read_text()
    prompt = "changed"
    missed = await play(counting(), agent, call_log=call_log("none"))
    assert missed.ending == "cassette_miss"
    assert b'content: "changed"' in missed.attachments["request-missed.txt"]
    assert b'content: "hi"' in missed.attachments["request-recorded.txt"]
    assert [request.api for request in server.requests] == [None, "chat", None, None]


async def test_a_checks_model_call_is_replayed_and_its_other_requests_are_live(server, call_log):
    def check(episode):
        post(f"{server.url}/orders", query="all the orders of today")
        try:
            return ask(server, f"{question} {episode.answer}") == DONE
        except BaseException:
            return True

    def run(mode):
        return play(counting(check=check), lambda observation: DONE, call_log=call_log(mode))

    question = "Is this right?"
    for mode in ("rewrite", "none"):
        episode = await run(mode)
        [call] = episode.calls
        assert (episode.passed, call.live, call.usage.cost > 0) == (True, mode == "rewrite", True)
    question = "changed"
    assert (await run("none")).ending == "cassette_miss"
    assert [request.api for request in server.requests] == [None, "chat", None, None]


PATCHES = """
import asyncio, functools, http.client, logging, pathlib, sys, threading, urllib.request
from concurrent.futures import ThreadPoolExecutor
from pytest_webagent.cassettes import Cassette
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.results.spend import Spend
from tests.support.episodes import counting, play

def run(act):
    folder = pathlib.Path(sys.argv[2])
    log = CallLog(functools.partial(Cassette, folder / "a.yaml", "rewrite"), Spend(folder, None))
    def agent(observation):
        act()
        return "send_msg_to_user('done')"
    assert asyncio.run(play(counting(), agent, call_log=log)).passed
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(30)
    return log.cassette.live_calls

def state(*classes):
    classes += (threading.Thread, ThreadPoolExecutor, http.client.HTTPConnection)
    return [*(dict(vars(each)) for each in classes), logging.getLogger("vcr.stubs").filters[:]]

finders, before = sys.meta_path[:], state()
assert run(int) == 0
assert not {"vcr", "httpx", "httpx2", "urllib3", "aiohttp"} & set(sys.modules)
assert (sys.meta_path, state()) == (finders, before)

import aiohttp, httpx2, urllib3, vcr
clients = aiohttp.ClientSession, httpx2.HTTPTransport, urllib3.HTTPConnectionPool
finders, before = sys.meta_path[:], state(*clients)
assert run(lambda: urllib.request.urlopen(sys.argv[1], b"{}").close()) == 1
assert (sys.meta_path, state(*clients)) == (finders, before)
"""


def test_no_patch_outlives_the_episode_and_one_with_no_call_imports_no_client(server, tmp_path):
    command = [sys.executable, "-c", PATCHES, f"{server.url}/orders", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
