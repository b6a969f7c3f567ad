"""pytest's debugger in an agent, driven through its standard input as a person would type."""

import sys

import pytest

from tests.support.project import PLUGINS

TESTS = """
import os, threading, pytest
from pytest_webagent import Task
from pytest_webagent.runner import watchdog

TASK = Task("Look", os.environ["SHOP"])
watchdog._TICK_SECONDS = 0.02

def linger():
    threading.Event().wait(1.5)

class Sync:
    def act(self, observation):
        breakpoint()
        return "send_msg_to_user('Done')"

class Async:
    async def act(self, observation):
        breakpoint()
        answer = "send_msg_to_user('Done')"
        return answer

class Slow:
    def act(self, observation):
        threading.Event().wait()

class Crashing:
    async def run(self, task, page):
        clue = "in the agent"
        raise RuntimeError("broken")

@pytest.mark.parametrize("agent", [Sync, Async])
def test_breakpoint(webagent, agent):
    assert webagent.run(TASK, agent=agent).ending == "answered"

def test_the_limit_is_back(webagent):
    assert webagent.run(TASK, agent=Slow).ending == "timeout"

def test_crash(webagent):
    webagent.run(TASK, agent=Crashing)

def test_quit(webagent):
    webagent.run(TASK, agent=Sync)

def test_never_reached(): ...
"""
TYPED = [
    *["p f'sync sees {observation.title}'", "linger()", "continue"],
    *["p f'async sees {observation.title}'", "next", "linger()", "continue"],
    *["p clue, page.is_closed()", "continue"],
    "quit",
]


def test_the_debugger_stops_in_the_agent_and_no_limit_fires(project, site, monkeypatch):
    monkeypatch.setenv("SHOP", site.page("/", "<title>Shop</title>"))
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    project.write(test_shop=TESTS)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--pdb"]
    options = [*(f"-p{name}" for name in PLUGINS), "--webagent-timeout=1"]
    result = project.pytester.run(
        *command, *options, stdin="\n".join([*TYPED, ""]).encode(), timeout=120
    )
    result.stdout.fnmatch_lines(
        [
            "*'sync sees Shop'",
            "*'async sees Shop'",
            "> *test_shop.py(*)run()",
            "*('in the agent', False)",
            "*Quitting debugger*",
        ]
    )
    result.assert_outcomes(passed=3, failed=1)
    assert result.ret == pytest.ExitCode.INTERRUPTED
