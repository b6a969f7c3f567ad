"""Start pytest, or the other side, as a user would: a whole process in an empty folder."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pytest_webagent.benchmarks.miniwob.pages import folder

PROJECT = Path(__file__).parents[2]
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
_PEER_SECONDS = 600
_LEFT_OUT = ("ANTHROPIC_", "OPENAI_", "PYTEST_WEBAGENT_", "PYTHONDONTWRITEBYTECODE")


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_LEFT_OUT)}
    return kept | {"OPENAI_API_KEY": "unused"} | more


class Pytest:
    """One run of a benchmark. Afterwards it has `episodes`, and the seconds at which each ended.

    `source` is a folder with another version of the package. With `steps`, every episode must take
    those of STEPS, and `step_seconds` has the browser's time for each.
    """

    def __init__(self, *arguments, source=None, steps=True, **options):
        limit = {"max_steps": len(STEPS)} if steps else {}
        options = {"benchmark": "miniwob", "out": "run", **limit, **options}
        flags = [f"--webagent-{name.replace('_', '-')}={value}" for name, value in options.items()]
        # The plugins that come with the package, and not those of a development environment.
        plugins = ["webagent", "xdist", "asyncio", "allure_pytest", "anyio"]
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
        command += [*(f"-p{name}" for name in plugins), *flags, *arguments]
        variables = environment(**({"PYTHONPATH": str(source)} if source else {}))
        with tempfile.TemporaryDirectory() as scratch:
            here = Path(scratch)
            (here / "conftest.py").write_text(CONFTEST)
            started = time.time()
            done = subprocess.run(command, cwd=here, env=variables, capture_output=True, text=True)
            self.seconds = time.time() - started
            self.episodes = []
            with contextlib.suppress(FileNotFoundError):
                lines = (here / "run" / "episodes.jsonl").read_text().splitlines()
                self.episodes = [json.loads(line) for line in lines]
                self.ends = [float(end) - started for end in (here / "ends").read_text().split()]
            ended = {(each["steps"], each["ending"]) for each in self.episodes}
            if (ended != {(len(STEPS), "max_steps")}) if steps else done.returncode:
                sys.exit(f"Our run went wrong:\n{(done.stdout + done.stderr)[-4000:]}")
            traces = (here / "run" / each["trace"] / "trace.json" for each in self.episodes)
            self.step_seconds = [
                step["browser_seconds"]
                for trace in traces
                for step in json.loads(trace.read_text())["steps"]
            ]


@contextlib.contextmanager
def served(root):
    """Serve a folder's files on loopback, and yield its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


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
    try:
        output = process.communicate(timeout=_PEER_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        sys.exit("The other side hangs. Take this measure again.")
    if process.returncode:
        sys.exit("The other side failed.")
    return json.loads(output.splitlines()[-1])


def per_second(ends, skipped=1):
    """From the end of the first episodes, so that no start-up counts."""
    return (len(ends) - skipped) / (ends[-1] - ends[skipped - 1])
