import base64
import io
import json
import re
from dataclasses import replace

import PIL.Image
import pytest

from pytest_webagent import Image, Reply, Task, ToolCall
from pytest_webagent.agents.marks import marks_of
from pytest_webagent.agents.vision import VisionAgent
from pytest_webagent.core.actions import ActionSet
from pytest_webagent.core.observation import Box, Element
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from tests.support.episodes import ScriptedModel, play
from tests.support.model_server import Answer, ModelServer
from tests.support.observations import SHOP

CLICK = Reply("", (ToolCall("mouse_click", {"thought": "There", "x": 5, "y": 5}),))
PAGE = """<h1>Marks</h1><select><option>Small<option>Large</select>
<iframe srcdoc="<button onclick='top.document.title += 1'>In a frame</button>"></iframe>
<span id=host></span><button hidden>Hidden</button>
<p style="margin-top: 2000px"><button>Far</button>
<script>host.attachShadow({mode: "open"}).innerHTML =
  `<button onclick="document.title += confirm('Sure?')">In a shadow</button>`</script>"""


@pytest.mark.parametrize("name", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
async def test_marks_through_frames_and_shadow_roots_by_both_sdks(launcher, site, name):
    wanted, images = ["In a frame", "In a shadow", "OK"], []

    def choose(request):
        [data] = re.findall(rb"/9j/[\w+/=]+", request.raw)
        images.append(PIL.Image.open(io.BytesIO(base64.b64decode(data))))
        tools = json.dumps(request.body["tools"])
        assert all(f'"{word}"' in tools for word in ("click", "thought", "bid"))
        assert (b"cache_control" in request.raw) == name.startswith("anthropic")
        if not wanted:
            return Answer(calls=[("send_msg_to_user", {"text": "Done"})])
        bid = re.search(rf"\[(\w+)\] button '{wanted.pop(0)}'", request.text)[1]
        return Answer(calls=[("click", {"thought": "Next", "bid": bid})])

    with ModelServer(choose) as server, load_model(Spec(name), base_url=server.url) as model:
        episode = await play(
            Task("Click", site.page("/", PAGE)), "vision", model=model, launcher=launcher
        )
    assert (episode.answer, episode.final.title) == ("Done", "1true"), episode.detail
    assert episode.steps[0].thought == "Next"
    listed, first = server.requests[0].text, episode.steps[0].observation
    assert "option 'Large'" in listed
    assert not re.search("Hidden|Far", listed)
    plain = PIL.Image.open(io.BytesIO(first.screenshot))
    assert images[0].size == plain.size == (1280, 720)
    for mark in (marks := marks_of(first)):
        top_edge = (int(mark.box.center[0]), int(mark.box.y) - 1)
        colour = images[0].getpixel(top_edge)
        assert max(colour) - min(colour) > 25 or max(colour) < 100, mark
    assert len(marks) == 3


async def test_a_large_screenshot_is_shrunk_for_claude_and_its_points_are_scaled_back():
    picture, file = PIL.Image.new("RGB", (1920, 1080), "white"), io.BytesIO()
    picture.paste("black", (1790, 990, 1810, 1010))
    picture.save(file, "JPEG")
    root = Element("", "RootWebArea", "", box=Box(0, 0, 1920, 1080))
    observation = replace(SHOP, screenshot=file.getvalue(), nodes=(root,))

    def point(request):
        [data] = re.findall(rb"/9j/[\w+/=]+", request.raw)
        seen = PIL.Image.open(io.BytesIO(base64.b64decode(data))).convert("L")
        assert seen.size == (1456, 819)
        assert "1456 by 819 pixels" in request.text
        left, top, right, bottom = seen.point(lambda value: value < 128).getbbox()
        return Answer(calls=[("mouse_click", {"x": (left + right) / 2, "y": (top + bottom) / 2})])

    spec = Spec("claude-sonnet-4-6")
    with ModelServer(point) as server, load_model(spec, base_url=server.url) as model:
        agent = VisionAgent(model, marks=False)
        [click] = (await agent.act(replace(observation, allowed_actions=ActionSet("all")))).actions
    assert (click.arguments["x"], click.arguments["y"]) == pytest.approx((1800, 1000), abs=1.5)


async def test_with_marks_off_it_gets_the_plain_screenshot_and_no_ids():
    model = ScriptedModel(CLICK)
    await VisionAgent(model, marks=False).act(SHOP)
    assert Image(SHOP.screenshot, "high") in model.prompts[0][1].content
    assert "Buy'" not in model.text
    assert "200 by 150 pixels" in model.text
    assert {"click", "mouse_click"} & {tool.name for tool in model.tools} == {"mouse_click"}


async def test_a_hint_after_three_steps_that_changed_nothing():
    agent, hinted = VisionAgent(model := ScriptedModel(CLICK), history=2), []
    for seen in [SHOP] * 4 + [replace(SHOP, url="http://shop.invalid/cart")]:
        await agent.act(seen)
        hinted.append("changed nothing" in model.text)
    assert hinted == [False, False, False, True, False]
    assert "steps:\n3. There mouse_click(5, 5): no change was seen\n4. " in model.text
    assert "led to http://shop.invalid/cart" in model.text


@pytest.mark.parametrize(
    ("goal", "hinted"), [("Buy a mug", False), ("Buy. " * 40, True), ("- Buy\n- Pay", True)]
)
async def test_a_hint_to_plan_for_a_long_goal(goal, hinted):
    for use_hints in (True, False):
        model = ScriptedModel(CLICK)
        await VisionAgent(model, use_hints=use_hints).act(replace(SHOP, goal=goal))
        assert ("several parts" in model.text) == (hinted and use_hints)
