"""Adapted replays and healing in real pytest runs. The model is a scripted loopback server."""

import json
import re

import pytest

from tests.support.model_server import Answer, ModelServer

PAGE = """<!doctype html><title>Shop</title>{extra}<p>Mugs in stock: {stock}</p>
<button onclick="out.textContent = 'Bought'">{label}</button><p id=out></p>"""
TESTS = """
import os, pytest
from pytest_webagent import Task

URL = os.environ["SHOP"]
BUY = Task("Buy one", URL, check={"text": "Bought"})

@pytest.mark.parametrize("agent", ["basic", "generic", "react", "vision"])
def test_buy(webagent, agent):
    assert webagent.run(BUY, agent=agent)

def test_answer(webagent):
    assert webagent.run(Task("Buy one", URL)).answer == "done"

@pytest.fixture
def clean_up():
    yield
    assert not os.environ.get("BREAK_TEARDOWN")

def test_teardown(webagent, clean_up):
    assert webagent.run(BUY)
"""


def answer(request):
    """Click the last button that the prompt shows, unless it has been clicked."""
    if "Bought" in request.text:
        name, arguments = "send_msg_to_user", {"text": "done"}
    else:
        found = re.findall(r"\[(\d+)\] button '(?:Buy|Order)'", request.text)
        name, arguments = "click", {"bid": found[-1]}
    if request.body.get("tools"):
        return Answer(calls=[(name, arguments)])
    return f"<action>{name}({next(iter(arguments.values()))!r})</action>"


@pytest.fixture
def shop(project, site, monkeypatch):
    """Returns a function that sets the page, runs pytest, and gives each test's result."""
    monkeypatch.setenv("SHOP", site.url())
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    project.write(test_shop=TESTS)
    with ModelServer(answer) as server:

        def run(*flags, extra="", stock=3, label="Buy"):
            site.page("/", PAGE.format(extra=extra, stock=stock, label=label))
            server.requests.clear()
            model = [
                "--webagent-model=openai/scripted,key_env=OPENAI_API_KEY",
                f"--webagent-base-url={server.url}/v1",
            ]
            result = project.run(*model, "--webagent-cassettes=cassettes", *flags)
            result.calls = len(server.requests)
            result.kinds = {
                re.search(r"::test_(\w+(\[\w+\])?)", each["id"])[1]: each.get("replay")
                or each["ending"]
                for each in result.episodes
            }
            return result

        yield run


def cassettes(project, pattern="*"):
    return {path.name: path.read_bytes() for path in project.path.glob(f"cassettes/*/{pattern}")}


def test_every_built_in_agent_adapts_and_only_whole_passes_heal(shop, project, monkeypatch):
    assert shop("--webagent-record=heal").ret == 0
    recorded, banner = cassettes(project), "<nav><a href=/help>Help</a></nav>"
    assert len(recorded) == 6

    adapted = shop(extra=banner)
    assert (adapted.ret, adapted.calls) == (1, 0)
    assert adapted.kinds.pop("answer") == "site_changed"
    assert set(adapted.kinds.values()) == {"adapted"}

    monkeypatch.setenv("BREAK_TEARDOWN", "1")
    chosen = "-k", "basic or answer or teardown"
    healed = shop("--webagent-record=heal", "-n2", *chosen, label="Order")
    healed.assert_outcomes(passed=3, errors=1)
    replaced = [name for name, text in cassettes(project).items() if text != recorded[name]]
    assert sorted(name.split("-")[4] for name in replaced) == ["answer", "buy"]

    monkeypatch.delenv("OPENAI_API_KEY")
    keyless = shop("--webagent-record=heal", *chosen, label="Order")
    assert keyless.kinds == {"buy[basic]": "exact", "answer": "exact", "teardown": "provider"}
    assert (keyless.calls, "OPENAI_API_KEY" in keyless.text) == (0, True)


def test_a_test_that_has_come_to_read_the_answer_is_not_given_a_stale_one(shop, project):
    project.write(test_shop=TESTS.replace('.answer == "done"', ".text"))
    shop("--webagent-record=once", "-k", "answer")
    project.write(test_shop=TESTS)
    stale = shop("-k", "answer", stock=0)
    assert (stale.ret, stale.kinds) == (1, {"answer": "site_changed"})
    assert "+ paragraph 'Mugs in stock: 0'" in stale.episode["detail"]


def test_healing_records_the_site_again_only_beside_a_healed_cassette(shop, project):
    flags = "--webagent-har", "-k", "basic"
    shop("--webagent-record=once", *flags)
    recorded = cassettes(project)
    assert shop("--webagent-record=heal", *flags, stock=9).kinds == {"buy[basic]": "adapted"}
    assert cassettes(project) == recorded
    assert shop("--webagent-record=heal", *flags, label="Order").kinds == {"buy[basic]": "healed"}
    assert "Order" in json.dumps(json.loads(*cassettes(project, "*.har").values()))
    assert shop(*flags, label="Gone").kinds == {"buy[basic]": "exact"}
