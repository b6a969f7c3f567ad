"""Runs on a real Ray cluster, whose nodes see neither the project's folder nor its variables."""

import json
import os
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.project import PLUGINS, Result
from tests.support.ray_cluster import ADDRESS, RayCluster

KEY = "dummy-key-of-the-controller"
CONFTEST = """
import os, re, sys

def answer(request):
    open("calls", "a").write("x")
    return "click('%s')" % re.search(r"\\[(\\d+)\\] button", request.text)[1]

def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        sys.path.append({root!r})
        from tests.support.model_server import ModelServer
        from tests.support.site import Site

        server = ModelServer(answer, key=os.environ.get("OPENAI_API_KEY")).__enter__()
        os.environ["OPENAI_BASE_URL"] = server.url
        page = "<button onclick='innerText=`done`'>Press</button>"
        os.environ["SITE"] = Site().__enter__().page("/", page)
"""
# On the doomed node, it has that node killed once it has paid for a call. Elsewhere it waits.
AGENT = """
import asyncio, os

class Clicker:
    def __init__(self, model):
        self.model = model

    async def act(self, observation):
        reply, pipe = await self.model.complete(observation.tree), os.environ.get("KILL_PIPE", "")
        if os.environ.get("DOOMED"):
            open(pipe, "w").close()
            await asyncio.Event().wait()
        while os.path.exists(pipe):
            await asyncio.sleep(0.05)
        return reply.text
"""
TASKS = """
base_url: ${SITE}
tasks:
- {id: a, goal: "Press ${WORD}", check: {text: {button: done}}}
- {id: b, goal: Press it, check: {text: {button: done}}}
- {id: c, goal: Press it, check: {text: {button: done}}}
- {id: d, goal: Press it, check: {text: {button: done}}, requires: [a, b, c]}
"""
OPTIONS = (
    *("--webagent-agent=agent:Clicker", "--webagent-model=openai/gpt-4o-mini"),
    *("--webagent-max-steps=1", "--webagent-cassettes=tapes"),
)


@pytest.fixture
def cluster(project):
    with RayCluster(hidden=project.path) as cluster:
        yield cluster


def run(project, cluster, *arguments, out, address=ADDRESS, **variables):
    """Run pytest on the cluster's head, with `variables` that no node has."""
    plugins = (f"-p{name}" for name in (*PLUGINS, "allure_pytest"))
    command = cluster.command(
        *(f"{name}={value}" for name, value in variables.items()),
        *(sys.executable, "-m", "pytest", "--disable-plugin-autoload", *plugins),
        *(f"--webagent-ray={address}", f"--webagent-out={out}", *arguments),
        folder=project.path,
    )
    return Result(project.pytester.run(*command, timeout=1200), project.path / out)


def kill_when_asked(pipe, kill):
    """Kill a node when a worker opens the named pipe, and then remove the pipe."""

    def wait():
        pipe.read_bytes()
        kill()
        pipe.unlink()

    os.mkfifo(pipe)
    threading.Thread(target=wait, daemon=True).start()
    return {"KILL_PIPE": pipe, "PYTEST_WEBAGENT_RAY_ENV": "KILL_*"}


@pytest.fixture
def shop(project):
    project.write(agent=AGENT, conftest=CONFTEST.format(root=str(Path(__file__).parents[4])))
    (project.path / "shop.webagent.yaml").write_text(TASKS)
    (project.path / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    return {"OPENAI_API_KEY": KEY, "WORD": "it"}


def outcomes(result):
    return {each["id"]: (each["outcome"], each["digest"]) for each in result.episodes}


def test_a_lost_node_costs_one_retry_and_everything_comes_home(project, cluster, shop, tmp_path):
    cluster.add_node(1)
    asking = kill_when_asked(tmp_path / "pipe", cluster.add_node(1, DOOMED="1"))
    result = run(
        *(project, cluster, "-n2", str(project.path / "shop.webagent.yaml"), *OPTIONS),
        *("--webagent-record=once", "--webagent-max-cost=1", "--junitxml=junit.xml"),
        *("--webagent-baseline=baseline.json", "--webagent-baseline-update", "--alluredir=allure"),
        out="study",
        **shop,
        **asking,
    )
    result.assert_outcomes(passed=4)
    assert result.ret == 0
    assert "1 episode retried, up to 2 times each, after errors (worker_crash 1)" in result.text
    [lost] = [line for line in result.lines if line["outcome"] != "passed"]
    assert [line["attempt"] for line in result.lines if line["id"] == lost["id"]] == [1, 2]
    assert result.lines[-1]["task"].endswith("/d")
    assert all(result.trace(each)["steps"] for each in result.episodes)
    # The retry replayed the call that the lost attempt had paid for.
    assert (project.path / "calls").read_text() == "xxxx"
    assert len((result.folder / "spend.log").read_text().split()) == 4
    assert len(list(project.path.glob("tapes/*/*.yaml"))) == 4
    assert len(list(ElementTree.parse(project.path / "junit.xml").iter("testcase"))) == 4
    allure = [json.loads(path.read_text()) for path in project.path.glob("allure/*-result.json")]
    assert [each["status"] for each in allure] == ["passed"] * 4
    on_the_nodes = [path for path in cluster.folder.rglob("*") if path.is_file()]
    assert "agent.py" in {path.name for path in on_the_nodes}
    assert not [path for path in on_the_nodes if KEY.encode() in path.read_bytes()]
