"""Whatever dies or hangs costs one episode. Only descendants of a test's own run are killed."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.model_server import ModelServer
from tests.support.project import PLUGINS
from tests.support.site import Reply

FAULTS = """
import contextlib, os, psutil, pytest
from pytest_webagent import Task

def task(url="{url}", **more):
    return Task("Say yes", url, check=lambda episode: episode.answer == "yes", **more)

def first_time(name):
    return not os.path.exists(name) and not open(name, "w").close()

class Agrees:
    def act(self, observation):
        return "send_msg_to_user('yes')"

def killer(victim):
    class Killer(Agrees):
        def act(self, observation):
            if first_time(victim):
                [driver] = psutil.Process().children()
                for process in [driver] if victim == "driver" else driver.children(recursive=True):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
                return "noop()"
            return super().act(observation)
    return Killer

@pytest.mark.parametrize("victim", ["browser", "driver"])
def test_killed(webagent, victim):
    assert webagent.run(task(), agent=killer(victim)).passed

def test_site_down(webagent):
    webagent.run(task("{down}"), agent=Agrees)

def test_own_page(webagent, webagent_page):
    counted = task("{down}", setup=lambda: open("set-ups", "a").write("x"))
    webagent.run(counted, agent=Agrees, page=webagent_page)

def test_agent_crash(webagent):
    class Crashes:
        def act(self, observation):
            raise ValueError
    webagent.run(task(), agent=Crashes)
"""
BLOCKING = """
import threading, time, pytest
from pytest_webagent import Task

TASK = Task("Do nothing", "{url}", check=lambda episode: episode.answer is None)

class Spins:
    async def act(self, observation):
        while True:
            time.sleep(0.01)

class Waits:
    async def act(self, observation):
        threading.Event().wait()

def test_waits(webagent):
    assert not webagent.run(TASK, agent=Waits)

def test_spins(webagent):
    webagent.run(TASK, agent=Spins)

@pytest.mark.asyncio
async def test_waits_on_the_main_thread(webagent):
    await webagent.arun(TASK, agent=Waits)
"""
STALLS = """
import os, threading
from pytest_webagent import Task

class Stalls:
    def __init__(self, model):
        self.model = model

    def act(self, observation):
        reply = self.model.complete_sync(f"{{observation.goal}} {{observation.step}}").text
        if observation.goal == "second" and observation.step == 1 and os.path.exists("stall"):
            open("stall", "w").write("now")
            threading.Event().wait()
        return reply if observation.step else "scroll(0, 1)"

def test_first(webagent):
    assert webagent.run(Task("first", "{url}")).answer == "no"

def test_second(webagent):
    assert webagent.run(Task("second", "{url}")).answer == "yes"
"""


def by_test(lines):
    found = {}
    for line in lines:
        ending = line["ending"] if line["outcome"] == "error" else line["outcome"]
        found.setdefault(line["test"].partition("::test_")[2], []).append((line["attempt"], ending))
    return found


def test_errors_that_may_pass_are_retried_and_no_others(project, site):
    down = site.page("/down", Reply(status=503))
    project.write(test_faults=FAULTS.format(url=site.page("/", "Hello"), down=down))
    result = project.run("--webagent-retries=1", "--webagent-screenshots=off")
    assert by_test(result.lines) == {
        "killed[browser]": [(1, "browser"), (2, "passed")],
        "killed[driver]": [(1, "browser"), (2, "passed")],
        "site_down": [(1, "site"), (2, "site")],
        "own_page": [(1, "site")],
        "agent_crash": [(1, "agent_crash")],
    }
    result.assert_outcomes(passed=2, failed=3)
    assert (project.path / "set-ups").read_text() == "x"
    assert len({line["trace"] for line in result.lines}) == 8
    said = "3 episodes retried, up to 1 time each, after errors (browser 2, site 1): 2 recovered"
    assert said in result.text


def test_an_async_agent_that_blocks_the_loop_times_out(project, site):
    project.write(
        conftest="from pytest_webagent.runner import watchdog\nwatchdog._TICK_SECONDS = 0.3",
        test_blocking=BLOCKING.format(url=site.page("/", "Hello")),
    )
    result = project.run(
        "-ofaulthandler_timeout=100", "--webagent-timeout=1", "--webagent-screenshots=off"
    )
    assert [line["ending"] for line in result.lines] == ["timeout"] * 3
    assert "could not be graded" in result.lines[0]["reason"]
    assert result.lines[2]["outcome"] == "passed"
    result.assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("number", "workers", "group"),
    [
        pytest.param(signal.SIGINT, 0, True, marks=pytest.mark.slow),
        (signal.SIGINT, 1, True),
        pytest.param(signal.SIGTERM, 1, False, marks=pytest.mark.slow),
        (signal.SIGKILL, 1, False),
    ],
)
def test_an_interrupted_run_leaves_no_process_and_resumes_without_paying_again(
    project, site, monkeypatch, number, workers, group
):
    project.write(test_stalls=STALLS.format(url=site.page("/", "Hello")))
    (stall := project.path / "stall").touch()
    (temporary := project.path / "tmp").mkdir()
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    asked = []

    def answer(request):
        asked.append(request.text)
        return "send_msg_to_user('yes')"

    with ModelServer(answer) as server:
        options = (
            *("--webagent-agent=test_stalls:Stalls", "--webagent-model=openai/gpt-4o-mini"),
            *(f"--webagent-base-url={server.url}", "--webagent-screenshots=off"),
        )
        plugins = ("--disable-plugin-autoload", *(f"-p{name}" for name in PLUGINS))
        with subprocess.Popen(
            [
                sys.executable,
                "-m",
                "pytest",
                *plugins,
                *options,
                f"-n{workers}",
                "--webagent-out=run",
            ],
            env={**os.environ, "TMPDIR": str(temporary)},
            process_group=0,
            preexec_fn=lambda: signal.signal(
                signal.SIGINT, signal.SIG_DFL
            ),  # It may be ignored here.
        ) as run:
            try:
                while not stall.read_text():
                    with pytest.raises(subprocess.TimeoutExpired):
                        run.wait(0.1)
                descendants = psutil.Process(run.pid).children(recursive=True)
                if not workers:
                    busy = project.run(*options, "--webagent-resume", out="run")
                    assert "run is in use by another run" in busy.text
                (os.killpg if group else os.kill)(run.pid, number)
                assert run.wait(120) == (-number if number == signal.SIGKILL else 2)
            finally:
                run.kill()
        assert all(map(has_ended, descendants))
        assert not list(temporary.glob("playwright*"))
        stall.unlink()
        resumed = project.run(*options, "--webagent-resume", out="run")

    assert resumed.ret == 1  # The first test failed before the interruption.
    resumed.assert_outcomes(failed=1, passed=1)
    second = [(1, "passed")] if number == signal.SIGKILL else [(1, "cancelled"), (2, "passed")]
    assert by_test(resumed.lines) == {"first": [(1, "failed")], "second": second}
    assert len(resumed.trace(resumed.lines[1])["steps"]) == 3 - len(second)
    assert len(asked) == 4
    paid = sum(map(float, (resumed.folder / "spend.log").read_text().split()))
    assert sum(episode["cost"] for episode in resumed.episodes) == pytest.approx(paid)
    assert "4 live, 0 replayed" in resumed.text


def has_ended(process):
    for _ in range(1200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            process.wait(0.1)
        except psutil.TimeoutExpired:
            continue
        except psutil.NoSuchProcess:
            return True
    return False


def test_a_run_of_errors_stops_and_a_resume_gets_past_them(project):
    project.write(
        conftest="import pytest\n@pytest.fixture\ndef webagent_agent(): raise OSError('no luck')"
    )
    options = ("click-test", "--webagent-seeds=0-14")
    stopped = project.miniwob(*options, out="run")
    stopped.assert_outcomes(errors=10)
    assert "stopped the run: 10 of the last 10 episodes ended in an error" in stopped.text
    assert "The latest: the episode did not run: no luck" in stopped.text
    resumed = project.miniwob(*options, "--webagent-resume", out="run")
    assert [episode["attempt"] for episode in resumed.lines] == [1] * 10 + [2] * 10 + [1] * 5


def test_a_killed_worker_costs_one_episode_and_a_full_disk_stops_the_run(project):
    conftest = """
import os, pytest, resource

@pytest.fixture(autouse=True)
def _fault(webagent_task):
    if os.path.exists("faults") and webagent_task.seed == 0:
        os._exit(1)

@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if os.path.exists("faults") and call.when == "call" and "seed2" in item.name:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    report = yield
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    return report
"""
    project.write(conftest=conftest)
    (project.path / "faults").touch()
    options = ("click-test", "--webagent-seeds=0-3", "--webagent-screenshots=off")
    first = project.miniwob(*options, "-n1", out="run")
    endings = {line["seed"]: line["ending"] for line in first.lines}
    assert (endings[0], endings[2]) == ("worker_crash", "cancelled")
    assert "stopped the run: the disk is full" in first.text
    assert "Traceback" not in first.text
    (project.path / "faults").unlink()

    changed = project.miniwob(*options, "--webagent-max-steps=3", "--webagent-resume", out="run")
    assert "--webagent-max-steps went from not set to 3" in changed.text
    narrowed = project.miniwob(*options, "-k", "seed0", "--webagent-resume", out="run")
    assert "3 of the run's 4 tests are not selected now" in narrowed.text
    resumed = project.miniwob(*options, "--webagent-resume", "--webagent-fail-under=100", out="run")
    assert resumed.ret == 0
    assert sorted(line["seed"] for line in resumed.lines if line["reward"] and line["trace"]) == [
        0,
        1,
        2,
        3,
    ]
    assert "success 100.0% (4 of 4)" in resumed.text
