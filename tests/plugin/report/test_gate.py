import json
from xml.etree import ElementTree

import pytest

from pytest_webagent.cli import main
from pytest_webagent.results.baseline import Baseline
from tests.support.model_server import ModelServer
from tests.support.records import record
from tests.support.site import Site

BASELINE, UPDATE = "--webagent-baseline=baseline.json", "--webagent-baseline-update"

CLICKER = """
import os

class Clicker:
    def act(self, observation):
        buttons = [e for e in observation.elements if e.role == "button"]
        if len(buttons) > 1 or os.environ.get("LAZY") and buttons[0].name != "Close":
            return "report_infeasible('too hard')"
        return f"click('{buttons[0].id}')"
"""

SUITE = """
import os
import pytest
from pytest_webagent import Task

NOW = os.environ.get("NOW", "").split()

class Echo:
    def act(self, observation):
        return f"send_msg_to_user('{observation.goal}')"

@pytest.fixture
def webagent_agent():
    return Echo

@pytest.fixture
def play(webagent):
    url, check = os.environ["SHOP"], lambda episode: episode.answer == "win"
    return lambda goal: webagent.run(Task(goal=goal, url=url, check=check))

@pytest.fixture
def mess():
    yield
    assert "teardown" not in NOW

def test_known(play, mess):
    assert play("lose").passed

def test_tolerant(play):
    assert not play("lose").passed
    assert "tolerant" not in NOW

def test_twice(play):
    play("win")
    if "once" not in NOW:
        play("win")

def test_own_assert(play):
    play("win")
    assert "assert" not in NOW

@pytest.mark.skipif("skip" in NOW, reason="not today")
def test_skippable(play):
    play("win")

if "gone" not in NOW:
    def test_removable(play):
        play("win")

def test_ordinary():
    assert "ordinary" not in NOW
"""


def listed(result, heading):
    lines = result.text.partition(f"\n{heading} (")[2].splitlines()[1:]
    end = next((n for n, line in enumerate(lines) if not line.startswith("  ")), 0)
    return [line.strip().removeprefix("test_suite.py::test_") for line in lines[:end]]


def test_one_task_lost_turns_the_exit_code(project, monkeypatch, capsys):
    project.write(clicker=CLICKER)
    monkeypatch.setenv("PYTEST_WEBAGENT_SCREENSHOTS", "off")
    run = ("click-test,click-dialog,click-test-2", "--webagent-agent=clicker:Clicker", BASELINE)
    good = project.miniwob(*run, UPDATE)
    assert good.ret == 0
    good.assert_outcomes(passed=2, xfailed=1)
    for workers in ("-n0", "-n1"):
        monkeypatch.delenv("LAZY", raising=False)
        same = project.miniwob(*run, workers, "-x", "--junitxml=junit.xml")
        assert same.ret == 0
        [known] = ElementTree.parse(project.path / "junit.xml").iterfind(".//skipped")
        assert known.get("type") == "pytest.xfail"

        monkeypatch.setenv("LAZY", "1")
        worse = project.miniwob(*run, workers)
        assert worse.ret == 1
        worse.assert_outcomes(passed=1, xfailed=1, failed=1)
        assert listed(worse, "regressed") == [
            "miniwob/click-test-seed0 (passed -> failed, infeasible)"
        ]
        assert "gate FAILED: 1 episode regressed" in (worse.folder / "gate.md").read_text()

    capsys.readouterr()
    main(["compare", str(good.folder), str(worse.folder), "--format=json"])
    [flip] = json.loads(capsys.readouterr().out)["comparisons"][0]["regressed"]
    assert (flip["parting"]["step"], flip["parting"]["b"]) == (0, "report_infeasible('too hard')")


def test_a_small_live_run_gets_the_exact_rule_and_cannot_pass_a_paired_one(project):
    before = record("any", case="miniwob/click-test-seed0")
    (project.path / "baseline.json").write_text(Baseline([before]).text())
    with ModelServer(lambda request: "report_infeasible('no')") as server:
        options = ("click-test", BASELINE, f"--webagent-model=openai/m,base_url={server.url}")
        result = project.miniwob(*options, out="run")
        paired = ("--webagent-resume", "--webagent-gate-rule=paired")
        named = project.miniwob(*options, *paired, out="run")
    assert (result.ret, named.ret) == (1, 1)
    assert "gate FAILED: 1 episode regressed" in result.text
    assert "success 100.0% -> 0.0%" in named.text
    assert "gate FAILED: no drop at all could have failed the paired test" in named.text


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def accepted():
    """The suite's baseline, once a run has written it."""
    return []


@pytest.fixture
def suite(project, monkeypatch, accepted, site):
    project.write(test_suite=SUITE)
    monkeypatch.setenv("SHOP", site.page("/", "<h1>Shop</h1>"))
    monkeypatch.setenv("PYTEST_WEBAGENT_SCREENSHOTS", "off")
    file = project.path / "baseline.json"
    if not accepted:
        assert project.run(BASELINE, UPDATE).ret == 0
        accepted.append(file.read_text())
    file.write_text(accepted[0])

    def run(now, *arguments):
        monkeypatch.setenv("NOW", now)
        return project.run(*arguments)

    return run


def test_no_kind_of_loss_or_failure_hides_behind_a_known_one(project, suite):
    project.write(test_broken="import nowhere")
    now = "teardown tolerant once assert skip gone ordinary"
    result = suite(now, BASELINE, "-n1", "--continue-on-collection-errors")
    assert result.ret == 1
    assert listed(result, "regressed") == [
        "own_assert (passed -> failed, answered)",
        "skippable (passed -> skipped)",
        "twice#2 (passed -> skipped)",
    ]
    assert listed(result, "missing") == ["removable (had passed, gone)"]
    assert listed(result, "other failures") == [
        "test_broken.py (collection)",
        "known (teardown)",
        "ordinary",
        "tolerant",
    ]


def test_tests_that_a_plugin_deselects_are_kept_by_an_update(project, suite, accepted):
    project.write(
        conftest="""
        def pytest_collection_modifyitems(config, items):
            config.hook.pytest_deselected(items=items[1:])
            del items[1:]
        """
    )
    result = suite("", BASELINE, UPDATE, "-n1")
    assert result.ret == 0
    assert "removable (had passed, not selected)" in listed(result, "missing")
    assert (project.path / "baseline.json").read_text() == accepted[0]


@pytest.mark.parametrize(
    ("body", "workers", "code", "reason"),
    [
        ("pytest.exit('enough', returncode=0)", "-n0", 1, "cut short"),
        ("raise KeyboardInterrupt", "-n0", 2, "cut short"),
        ("os._exit(1)", "-n1", 1, "no episode accounts for"),
        ("request.session.testsfailed += 1", "-n0", 1, "no episode accounts for"),
    ],
)
def test_a_broken_run_fails(project, body, workers, code, reason):
    project.write(test_plain=f"import os, pytest\ndef test_plain(request): {body}")
    result = project.run("--webagent-fail-under=0", workers)
    assert result.ret == code
    assert reason in (result.folder / "gate.md").read_text().partition("gate FAILED")[2]


def test_a_floor_excuses_failed_episodes(suite):
    result = suite("", "--webagent-fail-under=0", "-k", "known")
    assert result.ret == 0
    assert "gate passed: success 0.0% (0 of 1) is at least 0%" in result.text


@pytest.mark.parametrize(("flag", "message"), [(BASELINE, "is missing"), (UPDATE, "needs --web")])
def test_bad_input_stops_the_run_before_it_starts(project, flag, message):
    result = project.miniwob("click-test", flag)
    assert (result.ret, result.lines) == (4, [])
    assert message in result.text
    assert "Traceback" not in result.text
