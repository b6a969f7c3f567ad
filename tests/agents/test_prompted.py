"""What holds for all three agents that ask a model."""

import json
import re
from dataclasses import replace

import pytest

from pytest_webagent import Action, Image, Task
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.models.shrink import size_of
from pytest_webagent.runner.registry import find_agent
from tests.support.browsing import scripted
from tests.support.episodes import ScriptedModel, play
from tests.support.model_server import Answer, ModelServer
from tests.support.observations import SHOP, blank_image
from tests.support.site import Site

AGENTS = ["generic", "react", "vision"]


@pytest.fixture(scope="module")
async def huge(launcher):
    class Looks(scripted([])):
        needs_screenshot = True

    rows = "".join(f"<tr><td>Row {n}<td><a href=/{n}>Open {n}</a>" for n in range(2000))
    with Site() as site:
        task = Task("Find the last row", site.page("/", f"<table>{rows}</table>"))
        seen = (await play(task, Looks, launcher=launcher)).steps[0].observation
    assert "cut 'more below'" in seen.tree
    return seen


@pytest.mark.parametrize(
    ("spec", "tokens"),
    [
        ("generic", 2000),
        ("generic,preset=thorough,use_html=true,use_think_history=true,extract_coords=box", 4000),
        ("generic,use_tools=true,use_screenshot=true", 8000),
        ("react", 2000),
        ("vision", 7000),
    ],
)
async def test_no_prompt_exceeds_its_budget_on_a_page_that_fills_its_own(huge, spec, tokens):
    words = "words " * 400
    good = f"<think>{words}</think><memory>{words}</memory>"
    good += f"\nThought: {words}\nAction: fill('1', '{words}')"
    model = ScriptedModel(lambda number: words if number % 10 == 0 else good)
    agent = find_agent(f"{spec},max_prompt_tokens={tokens}").make(model)
    for step in range(30):
        await agent.act(replace(huge, step=step, error=words if step % 2 else None))
        assert huge.goal in model.text
        assert "Open 0'" in model.text
    tools = len(json.dumps([vars(tool) for tool in model.tools]))
    largest = max(map(size_of, model.prompts)) + tools
    assert tokens * 4 * 0.8 < largest <= tokens * 4


@pytest.mark.parametrize("name", AGENTS)
async def test_the_models_context_is_a_budget_too_and_the_goal_is_never_cut(name):
    model = ScriptedModel("noop()")
    model.context_length = 8000
    with pytest.raises(EpisodeStop, match="no room for the page") as stop:
        await find_agent(name).make(model).act(replace(SHOP, goal="Buy. " * 6000))
    assert (stop.value.ending, model.prompts) == ("context_overflow", [])


@pytest.mark.parametrize(
    ("name", "takes_images"),
    [*((name, True) for name in AGENTS), ("generic", False), ("react", False)],
)
async def test_the_goals_pictures_are_passed_on(name, takes_images):
    picture, model = (
        Image(blank_image(colour="red")),
        ScriptedModel("noop()", takes_images=takes_images),
    )
    agent = find_agent(name).make(model)
    for _ in range(2):
        await agent.act(replace(SHOP, goal_images=(picture,)))
        parts = [part for message in model.prompts[-1] for part in message.content]
        assert parts.count(picture) == takes_images


def log_in(request):
    """Chooses from the newest page in the request, and answers as that agent asks."""
    user, password = re.findall(r'(?:username|password) "(\w+)"', request.text)[-2:]
    fields = re.findall(r"\[(\w+)\] textbox .*?( value=.*)?$", request.text, re.MULTILINE)[-2:]
    name, arguments = "click", {"bid": re.search(r"\[(\w+)\] button 'Login'", request.text)[1]}
    for (bid, filled), value in reversed(list(zip(fields, (user, password), strict=True))):
        if not filled:
            name, arguments = "fill", {"bid": bid, "value": value}
    if request.body.get("tools"):
        return Answer(calls=[(name, {"thought": "Next", **arguments})])
    if "Observation Summary" in request.text:
        action = "type [{bid}] [{value}] [0]" if name == "fill" else "click [{bid}]"
        return (
            f"Observation Summary: A form.\nThought: Next.\nAction: `{action.format(**arguments)}`"
        )
    if "<plan>" in request.text:
        return "<action>report_infeasible('I would rather plan')</action>"
    return f"<think>Next</think><action>{Action(name, **arguments)}</action>"


def test_one_command_ranks_agents_and_variants_and_replays(project):
    specs = [*AGENTS, "generic,use_plan=True"]
    arguments = [*(f"--webagent-agent={spec}" for spec in specs), "--webagent-model=openai/m"]
    with ModelServer(log_in) as server:
        live = project.miniwob("login-user", *arguments, f"--webagent-base-url={server.url}")
    outcomes = {episode["agent"]: episode["outcome"] for episode in live.episodes}
    assert outcomes == {**dict.fromkeys(AGENTS, "passed"), "generic,use_plan=true": "failed"}
    assert live.text.rindex("generic,use_plan=true") > live.text.rindex("vision")
    replay = project.miniwob("login-user", *arguments, f"--webagent-cassettes={live.folder}")
    assert [(e["digest"], e["outcome"]) for e in replay.episodes] == [
        (e["digest"], e["outcome"]) for e in live.episodes
    ]


def test_vision_on_a_model_that_takes_no_images_is_one_error(project):
    agent, model = "--webagent-agent=vision", "--webagent-model=openai/m,images=false"
    result = project.miniwob("click-*", agent, model, "--webagent-base-url=http://127.0.0.1:9")
    assert (result.ret, result.episodes) == (pytest.ExitCode.USAGE_ERROR, [])
    assert result.text.count("takes no images") == 1
