from dataclasses import replace

import pytest

from pytest_webagent.agents.react import ReactAgent
from pytest_webagent.core.actions import ActionSet
from tests.support.episodes import ScriptedModel
from tests.support.observations import SHOP


def reply(number):
    return (
        f"Observation Summary: Summary {number}.\nThought: Thought {number}.\nAction: `click [2]`"
    )


async def test_only_the_newest_page_stays_in_full():
    agent = ReactAgent(model := ScriptedModel(reply), use_examples=False)
    for error in (None, "it is hidden", None):
        decision = await agent.act(replace(SHOP, error=error))
    prompt = model.prompts[-1]
    assert [message.role for message in prompt] == ["system", *["user", "assistant"] * 2, "user"]
    assert ["button 'Buy'" in message.content for message in prompt] == [False] * 5 + [True]
    assert prompt[2].content == reply(1).replace("click [2]", "click('2')")
    assert "it is hidden" in prompt[3].content
    assert decision.thought == "Thought 3."


async def test_the_oldest_turns_go_first_and_the_goal_never():
    agent = ReactAgent(model := ScriptedModel(reply), max_prompt_tokens=2000, use_examples=False)
    for _ in range(30):
        await agent.act(SHOP)
    kept = [number for number in range(1, 30) if f"Summary {number}." in model.text]
    assert 1 < kept[0] < 29
    assert kept == list(range(kept[0], 30))
    assert model.prompts[-1][1].content.startswith("Goal: Buy a mug")


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("Thought: not `click [9]`.\nAction: `click [2]`", "click('2')"),
        ("Thought: go. Action: hover [2] [Buy].", "hover('2')"),
        ("So the next action is ```click [2]```", "click('2')"),
        (
            "**Action:**\n```\ngoto [http://a.invalid/?x[]=1]\n```",
            "goto('http://a.invalid/?x[]=1')",
        ),
        ("type [3] [a [b] c]", "fill('3', 'a [b] c'); keyboard_press('Enter')"),
        ("Action: type [3] [a] [0]", "fill('3', 'a')"),
        ("Action: type [3] [0]", "fill('3', '0'); keyboard_press('Enter')"),
        ("Action: `type [3] [a\nb] [0]`", r"fill('3', 'a\nb')"),
        ("Action: `press [Ctrl+v]`", "keyboard_press('Control+v')"),
        ("Action: `scroll [up]`", "scroll(0, -150)"),
        ("Action: `tab_focus [1]`", "tab_focus(1)"),
        ("Action: `close_tab`", "tab_close()"),
        ("Action: go_back", "go_back()"),
        ("Action: `stop [click('9')]`", "send_msg_to_user(\"click('9')\")"),
        ("Action: `stop [N/A]`", "report_infeasible('N/A')"),
        ("Thought: `click [9]`\nAction: `fill('3', 'click [9]')`", "fill('3', 'click [9]')"),
        ("Thought: I might use `click [9]` later.", "noop()"),
        ("<think>\nclick [9]", "noop()"),
        ("Action: `scroll [left]`", "noop()"),
        ("Action: `type [3]`", "noop()"),
    ],
)
async def test_webarenas_syntax(text, calls):
    decision = await ReactAgent(ScriptedModel(text, "noop()")).act(SHOP)
    assert "; ".join(map(str, decision.actions)) == calls


@pytest.mark.parametrize(("error", "second"), [(None, "press('3', 'Enter')"), ("gone", "noop()")])
async def test_with_one_action_a_step_enter_comes_next_unless_typing_failed(error, second):
    agent = ReactAgent(ScriptedModel("Action: type [3] [mug]", "noop()"))
    seen = replace(SHOP, allowed_actions=ActionSet("workarena", several=False))
    decisions = [await agent.act(seen), await agent.act(replace(seen, error=error))]
    assert [[*map(str, each.actions)] for each in decisions] == [["fill('3', 'mug')"], [second]]
