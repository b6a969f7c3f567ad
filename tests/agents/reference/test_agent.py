import ast
from pathlib import Path

import pytest

from pytest_webagent.agents import reference
from pytest_webagent.agents.reference.agent import SOLUTIONS, ReferenceAgent
from pytest_webagent.benchmarks.miniwob.pages import task_names, url_of
from pytest_webagent.core.agent import actions_in
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.observation import Box, Element, Observation

ROOT = Element("", "RootWebArea", "")


def seen(task, goal="", *nodes, **fields):
    return Observation(goal=goal, url=url_of(task), title="", nodes=(ROOT, *nodes), **fields)


async def step(agent, observation):
    return [str(action) for action in actions_in(await agent.act(observation))]


def test_every_task_has_a_solution_and_every_solution_a_task():
    assert sorted(SOLUTIONS) == list(task_names())
    assert len(SOLUTIONS) == 125


def test_solutions_have_no_way_to_the_page_or_its_files():
    imported = set()
    for path in Path(reference.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported |= {f"{'.' * node.level}{node.module}.{a.name}" for a in node.names}
    ours = {name for name in imported if name.startswith(("pytest_webagent", "."))}
    allowed = ("pytest_webagent.core.", "pytest_webagent.agents.reference.")
    assert ours
    assert [name for name in ours if not name.startswith(allowed)] == []
    assert not {name.split(".")[0] for name in imported} & {"playwright", "miniwob", "importlib"}


@pytest.mark.parametrize("url", ["https://shop.example/", url_of("simon-says"), "about:blank"])
async def test_another_page_is_refused_with_the_options_to_use(url):
    with pytest.raises(
        InputError, match=f"only knows MiniWoB.*{setting('agent')}.*{setting('model')}"
    ):
        await ReferenceAgent().act(Observation(goal="Buy milk", url=url, title=""))


@pytest.mark.parametrize("task", task_names())
async def test_a_blank_page_ends_in_giving_up_not_in_a_crash(task):
    agent = ReferenceAgent()
    for _ in range(agent.limits["max_steps"]):
        if (actions := await step(agent, seen(task, "Do it.")))[0].startswith("report_infeasible"):
            break
    assert actions[0].startswith("report_infeasible(")


async def test_giving_up_says_what_was_missing():
    page = seen("click-button", 'Click on the "yes" button.', Element("3", "button", "no"))
    assert await step(ReferenceAgent(), page) == ["report_infeasible(\"found no 'yes' to click\")"]


async def test_a_failed_step_is_not_built_upon():
    agent, button = ReferenceAgent(), Element("3", "button", "Go")
    assert await step(agent, seen("click-test", "", button)) == ["click('3')"]
    (action,) = await step(agent, seen("click-test", "", button, error="element 3 is covered"))
    assert action == "report_infeasible('a step failed: element 3 is covered')"


@pytest.mark.parametrize("screenshot", [None, b"already there"])
async def test_pixels_are_asked_for_by_the_same_step_with_or_without_screenshots(screenshot):
    agent, canvas = ReferenceAgent(), Element("3", "canvas", "", box=Box(0, 0, 9, 9))
    page = seen("count-sides", "", canvas, screenshot=screenshot)
    assert await step(agent, page) == ["noop(wait_ms=0)"]
    assert agent.needs_screenshot
    assert not ReferenceAgent.needs_screenshot
