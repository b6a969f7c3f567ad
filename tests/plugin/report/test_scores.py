"""What goes into a score: failed requirements, changed tasks, and the conditions of a run."""

import json

from pytest_webagent import load_run
from pytest_webagent.cli import main
from tests.support.site import Site

AGENTS = "class Yes:\n def act(self, seen): return 'send_msg_to_user(\"yes\")'"
OPTIONS = ("--webagent-benchmark=own.json", "--webagent-agent=agents:Yes")
FAST = "--webagent-screenshots=off"
REQUIRING = """
import pytest

requires = pytest.mark.webagent_requires

@pytest.mark.skip
def test_skipped(): pass

@requires("test_skipped")
def test_after_a_skip(webagent): pass

@requires("test_skipped", "own/cart")
def test_after_both(webagent): pass

@requires("own/login")
def test_ordinary(): pass
"""
DEFINED = """
import os
from pytest_webagent import Task
from wanted import WANTED

def agrees(episode):
    return episode.answer == WANTED

def test_changed(webagent):
    assert webagent.run(Task("Agree", os.environ["SITE"], check=agrees)).passed

def test_same(webagent):  # {comment}
    task = Task("Agree", "{url}", check={{"answer": "yes"}}, secrets={{"pin": "{secret}"}})
    assert webagent.run(task).passed
"""


def write_tasks(project, url, **tasks):
    project.write(agents=AGENTS)
    usual = {"goal": "Agree", "url": url, "check": {"answer": "yes"}}
    listed = [{"id": name, **usual, **own} for name, own in tasks.items()]
    (project.path / "own.json").write_text(json.dumps(listed))


def test_a_task_skipped_for_a_failed_requirement_is_a_miss(project, site):
    write_tasks(
        project,
        site.page("/", "Hello"),
        free={},
        login={"check": {"answer": "no"}},
        cart={"requires": "login"},
        pay={"requires": "cart"},
    )
    project.write(test_own=REQUIRING)
    options = (*OPTIONS, FAST, "test_own.py", "--webagent-fail-under=50", "--webagent-shard=1/1")
    for more in (["-n1", "--alluredir=allure"], ["--webagent-resume"]):
        result = project.run(*options, *more, out="run", plugins=["allure_pytest"])
        assert result.ret == 1
        assert "success  25.0% (1 of 4" in result.text
        assert "success 20.0% (1 of 5) is below 50%" in result.text
    assert "own: 1 of 4 passed" in (project.path / "allure/environment.properties").read_text()
    assert len(list(project.path.glob("allure/*-result.json"))) == 8
    assert load_run("run").success_rate().total == 5
    assert main(["merge", "run", "--out=whole", "--fail-under=50"]) == 1
    assert main(["journal", "whole", "--file=journal.csv"]) == main(["report", "run"]) == 0
    assert ",0.25," in (project.path / "journal.csv").read_text()
    assert '"passed":1,"total":4' in (result.folder / "report/index.html").read_text()


def test_a_resume_plays_a_changed_task_again_and_no_other(project, monkeypatch):
    def run(wanted, secret, *more):
        with Site() as site:
            monkeypatch.setenv("SITE", url := site.page("/", "Hello"))
            write_tasks(
                project,
                url,
                changed={"check": {"answer": wanted}},
                later={"requires": "changed"},
                same={"secrets": {"pin": secret}, "headers": {"Authorization": secret}},
            )
            source = DEFINED.format(url=url, secret=secret, comment=wanted)
            project.write(test_own=source, wanted=f"WANTED = {wanted!r}")
            return project.run(*OPTIONS, FAST, "test_own.py", *more, out="run")

    run("yes", "first-secret").assert_outcomes(passed=5)
    resumed = run("never", "other-secret-value", "--webagent-resume")
    assert {e["case"]: (e["outcome"], e["attempt"]) for e in resumed.episodes} == {
        "own/changed": ("failed", 2),
        "own/later": ("skipped", 2),
        "own/same": ("passed", 1),
        "test_own.py::test_changed": ("failed", 2),
        "test_own.py::test_same": ("passed", 1),
    }
    assert resumed.ret == 1


def test_other_limits_or_conditions_fail_the_gate_until_an_update(project, site):
    write_tasks(project, site.page("/", "Hello"), only={})
    gated = (*OPTIONS, FAST, "--webagent-baseline=baseline.json")
    start = "--webagent-start-url=http://{}shop.localhost:{}"
    first = start.format("ada:hunter2@", "81/in?token=abc")
    assert project.run(*gated, first, "--webagent-baseline-update").ret == 0
    text = (project.path / "baseline.json").read_text()
    assert not any(word in text for word in ("hunter2", ":81", "abc", str(project.path)))
    assert project.run(*gated, start.format("", "82/in/")).ret == 0

    other = (
        *(start.format("", "81/out"), "--webagent-max-steps=300", "--webagent-scoring=upstream"),
        *("--webagent-approvals", "--webagent-memory", "--webagent-memory-file=memory.db"),
    )
    changed = project.run(*gated, *other, out="changed")
    assert changed.ret == 1
    verdict = changed.text.partition("gate FAILED")[2]
    for name in ("max_steps 30 -> 300", "scoring", "approvals off -> on", "memory", "start_url"):
        assert name in verdict
    assert "timeout" not in verdict
    for more in (["--webagent-baseline-update"], []):
        assert project.run(*gated, *other, "--webagent-resume", *more, out="changed").ret == 0
