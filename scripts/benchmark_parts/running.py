"""Start pytest, or the other side, as a user would: a whole process in an empty folder."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_webagent.benchmarks.miniwob.pages import folder

TASKS = ["book-flight", "choose-list", "click-button", "click-checkboxes", "email-inbox"]
TASKS += ["enter-text", "login-user", "use-slider"]
# None of them ends an episode: the click is on the empty bar at the top of every page.
STEPS = ["mouse_click(60, 30)", "keyboard_press('Shift')", "mouse_click(90, 30)"]
CONFTEST = f"""
import os, time

class Steps:
    async def act(self, observation):
        assert observation.tree and observation.html
        return {STEPS!r}[observation.step]

def pytest_runtest_logfinish():
    if "PYTEST_XDIST_WORKER" not in os.environ:
        with open("ends", "a") as file:
            print(time.time(), file=file)
"""
_LEFT_OUT = ("ANTHROPIC_", "OPENAI_", "PYTEST_WEBAGENT_", "PYTHONDONTWRITEBYTECODE")


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_LEFT_OUT)}
    return kept | {"OPENAI_API_KEY": "unused"} | more


class Pytest:
    """One run of MiniWoB. Afterwards it has `episodes`, and the seconds at which each ended."""

    def __init__(self, *arguments, watch=lambda process: None, **options):
        options = {"benchmark": "miniwob", "max_steps": len(STEPS), "out": "run", **options}
        flags = [f"--webagent-{name.replace('_', '-')}={value}" for name, value in options.items()]
        # The plugins that come with the package, and not those of a development environment.
        plugins = ["webagent", "xdist", "asyncio", "allure_pytest", "anyio"]
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
        command += [*(f"-p{name}" for name in plugins), *flags, *arguments]
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
            here = Path(scratch)
            (here / "conftest.py").write_text(CONFTEST)
            started = time.time()
            with subprocess.Popen(
                command, cwd=here, env=environment(), stdout=log, stderr=log
            ) as process:
                watch(process)
            self.seconds = time.time() - started
            self.episodes = []
            with contextlib.suppress(FileNotFoundError):
                lines = (here / "run" / "episodes.jsonl").read_text().splitlines()
                self.episodes = [json.loads(line) for line in lines]
                self.ends = [float(end) - started for end in (here / "ends").read_text().split()]
            if {(e["steps"], e["ending"]) for e in self.episodes} != {(len(STEPS), "max_steps")}:
                log.seek(0)
                sys.exit(f"pytest-webagent did not take every step:\n{log.read()[-4000:]}")


def peer(interpreter, job, variables=None, **arguments):
    """Starts a function of peer.py. Its result is the last line of the process's output."""
    command = [interpreter.python(), Path(__file__).with_name("peer.py"), job]
    pages = f"{(folder() / 'miniwob').as_uri()}/"
    return subprocess.Popen(
        [*command, json.dumps(arguments)],
        env=environment(MINIWOB_URL=pages, **variables or {}),
        stdout=subprocess.PIPE,
    )


def result_of(process):
    output = process.communicate()[0]
    if process.returncode:
        sys.exit("The other side failed.")
    return json.loads(output.splitlines()[-1])


def per_second(ends, skipped=1):
    """From the end of the first episodes, so that no start-up counts."""
    return (len(ends) - skipped) / (ends[-1] - ends[skipped - 1])
