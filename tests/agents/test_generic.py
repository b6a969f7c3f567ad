import io
import json
from dataclasses import fields, replace

import PIL.Image
import pytest

from pytest_webagent import Action, Image, Reply, ToolCall
from pytest_webagent.agents.generic import PRESETS, Flags, GenericAgent
from pytest_webagent.agents.prompts import passages
from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.core.actions import DEFINITIONS, ActionSet
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.parsing import parse_actions
from pytest_webagent.models.shrink import size_of
from pytest_webagent.runner.registry import find_agent
from tests.support.browsing import scripted
from tests.support.episodes import ScriptedModel, play
from tests.support.observations import SHOP

REPLY = """<think>Mugs first.</think><plan>1. Look 2. Buy</plan><step>2</step>
<memory>It costs 4.</memory><action_draft>go_back()</action_draft><action>click('2')</action>"""

# A setting, and a text that it brings into the prompt or takes out.
CHANGES = {
    "use_ax_tree=false,use_html=true": "[2] button 'Buy'",
    "use_html=true": '<button bid="2">',
    "use_screenshot=true": "Screenshot:",
    "use_som=true": "Screenshot, with a bid",
    "openai_vision_detail=low,use_screenshot=true": "detail='low'",
    "extract_coords=center": "center='(50,30)'",
    "extract_coords=box": 'box="(20,20,80,40)"',
    "extract_visible_tag=true": "visible=True",
    "extract_clickable_tag=false": ", clickable",
    "filter_visible_elements_only=true": "Terms",
    "filter_with_bid_only=true": "In stock",
    "filter_som_only=true": "heading 'Mugs'",
    "use_tabs=true": "0 (active): 'Shop'",
    "use_focused_element=false": "Focused element: 3",
    "use_error_logs=false": "Your last action failed: second fault",
    "use_history=false": "Earlier steps",
    "use_action_history=false": "action: click('2')",
    "use_think_history=true": "thought: Mugs first.",
    "use_past_error_logs=true": "error: first fault",
    "use_thinking=false": "<think>",
    "use_plan=true": "Your plan, at step 2:\n1. Look 2. Buy",
    "use_memory=true": "memory: It costs 4.",
    "use_criticise=true": "<criticise>",
    "use_abstract_example=false": "Reply in this form",
    "use_concrete_example=false": "<action>click('12')</action>",
    "use_hints=true": "Tips:",
    "be_cautious=false": "Stop after any action",
    "extra_instructions=Be quick, please": "Be quick, please",
    "actions=bid": "mouse_click(",
    "multi_actions=false": "exactly one",
    "long_description=false": "Click an element.",
    "individual_examples=true": "Example: fill('7'",
    "use_tools=true": "Call one or more tools",
    "max_prompt_tokens=1000": "word " * 600,
}


async def third_prompt(spec):
    kind, model = find_agent(spec), ScriptedModel(REPLY)
    agent, limits = kind.make(model), kind.limits
    allowed = ActionSet(limits.get("actions", "all"), limits.get("multi_action", True))
    for step, error in enumerate([None, "first fault", "second fault"]):
        decision = await agent.act(replace(SHOP, step=step, error=error, allowed_actions=allowed))
        assert (decision.actions, decision.thought) == ((Action("click", "2"),), "Mugs first.")
    assert model.prompts[0][0] == model.prompts[2][0]
    assert model.prompts[0][0].cache
    return model.text + repr([part for part in model.prompts[2][1].content if type(part) is Image])


def test_every_flag_and_action_is_covered():
    tested = {setting.partition("=")[0] for setting in CHANGES} | {"max_retry"}
    assert tested == {flag.name for flag in fields(Flags)}
    examples = passages("action_examples")
    assert [parse_actions(examples[name])[0].name for name in DEFINITIONS] == list(DEFINITIONS)


@pytest.mark.parametrize("setting", CHANGES)
async def test_a_flag_changes_the_prompt(setting):
    text = CHANGES[setting]
    assert (text in await third_prompt("generic")) != (
        text in await third_prompt(f"generic,{setting}")
    )


async def test_presets_differ_and_a_flag_beats_them():
    assert len({await third_prompt(f"generic,preset={name}") for name in PRESETS}) == len(PRESETS)
    assert "Tips:" not in await third_prompt("generic,preset=agentlab,use_hints=false")


async def test_a_bad_reply_is_sent_back_with_what_was_wrong():
    model = ScriptedModel("Hmm.", "<action>goto('/')</action>", "click('2')")
    seen = replace(SHOP, allowed_actions=ActionSet("bid"))
    assert (await GenericAgent(model).act(seen)).actions == (Action("click", "2"),)
    assert [m.role for m in model.prompts[2]] == ["system", "user", *["assistant", "user"] * 2]
    assert "no action was found" in model.prompts[2][3].content
    assert "goto is not allowed here" in model.prompts[2][5].content

    model = ScriptedModel("Hmm.")
    with pytest.raises(EpisodeStop, match="2 replies in a row") as stop:
        await GenericAgent(model, max_retry=2).act(seen)
    assert (stop.value.ending, len(model.prompts)) == ("unparsable", 2)


async def test_with_tools_the_notes_are_arguments():
    call = ToolCall("click", json.dumps({"think": "Go", "memory": "It costs 4.", "bid": 2}))
    model = ScriptedModel(Reply("", (call,)))
    agent = GenericAgent(model, use_tools=True, use_memory=True)
    decisions = [await agent.act(SHOP) for _ in range(2)]
    assert (decisions[0].actions, decisions[0].thought) == ((Action("click", "2"),), "Go")
    assert list(model.tools[0].parameters["properties"])[:3] == ["think", "memory", "bid"]
    assert "memory: It costs 4." in model.text


async def test_marks_are_drawn_only_with_use_som():
    for marked in (False, True):
        model = ScriptedModel(REPLY)
        await GenericAgent(model, use_screenshot=True, use_som=marked).act(SHOP)
        [image] = [part for part in model.prompts[0][1].content if type(part) is Image]
        assert (min(PIL.Image.open(io.BytesIO(image.data)).getpixel((50, 19))) < 128) == marked


async def test_the_default_prompt_is_short(launcher):
    """AgentLab's takes 5,521 characters for five boxes."""
    model = ScriptedModel(lambda n: f"click('{boxes[n - 1].id}')")
    task = MiniWoBTask.of("click-checkboxes", 6)
    first = (await play(task, scripted([]), launcher=launcher)).steps[0].observation
    boxes = [element for element in first.elements if element.role == "checkbox"]
    await play(task, "generic", model=model, launcher=launcher, limits={"max_steps": 5})
    assert len(boxes) == 5
    for part in (first.goal, f"[{boxes[4].id}] checkbox", "Click an element.", "4. action: click("):
        assert part in model.text
    assert size_of(model.prompts[-1]) <= 0.6 * 5521
