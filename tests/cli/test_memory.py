import json

import pytest

from pytest_webagent.cli import main
from pytest_webagent.memory import Entry, Memory
from pytest_webagent.memory.store import timestamp
from pytest_webagent.settings import Settings


@pytest.fixture
def webagent(capsys, tmp_path, monkeypatch):
    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(["memory", *arguments]) == status
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run


def test_it_lists_and_clears_one_site(webagent):
    assert webagent("shop.test").startswith("Nothing is remembered of shop.test")
    ended = {"time": (now := timestamp()), "outcome": "ungraded", "ending": "loop", "steps": 4}
    for site, goal in [("shop.test", "Old"), ("shop.test", "Buy\x1b[2J"), ("other.test", "Look")]:
        Memory().add(Entry(site=site, goal=goal, lesson="Sign in first.", **ended))
    assert webagent() == "other.test: 1 run\nshop.test: 2 runs\n"
    assert webagent("https://www.Shop.test/cart", "--limit=1").splitlines() == [
        f"{now} failed (loop), 4 steps",
        r"  goal    Buy\x1b[2J",
        "  lesson  Sign in first.",
        "Last 30 days: 2 failed (loop)",
    ]
    assert json.loads(webagent("shop.test", "--json"))["runs"][1]["goal"] == "Old"
    assert webagent("shop.test", "--clear") == "Forgot 2 runs on shop.test\n"
    assert webagent() == "other.test: 1 run\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--clear"], "--clear needs the site"),
        (["../x"], "'../x' is not a site"),
        (["a.test", "--limit=0"], "--limit must be at least 1, not 0"),
        (["a.test", "--memory-file=typo.db"], "typo.db does not exist"),
    ],
)
def test_bad_input(webagent, arguments, message):
    assert message in webagent(*arguments, status=2)


TESTS = """
import pytest
from tests.support.episodes import ScriptedModel, counting

@pytest.fixture
def webagent_model():
    return ScriptedModel("report_infeasible('no')", "Press Add.", "send_msg_to_user('1')")

def test_twice(webagent, webagent_model):
    webagent.run(counting(check=None), agent="basic")
    webagent.run(counting(), agent="basic")
    print(webagent_model.text)
"""


def test_pytest_remembers_only_when_asked(project, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    project.write(test_it=TESTS)
    assert Settings({}).memory is False
    asked = project.run("-s", "--webagent-memory", "--webagent-memory-file=mine.db")
    assert "Lesson: Press Add.\n" in asked.text
    assert Memory(project.path / "mine.db").sites() == {"http://counter.invalid": 2}
