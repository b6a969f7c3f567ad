"""A real replay on a site that has broken and changed, as its reports tell of it."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer

TESTS = """
import os, pytest
from pytest_webagent import Task

@pytest.mark.parametrize("name", ["same", "moved", "broke", "asserted", "changed", "agent"])
def test_save(webagent, name):
    goal = "Save" + os.environ.get("MORE", "") * (name == "agent")
    check = None if name == "asserted" else {{"text": "Saved 1"}}
    episode = webagent.run(Task(goal, "{origin}/" + name, check=check))
    assert episode
    assert "Saved 1" in episode.text
"""
PAGE = """<title>Profile</title><nav><a href=/>Home</a> <a href=/orders>Orders</a></nav>
<h1>Profile</h1><p>Your name is shown on orders.<p>We never share it.<p>It can be changed.
<p><label>Name <input value=Ada></label>
<p><button onclick="out.append('Saved 1')">Save</button> <button>Delete</button><p id=out>"""


def saver(request):
    """A script in a model's place."""
    page = request.text.rpartition("RootWebArea")[2]
    button = re.search(r"\[(\d+)\] button 'Save", page)[1]
    return "send_msg_to_user('Done')" if "Saved" in page else f"click('{button}')"


@pytest.mark.slow
def test_the_three_reds_are_told_apart(project, site, monkeypatch):
    project.write(test_site=TESTS.format(origin=site.origin))
    for name in ("same", "moved", "broke", "asserted", "changed", "agent"):
        site.page(f"/{name}", PAGE)
    options = ["--webagent-agent=basic", "--webagent-model=openai/m", "--webagent-cassettes=tapes"]
    with ModelServer(saver) as server:
        live = [f"--webagent-base-url={server.url}", "--webagent-record=once"]
        recorded = project.run(*options, *live)
    assert recorded.ret == 0
    site.page("/moved", PAGE.replace("<h1>", "<p><a href=/sale>Summer sale</a></p><h1>"))
    site.page("/changed", PAGE.replace(">Save<", ">Save changes<"))
    for name in ("broke", "asserted"):
        site.page(f"/{name}", PAGE.replace("Saved 1", "Saved 0"))
    monkeypatch.setenv("MORE", " it")
    result = project.run(*options, "--alluredir=allure", plugins=["allure_pytest"])

    episodes = {re.search(r"\[(\w+)", each["case"])[1]: each for each in result.episodes}
    assert {name: (each["outcome"], each["replay"]) for name, each in episodes.items()} == {
        "same": ("passed", "exact"),
        "moved": ("passed", "adapted"),
        "broke": ("failed", "adapted"),
        "asserted": ("failed", "adapted"),
        "changed": ("error", None),
        "agent": ("error", None),
    }
    failures, summary = result.text.split("= webagent =")
    parts = re.split(r"_+ test_save\[(\w+)\] _+", failures)
    texts = dict(zip(parts[1::2], parts[2::2], strict=True))
    for name in ("broke", "asserted"):
        assert "cause    the site broke." in texts[name]
        assert "--webagent-record" not in texts[name]
    assert "cause    the site changed." in texts["changed"]
    assert "cause    the agent changed." in texts["agent"]
    command = shlex.split(re.search(r"^record   (.*)", texts["changed"], re.MULTILINE)[1])
    assert (command[1], command[-1]) == (episodes["changed"]["test"], "--webagent-record=heal")
    for line in (
        "1 exact, 3 adapted, 0 healed",
        "broke (2)",
        "site changed (1)",
        "agent changed (1)",
    ):
        assert line in summary
    assert "--webagent-resume" not in summary

    categories = json.loads((project.path / "allure" / "categories.json").read_text())
    assert len([each for each in categories if re.search("site|agent", each["name"])]) == 3
    attached = [path.read_text() for path in (project.path / "allure").glob("*.txt")]
    assert any(re.fullmatch(r"(?s)\+ .*Summer sale.*", text) for text in attached)
    [change] = result.trace(episodes["changed"])["changes"]
    assert change["recorded_targets"]
    assert len(change["nearest_boxes"]) == len(change["nearest"]) > 0
    [before] = [each for each in recorded.episodes if "same" in each["case"]]
    assert "locators:" in next(project.path.glob("tapes/*/*same*")).read_text()
    assert result.trace(episodes["same"])["script"] == recorded.trace(before)["script"]
    [targets] = result.trace(episodes["moved"])["steps"][0]["fingerprints"]
    docs = (Path(__file__).parents[3] / "docs" / "trace.md").read_text()
    assert all(f"`{field}`" in docs for field in targets["bid"])
