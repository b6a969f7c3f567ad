"""A benchmark's local workers are forked, and cannot be told from those that xdist starts."""

import json
import os
import signal
import sys

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

PLUGINS = ("anyio", "pytester")
NOTING = """
import atexit, json, multiprocessing, os, random, signal, sys

def pytest_collection_finish():
    name = os.environ["PYTEST_XDIST_WORKER"]
    note = {
        "pid": os.getpid(),
        "parent": os.getppid(),
        "random": random.random(),
        "alike": [
            sys.path, sys.argv, os.getcwd(), sorted(os.environ), sys.stdin.isatty(),
            str(signal.getsignal(signal.SIGCHLD)), sorted(signal.pthread_sigmask(0, [])),
            multiprocessing.get_start_method(allow_none=True), len(os.listdir("/proc/self/fd")),
        ],
    }
    atexit.register(lambda: open(name + ".json", "w").write(json.dumps(note)))
"""


def notes(project):
    return [json.loads(file.read_text()) for file in sorted(project.path.glob("gw*.json"))]


def test_a_forked_worker_is_like_one_that_xdist_starts(project):
    """xdist starts a worker itself when its Python is named. Importing openai loads a plugin."""
    project.write(conftest=NOTING + "\ndef pytest_runtest_setup(): __import__('pytest').skip()")
    model = ("--webagent-model=openai/any", "--webagent-base-url=http://127.0.0.1:9/v1")
    strict = ("-Werror::pytest.PytestAssertRewriteWarning", "--webagent-agent=basic", *model)
    result = project.miniwob("click-test", "-n2", *strict, plugins=PLUGINS, fresh=True)
    result.assert_outcomes(skipped=1, warnings=0)
    first, second = notes(project)
    project.write(test_plain="def test_it(): pass")
    project.run("-n1", out=False, plugins=PLUGINS, fresh=True).assert_outcomes(skipped=1)
    usual = notes(project)[0]

    assert first["parent"] == second["parent"]
    assert first["random"] != second["random"]
    assert first["alike"][2:] == second["alike"][2:]
    assert first["alike"][:-1] == usual["alike"][:-1]
    assert first["alike"][-1] <= usual["alike"][-1]
    assert not any(map(psutil.pid_exists, [first["parent"], first["pid"], second["pid"]]))


def test_a_forked_worker_that_will_not_end_is_killed(project):
    stubborn = """
        import atexit, os, threading
        from xdist.workermanage import NodeManager

        NodeManager.EXIT_TIMEOUT = 1

        def pytest_runtest_setup():
            open("pid", "w").write(str(os.getpid()))
            atexit.register(threading.Event().wait)
            __import__("pytest").skip()
    """
    project.write(conftest=stubborn)
    project.miniwob("click-test", "-n1").assert_outcomes(skipped=1)
    pid = int((project.path / "pid").read_text())
    try:
        psutil.Process(pid).wait(30)
    except psutil.NoSuchProcess:
        pass
    except psutil.TimeoutExpired:
        os.kill(pid, signal.SIGKILL)
        raise
