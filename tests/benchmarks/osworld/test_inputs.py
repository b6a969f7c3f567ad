import re
from unittest.mock import Mock, call

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_webagent import Action
from pytest_webagent.benchmarks.osworld.inputs import command_for
from pytest_webagent.core.actions import ENDING_ACTIONS, ActionSet
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.observation import Box
from pytest_webagent.core.parsing import parse_actions

LEFT = {"button": "left"}
CALLS = {
    "click('1', 'right', ['Control'])": [
        call.keyDown("ctrl"),
        call.click(20, 15, button="right", clicks=1),
        call.keyUp("ctrl"),
    ],
    "dblclick('1')": [call.click(20, 15, **LEFT, clicks=2)],
    "hover('2')": [call.moveTo(60, 55)],
    "drag_and_drop('1', '2')": [call.moveTo(20, 15), call.dragTo(60, 55, **LEFT, duration=1)],
    "mouse_click(0, 4.6)": [call.click(0, 4, **LEFT, clicks=1)],
    "mouse_dblclick(3, 4)": [call.click(3, 4, **LEFT, clicks=2)],
    "mouse_move(3, 4)": [call.moveTo(3, 4)],
    "mouse_down(3, 4)": [call.mouseDown(3, 4, **LEFT)],
    "mouse_up(3, 4, 'middle')": [call.mouseUp(3, 4, button="middle")],
    "mouse_drag_and_drop(1, 2, 3, 4)": [call.moveTo(1, 2), call.dragTo(3, 4, **LEFT, duration=1)],
    "scroll(0, 300)": [call.vscroll(-3)],
    "scroll_at(1, 2, 10, -1e9)": [call.moveTo(1, 2), call.hscroll(1), call.vscroll(100)],
    "keyboard_press('ControlOrMeta+Shift+T')": [call.hotkey("ctrl", "shift", "t")],
    "keyboard_press('ctrl++')": [call.hotkey("ctrl", "+")],
    "keyboard_press('A')": [call.hotkey("A")],
    "keyboard_press('Alt+Digit1')": [call.hotkey("alt", "1")],
    "keyboard_down('ArrowUp')": [call.keyDown("up")],
    "keyboard_up('Meta')": [call.keyUp("win")],
    "keyboard_type('a<b\\n')": [call.write("a"), call.hotkey("shift", ","), call.write("b\n")],
}


def command(action):
    boxes = {"1": Box(10, 10, 20, 10), "2": Box(50, 50, 20, 10)}
    return command_for(action, boxes, Box(0, 0, 200, 100))


def run(action):
    exec(command(action), {"pyautogui": (pyautogui := Mock())})
    return pyautogui.mock_calls


def test_every_action_of_the_subset_becomes_its_calls():
    assert {text: run(*parse_actions(text)) for text in CALLS} == CALLS
    tried = {text.partition("(")[0] for text in CALLS}
    assert tried == set(ActionSet("osworld").names) - {"noop", *ENDING_ACTIONS}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (Action("click", "9"), "no element '9'"),
        (Action("mouse_click", 200, 5), "outside the screen, which is 200 by 100"),
        (Action("keyboard_press", "Control+'); print('"), "unknown key"),
        (Action("keyboard_press", ""), "unknown key"),
        (Action("keyboard_type", "café"), "'é' is not on this keyboard"),
        (Action("keyboard_type", "a" * 10_001), "at most 10000 characters"),
        (Action("goto", "https://shop.test"), "cannot be done on a desktop"),
    ],
)
def test_the_agent_is_told_what_cannot_be_done(action, message):
    with pytest.raises(ActionError, match=message):
        command(action)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.sampled_from("a<'\"\\(){};\n %")))
@example("<'); print('run'); pyautogui.typewrite('")
def test_a_replys_text_is_typed_and_never_part_of_the_program(text):
    def program(text):
        return re.sub(r"'[0-9a-f]+'", "DATA", command(Action("keyboard_type", text)))

    assert program(text) == program("")
    typed = (c.args[0] if c[0] == "write" else "<" for c in run(Action("keyboard_type", text)))
    assert "".join(typed) == text
