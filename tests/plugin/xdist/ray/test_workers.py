"""Runs on a real Ray cluster, whose nodes see neither the project's folder nor its variables."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.project import PLUGINS, Result
from tests.support.ray_cluster import ADDRESS, CLIENT_ADDRESS, RayCluster

ROOT = str(Path(__file__).parents[4])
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
ON_NODES = """
import os
if "ON_A_NODE" in os.environ:
    {}
"""
FAULTS = """
import asyncio, os, sys, time
from pytest_webagent import Task
sys.path.append({root!r})
from tests.support.site import Site

def test_exits():
    os._exit(1)

def test_killed():
    os.kill(os.getpid(), 9)

def test_passes():
    pass

def test_waits(webagent):
    class Waits:
        async def act(self, observation):
            print("waiting", file=sys.stderr, flush=True)
            await asyncio.Event().wait()

    webagent.run(Task("Wait", Site().__enter__().page("/", "Hello")), agent=Waits)

def test_loses_its_node():
    open(os.environ["KILL_PIPE"], "w").close()
    time.sleep(600)
"""
# The doomed node is killed in its tenth test, when the episode has been played and sent.
MIDWAY = """
import itertools, os, time, pytest

numbers = itertools.count(1)

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown():
    if os.environ.get("DOOMED") and next(numbers) == 10:
        open(os.environ["KILL_PIPE"], "w").close()
        time.sleep(600)
"""
# Each worker has one of the first two tests, and one that waits for both.
WAITING = """
import os, time, pytest

@pytest.mark.parametrize("number", [1, 2])
def test_first(number):
    if os.environ.get("DOOMED"):
        open(os.environ["KILL_PIPE"], "w").close()
        time.sleep(600)

@pytest.mark.webagent_requires("test_first")
@pytest.mark.parametrize("number", [1, 2])
def test_then(number):
    pass
"""
IMPATIENT = """
from pytest_webagent.plugin.xdist.ray import workers

def pytest_xdist_node_collection_finished():
    workers._WAIT_SECONDS = 1
"""
ONE_TASK = ("--webagent-benchmark=miniwob", "--webagent-tasks=click-test")
OPTIONS = (
    *("--webagent-agent=agent:Clicker", "--webagent-model=openai/gpt-4o-mini"),
    *("--webagent-max-steps=1", "--webagent-cassettes=tapes"),
)


@pytest.fixture
def cluster(project):
    with RayCluster(hidden=project.path) as cluster:
        yield cluster


def command_for(project, cluster, *arguments, out, address=ADDRESS, **variables):
    """The command that runs pytest on the cluster's head, with `variables` that no node has."""
    plugins = (f"-p{name}" for name in (*PLUGINS, "allure_pytest"))
    return cluster.command(
        *(f"{name}={value}" for name, value in variables.items()),
        *(sys.executable, "-m", "pytest", "--disable-plugin-autoload", *plugins),
        *(f"--webagent-ray={address}", f"--webagent-out={out}", *arguments),
        folder=project.path,
    )


def run(project, cluster, *arguments, out, **options):
    command = command_for(project, cluster, *arguments, out=out, **options)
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
    project.write(agent=AGENT, conftest=CONFTEST.format(root=ROOT))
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


def test_bad_input_is_refused_before_ray_is_started(project):
    pytest.importorskip("ray")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for arguments, said in [
            ((address, "-n2"), f"={address}: the cluster cannot be reached (Connection refused)"),
            (("local", "-n2"), "must be auto, HOST:PORT or ray://HOST:PORT"),
            ((address,), "needs the number of workers"),
            ((address, "-n2", "--dist=each"), "takes no --dist=each"),
        ]:
            result = project.run("--webagent-ray", *arguments)
            assert (result.ret, said in result.text) == (pytest.ExitCode.USAGE_ERROR, True)
        project.write(test_here="def test_here(): pass")
        project.run("--webagent-ray", address, "-n0").assert_outcomes(passed=1)


@pytest.mark.slow
def test_a_cluster_that_cannot_run_the_tests_says_why(project, cluster, tmp_path):
    def error(*arguments, **options):
        result = run(project, cluster, "-n1", *ONE_TASK, *arguments, out="never", **options)
        assert result.ret == pytest.ExitCode.USAGE_ERROR
        assert "Traceback" not in result.text
        return result.text

    assert "no cluster runs on this machine" in error(address="auto")
    cluster.add_node(1, ON_A_NODE="1")
    assert "no node has a worker's 2 CPU and 1 GiB" in error("--webagent-ray-cpus=2")
    assert "may have no room for 1 CPU and 99 GiB" in error(
        "--webagent-ray-memory=99", "--webagent-ray-wait=1"
    )
    other = tmp_path / "pytest_webagent-9.9.dist-info"
    other.mkdir()
    (other / "METADATA").write_text("Name: pytest-webagent\nVersion: 9.9")
    (other / "entry_points.txt").write_text("[pytest11]\nwebagent = pytest_webagent.plugin")
    assert "Install 9.9 in the Python of its Ray" in error(PYTHONPATH=f"{tmp_path}:{ROOT}")
    nowhere = {"PATH": "/nowhere", "PLAYWRIGHT_BROWSERS_PATH": "/nowhere"}
    project.write(conftest=ON_NODES.format(f"os.environ.update({nowhere})"))
    assert re.search("on the node .*: no Chromium was found", error())
    project.write(conftest=ON_NODES.format("import a_missing_library"))
    assert re.search("could not start on the node .*a_missing_library", error())


@pytest.mark.slow
def test_a_run_stops_at_its_limit_resumes_and_replays_alike(project, cluster, shop):
    cluster.add_node(1)
    recording = ("-n2", *OPTIONS, "--webagent-record=once")
    first = run(project, cluster, *recording, "--webagent-max-cost=0.00001", out="study", **shop)
    assert "Ray has placed 1 of 2 workers" in first.text
    assert (first.ret, "--webagent-max-cost is $1e-05" in first.text) == (1, True)
    assert (project.path / "calls").read_text() == "x"
    resumed = run(
        project, cluster, *recording, "--webagent-resume", out="study", address="auto", **shop
    )
    resumed.assert_outcomes(passed=4)
    replayed = run(
        project, cluster, "-n1", *OPTIONS, out="again", address=CLIENT_ADDRESS, WORD="it"
    )
    assert "0 live, 4 replayed" in replayed.text
    assert outcomes(replayed) == outcomes(resumed)
    assert (project.path / "calls").read_text() == "xxxx"


@pytest.mark.slow
def test_crashes_interrupts_and_the_loss_of_every_node(project, cluster, tmp_path):
    cluster.add_node(0)
    asking = kill_when_asked(tmp_path / "pipe", cluster.add_node(1))
    project.write(test_faults=FAULTS.format(root=ROOT))
    arguments = ("-n1", "--webagent-retries=1")
    crashes = run(project, cluster, *arguments, "-k", "exits or killed or passes", out="a")
    crashes.assert_outcomes(passed=1, failed=2)
    assert crashes.text.count("it was lost") == 2  # Only the killed one is tried again.

    command = command_for(project, cluster, "-n1", "-s", "-k", "waits", out="b")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"waiting\n" in iter(process.stderr.readline, b"")
        psutil.Process(process.pid).children()[0].send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert '"ending": "cancelled"' in (project.path / "b/episodes.jsonl").read_text()

    project.write(conftest=IMPATIENT)
    lost = run(project, cluster, *arguments, "-k", "loses", out="c", **asking)
    assert lost.ret == pytest.ExitCode.TESTS_FAILED
    assert re.search("stopped the run: .* started no worker in time", lost.text)


@pytest.mark.slow
def test_a_worker_that_waits_for_a_lost_test_makes_room_for_it(project, cluster, tmp_path):
    cluster.add_node(1)
    asking = kill_when_asked(tmp_path / "pipe", cluster.add_node(1, DOOMED="1"))
    patient = "from pytest_webagent.plugin.xdist.ray import workers\nworkers._GATHER_SECONDS = 600"
    project.write(conftest=patient, test_waiting=WAITING)
    result = run(project, cluster, "-n2", out="study", **asking)
    result.assert_outcomes(passed=4)
    assert (result.ret, result.text.count("it was ended to make room")) == (0, 1)


@pytest.mark.slow
def test_all_of_miniwob_on_three_nodes_is_as_on_one_machine(project, cluster, tmp_path):
    local = project.run("--webagent-benchmark=miniwob", "-n2", timeout=1200)
    assert len(outcomes(local)) == 125
    cluster.add_node(1)
    cluster.add_node(1)
    kill = cluster.add_node(1, DOOMED="1")
    whole = run(project, cluster, "--webagent-benchmark=miniwob", "-n3", out="whole")
    assert (whole.ret, outcomes(whole), len(whole.lines)) == (local.ret, outcomes(local), 125)

    project.write(conftest=MIDWAY)
    asking = kill_when_asked(tmp_path / "pipe", kill)
    cut = run(project, cluster, "--webagent-benchmark=miniwob", "-n3", out="cut", **asking)
    assert (cut.ret, outcomes(cut)) == (local.ret, outcomes(local))
    cut.assert_outcomes(passed=125)
    assert [line["ending"] for line in cut.lines].count("worker_crash") == 1
    assert len(cut.lines) == 126
