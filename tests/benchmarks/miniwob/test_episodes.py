import json

import pytest

from tests.support.shared import shared_data

AGENTS = """
class Quitter:
    def act(self, observation):
        return "report_infeasible('no')"

class OneWrongBox:
    def __init__(self):
        self.plan = None

    def act(self, observation):
        if self.plan is None:
            wanted = observation.goal.removeprefix("Select ").partition(" and click")[0].split(", ")
            boxes = [e for e in observation.elements if e.role == "checkbox"]
            self.plan = [e.id for e in boxes if (e.name in wanted) != (e is boxes[0])]
            self.plan += [e.id for e in observation.elements if e.name == "Submit"]
        return f"click({self.plan.pop(0)!r})"

class Reloader:
    limits = {"actions": "all"}

    def act(self, observation):
        return f"goto({observation.url!r})"

class Hasty:
    def act(self, observation):
        [button] = [e for e in observation.elements if e.role == "button"]
        return [f"click({button.id!r})"] * 2
"""


def goals_of(result, seed):
    goals = json.loads(shared_data("miniwob/goals.json").read_text())
    expected = {f"miniwob/{task}": by_seed[str(seed)] for task, by_seed in goals.items()}
    return {episode["task"]: episode["goal"] for episode in result.episodes}, expected


def test_the_reference_agent_passes_every_task(project):
    result = project.run(
        "--webagent-benchmark=miniwob", "--webagent-screenshots=off", "-n2", timeout=800
    )
    result.assert_outcomes(passed=125)
    assert result.ret == 0
    assert result.text.count("this is no model's score") == 2  # In the header and the summary.
    assert "100.0% (125 of 125, 95% interval 97.0% to 100.0%)" in result.text
    found, expected = goals_of(result, 0)
    assert found == expected


@pytest.mark.slow
def test_giving_up_passes_no_task(project):
    project.write(agents=AGENTS)
    result = project.miniwob(
        "*",
        "--webagent-agent=agents:Quitter",
        "--webagent-seeds=1",
        "--webagent-screenshots=off",
        "-n2",
        timeout=800,
    )
    result.assert_outcomes(failed=125)
    assert {(e["ending"], e["upstream_passed"]) for e in result.episodes} == {("infeasible", False)}
    found, expected = goals_of(result, 1)
    assert found == expected


def assert_one_wrong_box(episode, scoring, outcome):
    assert (episode["outcome"], episode["limits"]["scoring"]) == (outcome, scoring)
    assert (episode["strict_passed"], episode["upstream_passed"]) == (False, True)
    assert episode["reward"] == pytest.approx(1 / 3)


def test_one_wrong_box_passes_by_upstreams_rule(project):
    project.write(agents=AGENTS)
    result = project.miniwob(
        "click-checkboxes", "--webagent-agent=agents:OneWrongBox", "--webagent-scoring=upstream"
    )
    assert_one_wrong_box(result.episode, "upstream", "passed")


def test_browsergyms_protocol_and_the_strict_rule_hold(project):
    project.write(agents=AGENTS)
    agents = (f"--webagent-agent=agents:{name}" for name in ("Reloader", "Hasty", "OneWrongBox"))
    result = project.miniwob("click-checkboxes", *agents, "--webagent-scoring=strict")
    hasty, wrong, reloader = result.episodes
    assert_one_wrong_box(wrong, "strict", "failed")
    assert (hasty["outcome"], hasty["ending"]) == ("failed", "unparsable")
    assert "one action per step" in hasty["detail"]
    assert (hasty["limits"]["max_steps"], hasty["limits"]["actions"]) == (10, "miniwob_all")
    assert (reloader["outcome"], reloader["ending"]) == ("failed", "left_task")


def test_digests_do_not_depend_on_workers_order_folder_or_screenshots(project):
    tasks = "click-pie,drag-items,email-inbox,scroll-text-2,stock-market,terminal,use-autocomplete"
    first = project.miniwob(tasks, "--webagent-seeds=7", fresh=True)
    elsewhere = project.pytester.mkdir("elsewhere")
    (elsewhere / "conftest.py").write_text(
        "def pytest_collection_modifyitems(items): items.reverse()"
    )
    second = project.miniwob(
        tasks,
        "--webagent-seeds=7",
        "-n2",
        "--webagent-screenshots=off",
        f"--rootdir={elsewhere}",
        "-p",
        "elsewhere.conftest",
    )
    digests = [{e["id"]: e["digest"] for e in run.episodes} for run in (first, second)]
    assert digests[0] == digests[1]
    assert len(set(digests[0].values())) == 7
    assert [line["id"] for line in first.lines] != [line["id"] for line in second.lines]
