"""Tests and tasks that would pass although the agent did not do the job."""

import pytest

from tests.support.model_server import ModelServer

PAGE = """<h1>Welcome</h1><button onclick="this.after('Saved')">Save</button>"""
AGENTS = """
class Scripted:
    '''Its goal is its actions, one for each step.'''

    def act(self, observation):
        actions = observation.goal.split(" then ")
        action = actions[min(observation.step, len(actions) - 1)]
        return action.replace("BUTTON", repr(observation.elements[-1].id))
"""
TESTS = """
import os, pytest
from pytest_webagent import Task

SAVES, QUITS, DONE = "click(BUTTON)", "report_infeasible('no')", "send_msg_to_user('done')"

def task(goal, **settings):
    return Task(goal, os.environ["SITE"], **settings)

UNSAVED, SAVED = (task(goal, check={"text": "Saved"}) for goal in (DONE, f"{SAVES} then {DONE}"))

def test_red_no_assert(webagent):
    print(webagent.run(UNSAVED))

def test_red_episode(webagent):
    assert webagent.run(UNSAVED)

def test_red_verdict(webagent):
    assert webagent.run(UNSAVED).verdict

def test_red_other_assert(webagent):
    assert "Welcome" in webagent.run(UNSAVED).text

@pytest.mark.asyncio
async def test_red_first_of_two(webagent):
    await webagent.arun(UNSAVED)
    assert await webagent.arun(SAVED)

def test_red_gives_up(webagent):
    webagent.run(task(QUITS))

def test_red_unparsable(webagent):
    assert webagent.run(task("Hello")).seconds > 0

def test_red_out_of_steps(webagent):
    webagent.run(task("noop(0)", max_steps=1))

@pytest.fixture
def runs_afterwards(webagent):
    yield
    webagent.run(UNSAVED)

def test_teardown(runs_afterwards):
    pass

def test_red_function_that_ignores_the_agent(webagent):
    assert webagent.run(task(QUITS, check=lambda episode: "Welcome" in episode.text))

def test_green_expected_failure(webagent):
    assert not webagent.run(UNSAVED)

def test_green_expected_to_give_up(webagent):
    assert webagent.run(task(QUITS)).ending == "infeasible"
    assert webagent.run(task(QUITS, check=lambda episode: episode.ending == "infeasible"))

def test_green_no_check(webagent):
    assert webagent.run(task(DONE))

def test_green_done_in_the_last_step(webagent, webagent_page):
    webagent.run(task(SAVES, max_steps=1), page=webagent_page)
    assert "Saved" in webagent_page.inner_text("body")

@pytest.mark.xfail(strict=True)
def test_known(webagent):
    webagent.run(UNSAVED)
"""


@pytest.fixture
def shop(project, site, monkeypatch):
    monkeypatch.setenv("SITE", site.page("/", PAGE))
    project.write(agents=AGENTS)


def outcomes(result):
    return {e["case"].rpartition("::")[2]: e["outcome"] for e in result.episodes}


def test_a_test_fails_on_a_failed_episode_unless_it_expects_that(project, shop):
    project.write(test_shop=TESTS)
    result = project.run("--webagent-agent=agents:Scripted", "-rA")
    lines = [line.split()[:2] for line in result.text.splitlines() if " test_shop.py::" in line]
    told = {(name.partition("::")[2], word) for word, name in lines if word.isupper()}
    assert {word for name, word in told if "_red_" in name} == {"FAILED"}
    assert {word for name, word in told if "_green_" in name} == {"PASSED"}
    result.assert_outcomes(failed=9, passed=5, errors=1, xfailed=1)
    assert ("test_teardown", "ERROR") in told
    stored = outcomes(result)
    assert {name for name in stored if stored[name] == "passed"} == {
        "test_red_first_of_two#2",
        "test_green_expected_to_give_up",
        "test_green_expected_to_give_up#2",
        "test_green_no_check",
        "test_green_done_in_the_last_step",
    }
    assert stored["test_red_gives_up"] == stored["test_red_unparsable"] == "failed"
    assert stored["test_red_function_that_ignores_the_agent"] == "error"
    assert "The test fails because it never read this result" in result.text


def test_a_task_with_no_check_fails_if_the_agent_does_not_finish(project, shop):
    (project.path / "tasks.yaml").write_text(
        """
base_url: ${SITE}
tasks:
  - {id: quits, goal: report_infeasible('no')}
  - {id: babbles, goal: Hello}
  - {id: wanders, goal: noop(0), max_steps: 1}
  - {id: answers, goal: send_msg_to_user('done')}
"""
    )
    result = project.run("--webagent-benchmark=tasks.yaml", "--webagent-agent=agents:Scripted")
    result.assert_outcomes(failed=3, passed=1)
    assert outcomes(result) == {
        "tasks/quits": "failed",
        "tasks/babbles": "failed",
        "tasks/wanders": "failed",
        "tasks/answers": "ungraded",
    }
    assert "the task has no check, and the agent gave up" in result.text


def run_with_a_model(project, tasks):
    (project.path / "tasks.yaml").write_text("base_url: ${SITE}\ntasks:" + tasks)
    with ModelServer(lambda request: "report_infeasible('no')") as server:
        model = f"--webagent-model=openai/script,base_url={server.url}"
        return project.run("--webagent-benchmark=tasks.yaml", model), server.requests


def test_checks_that_hold_at_the_start_are_refused_before_a_model_is_paid(project, shop):
    tasks = """
  - {id: text, goal: Sign in, check: {text: Welcome}}
  - {id: all, goal: Sign in, check: {url: /, text: {h1: Welcome}, script: "!location.search"}}
"""
    result, requests = run_with_a_model(project, tasks)
    result.assert_outcomes(failed=2)
    assert [(e["ending"], e["attempt"]) for e in result.episodes] == [("grader", 1)] * 2
    assert "already hold before the first action" in result.text
    assert "passes_at_start" in result.text
    assert requests == []


def test_checks_may_hold_at_the_start_in_part_or_by_declaration(project, shop):
    tasks = """
  - {id: declared, goal: Change nothing, check: {text: Welcome}, passes_at_start: true}
  - {id: partly, goal: Save, check: {url: /, text: [Welcome, Saved]}}
  - {id: unanswered, goal: Save, check: {text: Welcome, answer: done}}
"""
    result, requests = run_with_a_model(project, tasks)
    assert list(outcomes(result).values()) == ["passed", "failed", "failed"]
    assert len(requests) == 3


def test_a_plain_check_runs_off_the_event_loop(project, shop):
    project.write(
        test_shop="""
        import asyncio, os, pytest
        from pytest_webagent import Task

        def check(episode):
            with pytest.raises(RuntimeError):  # This is how Django's ORM looks for a loop.
                asyncio.get_running_loop()
            return episode.answer == "done"

        TASK = Task("send_msg_to_user('done')", os.environ["SITE"], check=check)

        def test_sync(webagent):
            assert webagent.run(TASK).passed

        @pytest.mark.asyncio
        async def test_async(webagent):
            assert (await webagent.arun(TASK)).passed
        """
    )
    project.run("--webagent-agent=agents:Scripted").assert_outcomes(passed=2)


def test_the_reference_agent_does_not_stand_in_for_one_that_a_benchmark_cannot_see(project):
    project.pytester.mkdir("tests").joinpath("conftest.py").write_text(
        "import pytest\n@pytest.fixture\ndef webagent_agent(): ..."
    )
    result = project.miniwob("click-test")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "conftest.py overrides webagent_agent" in result.text
