"""xdist's private parts, as the installed version has them, do what the plugin assumes."""

import re
from pathlib import Path

import pytest

import pytest_webagent

CONFTEST = """
import pytest
from xdist.scheduler import LoadScheduling
from pytest_webagent.plugin.xdist import internals

seen = {}

class Counting(LoadScheduling):
    def schedule(self):
        seen.setdefault("scheduled on", len(self.nodes))
        super().schedule()

@pytest.hookimpl(tryfirst=True)
def pytest_xdist_node_collection_finished(node):
    if not seen:
        seen["workers"] = internals.worker_count(node.config)
        internals.replace_scheduler(node.config, Counting(node.config))

def pytest_handlecrashitem(sched):
    internals.forgive_crash(sched.config)

def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(str(seen))
"""
CRASHES = """
import os, pytest

@pytest.mark.parametrize("number", range(8))
def test_it(number):
    if number in (0, 7):
        os._exit(1)
"""
INTERRUPTING = """
import pytest
from pytest_webagent.plugin.xdist import internals

nodes, calls = set(), []

def pytest_testnodeready(node):
    nodes.add(node)

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report):
    if nodes and report.when == "call":
        calls.append(report.nodeid)
        if len(calls) == 1:
            raise KeyboardInterrupt

@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session):
    if nodes:
        for node in nodes:
            node.shutdown()
        internals.drain_reports(session.config, nodes, 120)
        print(f"{len(calls)} calls, {len(nodes)} left")
"""


def test_the_scheduler_is_replaced_and_a_forgiven_crash_is_not_counted(pytester):
    pytester.makeconftest(CONFTEST)
    pytester.makepyfile(CRASHES)
    result = pytester.runpytest_subprocess("-n2", "--max-worker-restart=1")
    result.assert_outcomes(passed=6, failed=2)
    assert "maximum crashed workers" not in result.stdout.str()
    assert "{'workers': 2, 'scheduled on': 2}" in result.stdout.str()


def test_reports_that_are_on_their_way_at_an_interrupt_are_delivered(pytester):
    pytester.makeconftest(INTERRUPTING)
    pytester.makepyfile("def test_one(): pass\ndef test_two(): pass")
    result = pytester.runpytest_subprocess("-n1")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert "2 calls, 0 left" in result.stdout.str()


def test_no_other_folder_reads_what_xdist_adds_to_pytest():
    package = Path(pytest_webagent.__file__).parent
    knowing = {
        path.parent.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if re.search(r"workerinput|workeroutput|dsession|numprocesses", path.read_text("utf-8"))
    }
    assert knowing == {"plugin/xdist"}
