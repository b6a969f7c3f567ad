"""`webagent mcp` as a process of its own."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from pytest_webagent.results.analysis import load_run
from tests.support.model_server import HANG, ModelServer

COMMAND = ["-m", "pytest_webagent.cli", "mcp"]
LESSON = "The shop sells no teapots. " * 20 + "Say so at once."


async def test_a_client_runs_goals_declines_cancels_and_reads(shop, tmp_path):
    thinking, questions, news = threading.Event(), [], []

    def model(request):
        if "Write a lesson" in request.text:
            return LESSON
        page, _, goal = request.text.rpartition("Page:")[2].partition("Goal: ")
        if goal.startswith("Think"):
            thinking.set()
            return HANG
        if goal.startswith("Buy"):
            return "click('{}')".format(re.search(r"(\w+)] button", page)[1])
        return "report_infeasible('no')" if goal.startswith("Find") else "send_msg_to_user('12')"

    async def decline(_, question):
        questions.append(question.message)
        return ElicitResult(action="decline")

    async def note(progress, total, message):
        news.append((progress, message))

    def run(goal, **more):
        return client.call_tool("web_agent_run", {"goal": goal, **more}, progress_callback=note)

    with ModelServer(model) as server:
        (tmp_path / ".env").write_text("OPENAI_API_KEY=dummy\n")
        flags = ["--model=openai/gpt-4o", f"--base-url={server.url}"]
        process = StdioServerParameters(
            command=sys.executable, args=COMMAND + flags, env=dict(os.environ), cwd=tmp_path
        )
        async with Client(process, elicitation_callback=decline) as client:
            failed = await run("Find a teapot", url=shop.url(), max_steps=3)
            assert failed.is_error
            assert failed.structured_content["ending"] == "infeasible"
            assert news == [(1, "Starting"), (2, "Step 0: report_infeasible('no')")]

            declined = await run("Buy the mug", url=shop.url())
            assert f"Lesson: {LESSON}\n" in server.requests[-1].text
            assert declined.structured_content["ending"] == "not_approved"
            assert ['"Place order"' in question for question in questions] == [True]

            stuck = asyncio.create_task(run("Think it over", url=shop.url()))
            assert await asyncio.to_thread(thinking.wait, 120)
            stuck.cancel()

            answered = await run("What does the mug cost?")
            result = json.loads(answered.content[0].text)
            assert not answered.is_error
            assert (result["answer"], result["url"]) == ("12", shop.url())

            [page] = (
                await client.read_resource(f"webagent://replay/{result['replay_id']}")
            ).contents
            assert page.mime_type == "text/html"
            assert "The mug costs 12 euros" in page.text
            [memory] = (await client.read_resource("webagent://memory/127.0.0.1")).contents

    assert "/order" not in shop.paths
    assert [(run["result"], run["lesson"]) for run in json.loads(memory.text)["runs"]] == [
        ("answered, unchecked", None),
        ("error (cancelled)", None),
        ("failed (not_approved)", None),
        ("failed (infeasible)", LESSON),
    ]
    stored = load_run(result["run"])
    [cancelled] = [record for record in stored if record.ending == "cancelled"]
    assert stored.trace(cancelled)["final"]["url"] == shop.url()


NOISY = """
import atexit, os, subprocess, sys

print("noise on import")
atexit.register(print, "noise at exit")

def act(observation):
    print("noise from Python", end="")
    os.write(1, b"noise from C\\n")
    subprocess.run([sys.executable, "-c", "print('noise from a child')"])
    return f"click('{observation.elements[-1].id}')"
"""


@pytest.mark.parametrize("end", ["input", "signal"])
def test_only_protocol_goes_out_and_an_end_keeps_the_trace(shop, tmp_path, end):
    Path("noisy.py").write_text(NOISY)
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}}
    call = {"name": "web_agent_run", "arguments": {"goal": "Buy", "url": shop.url()}}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, *COMMAND, "--agent=noisy:act", "--out=runs"]
    with subprocess.Popen(command, **pipes, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello | {"clientInfo": client})
        assert json.loads(server.stdout.readline())["id"] == 1
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=call)
        assert json.loads(server.stdout.readline()).get("method") == "elicitation/create"
        if end == "signal":
            server.send_signal(signal.SIGTERM)
            server.wait(120)
        server.stdin.close()
        rest, errors = server.stdout.read(), server.stderr.read()
    assert all(json.loads(line)["jsonrpc"] for line in rest.splitlines())
    assert server.returncode == {"input": 0, "signal": 143}[end]
    assert errors.count("noise") == {"input": 5, "signal": 4}[end]
    assert "Traceback" not in errors
    [run] = map(load_run, (tmp_path / "runs").iterdir())
    assert [record.ending for record in run] == ["cancelled"]
    assert run.manifest["finished"]
    assert "/order" not in shop.paths
