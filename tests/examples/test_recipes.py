"""The code of docs/recipes.md and docs/tasks.md, and the Django example."""

import json
import re
import shutil
import socket
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from tests.support.model_server import ModelServer

ROOT = Path(__file__).parents[2]
DJANGO = ROOT / "examples" / "django"
DEV_SERVER = """
const { values } = require("node:util").parseArgs({
  options: { host: { type: "string" }, port: { type: "string" } },
});
require("node:http").createServer((request, response) => {
  response.writeHead(request.url === "/shop" ? 200 : 404, { "content-type": "text/html" });
  response.end('<button onclick="cart.textContent++">Add</button><p id="cart">0</p>');
}).listen(values.port, values.host);
"""


def blocks(page, heading=""):
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}")[2]
    section = text.partition("\n## ")[0] if heading else text
    return re.findall(r"```(\w+)\n(.*?)```", section, re.S)


def test_the_django_recipe_is_the_examples_code():
    files = [path.read_text() for path in (DJANGO / "tests").iterdir() if path.is_file()]
    recipe = blocks("recipes.md", "Django")
    assert len(recipe) == 3
    assert [code for _, code in recipe if not any(code in text for text in files)] == []


@pytest.fixture
def run_django(project):
    left_out = shutil.ignore_patterns("webagent-runs", ".pytest_cache", "__pycache__")
    shutil.copytree(DJANGO, project.path, ignore=left_out, dirs_exist_ok=True)
    return partial(project.run, plugins=("django", "playwright", "allure_pytest"))


def test_the_django_example_replays_with_pytests_own_options(project, run_django):
    failed = [
        "tests/store.webagent.yaml::delivery",
        "tests/store.webagent.yaml::price",
        "tests/test_checkout.py::test_checkout[chromium]",
        "tests/test_orders.py::test_the_total_is_the_sum_of_the_prices",
    ]
    (cache := project.path / ".pytest_cache/v/cache/lastfailed").parent.mkdir(parents=True)
    cache.write_text(json.dumps(dict.fromkeys(failed, True)))
    choice = "--lf", "-m", "agent", "-k", "not price"
    result = run_django("-n2", *choice, "--junitxml=junit.xml", "--alluredir=allure")
    result.assert_outcomes(passed=2)
    assert (result.ret, [each["live_calls"] for each in result.episodes]) == (0, [0, 0])
    cases = ElementTree.parse(project.path / "junit.xml").iter("testcase")
    assert sorted(each.get("name") for each in cases) == ["delivery", "test_checkout[chromium]"]
    results = (json.loads(path.read_text()) for path in project.path.glob("allure/*-result.json"))
    assert [each["status"] for each in results] == ["passed", "passed"]


@pytest.mark.slow
def test_the_django_example_catches_an_order_that_is_not_saved(project, run_django):
    views = project.path / "store" / "views.py"
    working = views.read_text()
    views.write_text(working.replace("order.save()", "pass"))
    broken = run_django()
    broken.assert_outcomes(passed=5, failed=1)
    assert broken.ret == 1
    views.write_text(working)
    mended = run_django("--lf")
    assert (mended.ret, mended.episode["outcome"]) == (0, "passed")


def add_once(request):
    """A script in a model's place."""
    page = request.text.rpartition("RootWebArea")[2]
    button = re.search(r"\[(\d+)\] button", page)[1]
    return f"click('{button}')" if "'0'" in page else "send_msg_to_user('Done')"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_recipe_for_a_dev_server_starts_and_stops_it(project, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_UPDATE_NOTIFIER", "false")
    code = dict(blocks("recipes.md", "A site that a command starts"))
    for name, text in {
        "conftest.py": code["python"],
        "shop.webagent.yaml": code["yaml"],
        "package.json": json.dumps({"scripts": {"dev": "node server.js"}}),
        "server.js": DEV_SERVER,
    }.items():
        (project.path / name).write_text(text)
    with ModelServer(add_once) as server:
        result = project.run("--webagent-model=openai/script", f"--webagent-base-url={server.url}")
    assert (result.ret, result.episode["outcome"]) == (0, "passed"), result.text
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(result.episode["url"]).port)).close()


def test_the_task_files_of_the_manual_are_collected(project):
    for number, code in enumerate(code for kind, code in blocks("tasks.md") if kind == "yaml"):
        (project.path / f"{number}.webagent.yaml").write_text(code)
    result = project.run("--co", "-q", out=False)
    assert re.findall(r"::(\S+)", result.text)[:3] == ["add-mug", "price", "refund"], result.text
