import asyncio
import os
import subprocess
import sys
import threading

import psutil
import pytest

from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.bridge.worker import ScriptError, Worker
from pytest_webagent.core.errors import EpisodeStop, InputError

SCRIPT = """
import os, pathlib, subprocess, sys, threading
from pytest_webagent.bridge.serve import ask_host

print("noise at import")
kept = []

def echo(value):
    print('{"result": "noise"}')
    os.write(1, b"more noise\\n")
    assert sys.stdin.read() == ""
    kept.append(value)
    return kept

def variable():
    return os.environ.get("DEMO")

def fail():
    raise KeyError("no such thing")

def die():
    print("goodbye")
    os._exit(7)

def hang(tell=False):
    if tell:
        ask_host("hanging")
    threading.Event().wait()

def ask():
    return ask_host("double", value=b"ab")

def family():
    return os.getpid(), subprocess.Popen(["sleep", "600"]).pid

def close():
    pathlib.Path(__file__).with_name("closed").touch()
"""


@pytest.fixture
def worker(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    worker = Worker(Interpreter("demo", (), named=sys.executable), tmp_path / "script.py")
    yield worker
    worker.stop()


def family_of(worker):
    return [psutil.Process(pid) for pid in worker.call("family", seconds=60)]


def assert_gone(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        if not (processes := list(filter(runs, psutil.wait_procs(processes, 0.05)[1]))):
            return
    raise AssertionError(f"left: {processes}")


def test_values_cross_whatever_the_script_prints(worker):
    value = {"bytes": bytes(range(256)) * 4000, "text": "é\n\ud800", "list": [1, None, 2.5]}
    assert worker.call("echo", {"value": value}, seconds=60) == [value]
    assert worker.call("ask", seconds=60, services={"double": lambda value: value * 2}) == b"abab"
    with pytest.raises(ScriptError, match="demo's fail raised KeyError: 'no such thing'") as raised:
        worker.call("fail", seconds=60)
    assert (raised.value.ending, raised.value.kind) == ("site", "KeyError")
    assert worker.call("echo", {"value": 2}, seconds=60) == [value, 2]


def test_a_running_worker_follows_our_variables(worker, monkeypatch):
    assert worker.call("variable", seconds=60) is None
    monkeypatch.setenv("DEMO", "set")
    assert worker.call("variable", seconds=60) == "set"
    monkeypatch.delenv("DEMO")
    assert worker.call("variable", seconds=60) is None


@pytest.mark.parametrize(
    ("function", "seconds", "message", "closes"),
    [
        (
            "die",
            60,
            "died before it finished die, with exit code 7. Its last output:(?s:.*)goodbye",
            False,
        ),
        ("hang", 0.2, "took more than 0.2 s for hang", True),
    ],
)
def test_a_death_or_hang_costs_one_call(worker, tmp_path, function, seconds, message, closes):
    family = family_of(worker)
    with pytest.raises(EpisodeStop, match=message) as raised:
        worker.call(function, seconds=seconds)
    assert raised.value.ending == "worker_crash"
    assert not worker.alive
    assert (tmp_path / "closed").exists() == closes
    assert_gone(family)
    assert worker.call("echo", {"value": 1}, seconds=60) == [1]


def test_a_death_between_calls_is_not_hidden_by_a_new_worker(worker):
    family = family_of(worker)
    family[0].kill()
    assert_gone(family[1:])
    with pytest.raises(EpisodeStop, match="died before it finished echo"):
        worker.call("echo", {"value": 1}, seconds=60)
    assert worker.call("echo", {"value": 2}, seconds=60) == [2]


async def test_a_cancelled_call_stops_the_worker(worker, tmp_path):
    hanging = threading.Event()
    options = {"seconds": 600, "services": {"hanging": hanging.set}}
    call = asyncio.create_task(worker.acall("hang", {"tell": True}, **options))
    await asyncio.to_thread(hanging.wait, 60)
    call.cancel()
    await asyncio.wait([call])
    assert not worker.alive
    assert (tmp_path / "closed").exists()


def test_a_worker_cleans_up_and_ends_when_its_host_is_killed(worker, tmp_path):
    host = f"""
import sys
from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.bridge.worker import Worker
worker = Worker(Interpreter("demo", (), named=sys.executable), {str(tmp_path / "script.py")!r})
pids = worker.call("family", seconds=60)
tell = lambda: print(*pids, flush=True)
worker.call("hang", {{"tell": True}}, seconds=600, services={{"hanging": tell}})
"""
    with subprocess.Popen([sys.executable, "-c", host], stdout=subprocess.PIPE) as process:
        family = [psutil.Process(int(pid)) for pid in process.stdout.readline().split()]
        process.kill()
    assert len(family) == 2
    assert_gone(family)
    assert (tmp_path / "closed").exists()


def test_a_missing_environment_names_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path))
    interpreter = Interpreter("my-demo", ("six",))
    (interpreter.folder / "bin").mkdir(parents=True)
    (interpreter.folder / "bin" / "python").touch()  # As an interrupted set-up leaves it.
    with pytest.raises(InputError, match=r"`webagent setup my-demo`.*MY_DEMO_PYTHON"):
        interpreter.python()
    monkeypatch.setenv("PYTEST_WEBAGENT_MY_DEMO_PYTHON", "/nowhere")
    with pytest.raises(InputError, match="MY_DEMO_PYTHON=/nowhere is neither"):
        interpreter.python()
    monkeypatch.setenv("PYTEST_WEBAGENT_MY_DEMO_PYTHON", os.fspath(interpreter.folder))
    assert interpreter.python() == str(interpreter.folder / "bin" / "python")
    with pytest.raises(InputError, match="does not start: Permission denied"):
        Worker(interpreter, tmp_path).call("any", seconds=60)
