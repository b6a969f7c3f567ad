import re
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer

EXAMPLES = Path(__file__).parents[2] / "examples"


def shopper(request):
    """A script in a model's place."""
    page, goal = request.text.rpartition("Page:\n")[2].split("\nGoal: ")

    def id_of(name):
        return re.search(rf"\[(\d+)\] \w+ '{name}", page)[1]

    if "cost" in goal:
        return "send_msg_to_user('It costs $12.50.')"
    if "Total" in page or "Thank" in page:
        return "send_msg_to_user('Done')"
    if "Ada" in goal:
        return f"click('{id_of('Send')}')" if "Ada" in page else f"fill('{id_of('Name')}', 'Ada')"
    return f"click('{id_of(goal.split(chr(34))[1])}')"


@pytest.mark.slow
def test_the_shop_is_recorded_and_then_replayed_on_other_ports(project):
    recorded = shutil.ignore_patterns("cassettes", "baseline.json", "webagent-runs")
    shutil.copytree(EXAMPLES / "shop", project.path / "shop", ignore=recorded)
    with ModelServer(shopper) as server:
        options = ["--webagent-record=rewrite", "--webagent-baseline-update"]
        live = project.run("shop", f"--webagent-base-url={server.url}", *options)
    assert (live.ret, [each["outcome"] for each in live.episodes]) == (0, ["passed"] * 5), live.text
    again = project.run("shop", "-n2")
    assert again.ret == 0, again.text
    assert {each["task"] for each in again.episodes} > {"tasks/add-mug", "tasks/price"}
    assert [e["digest"] for e in again.episodes] == [e["digest"] for e in live.episodes]


@pytest.mark.slow
def test_the_shops_own_cassettes_meet_its_baseline(project):
    result = project.run(str(EXAMPLES / "shop"), "-pno:cacheprovider", fresh=True)
    assert (result.ret, len(result.episodes)) == (0, 5), result.text


def test_a_package_adds_a_benchmark_and_an_agent(project):
    shutil.copytree(EXAMPLES / "plugin" / "webagent_example", project.path / "webagent_example")
    groups = tomllib.loads((EXAMPLES / "plugin" / "pyproject.toml").read_text())["project"]
    installed = project.pytester.mkdir("webagent_example-0.1.0.dist-info")
    (installed / "METADATA").write_text("Name: webagent-example\nVersion: 0.1.0\n")
    (installed / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n{name} = {target}\n"
            for group, entries in groups["entry-points"].items()
            for name, target in entries.items()
        )
    )
    result = project.run("--webagent-benchmark=sums,largest=9", "--webagent-agent=adder")
    assert [(e["task"], e["outcome"], e["scripted"]) for e in result.episodes] == [
        ("sums/long", "passed", True),
        ("sums/short", "passed", True),
    ], result.text
