"""Three agents on other people's libraries, each with a scripted model.

Each needs an install of its own, which its README describes, and is skipped without it.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import Answer, ModelServer

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"
HOME = """<title>Shop</title><h1>Blue mug</h1><p>Price: 12.50</p><a href=/cart>Cart</a>
<button onclick="this.outerHTML='<p>Mug added'">Add mug</button>"""
TASKS = [
    {"id": "add", "goal": 'Click "Add mug".', "check": {"text": "Mug added"}},
    {"id": "cart", "goal": 'Click "Cart".', "check": {"url": "/cart"}},
    {"id": "price", "goal": "What is the price?", "check": {"answer_contains": "12.50"}},
]
# Nodes that the agent is not shown, and that make Chromium give the others new ids.
OTHER_IDS = "<meta name=a><meta name=b><meta name=c>"


def decide(request, page):
    """The name of the element to click and None, or else None and the answer."""
    if not (name := re.search(r'Click "(Add mug|Cart)"\.', request.text)):
        return None, re.search(r"Price: ([\d.]+)", page)[1]
    return (None, "Done") if re.search("Mug added|Nothing here", page) else (name[1], None)


def for_browser_use(request):
    page = request.text.rpartition("<browser_state>")[2]
    name, answer = decide(request, page)
    action = {"done": {"text": answer, "success": True}}
    if name:
        action = {"click": {"index": int(re.search(rf"\[(\d+)\]<[^>]*>\s*{name}", page)[1])}}
    notes = dict.fromkeys(["thinking", "evaluation_previous_goal", "memory", "next_goal"], "Next")
    return json.dumps({**notes, "action": [action]})


def for_node(request):
    name, answer = decide(request, request.body["messages"][-1]["content"])
    role = "link" if name == "Cart" else "button"
    return json.dumps(
        {"action": "click" if name else "answer", "role": role, "name": name, "text": answer}
    )


def for_mcp(request):
    if "RootWebArea" not in request.text:
        return Answer(calls=[("observe", {})])
    page = request.text.rpartition("RootWebArea")[2]
    name, answer = decide(request, page)
    return answer or Answer(
        calls=[("click", {"bid": re.search(rf"\[(\w+)\] \w+ '{name}", page)[1]})]
    )


@pytest.mark.parametrize(
    ("example", "variable", "script"),
    [
        ("browser-use", "BROWSER_USE_PYTHON", for_browser_use),
        ("node-agent", "NODE_AGENT_MODULES", for_node),
        ("mcp-agent", "MCP_AGENT_PYTHON", for_mcp),
    ],
)
def test_it_records_replays_and_heals(project, site, example, variable, script):
    if not (installed := os.environ.get(variable)):
        pytest.skip(f"{variable} is not set: see examples/{example}/README.md")
    shutil.copytree(
        EXAMPLES / example,
        project.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("node_modules", ".venv"),
    )
    command = f"{installed} agent.py"
    if example == "node-agent":
        (project.path / "node_modules").symlink_to(installed)
        command = "node agent.js"
    site.page("/cart", "<title>Cart</title><p>Nothing here")
    tasks = {"defaults": {"url": site.page("/", HOME), "allowed_hosts": ["127.0.0.1"]}}
    (project.path / "tasks.yaml").write_text(yaml.safe_dump({**tasks, "tasks": TASKS}))

    def run(*options):
        agent = f"--webagent-agent=command:{command}"
        common = ["--webagent-benchmark=tasks.yaml", "--webagent-model=openai/scripted"]
        return project.run(*common, agent, *options, timeout=1200)

    with ModelServer(script) as server:
        run(f"--webagent-base-url={server.url}", "--webagent-record=once").assert_outcomes(passed=3)

    site.page("/", OTHER_IDS + HOME)
    replay = run("--webagent-cassettes=cassettes")
    replay.assert_outcomes(passed=3)
    assert {each["replay"] for each in replay.episodes} <= {"exact", "adapted"}

    site.page("/", HOME.replace("12.50", "12.50 or 9"))
    missed = run("--webagent-cassettes=cassettes", "-kprice")
    assert missed.episode["ending"] == "cassette_miss"
    with ModelServer(script) as server:
        healed = run(f"--webagent-base-url={server.url}", "--webagent-record=heal", "-kprice")
    assert (healed.ret, healed.episode["replay"]) == (0, "healed")
