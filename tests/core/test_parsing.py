import time
import typing
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent import Action, Reply, ToolCall
from pytest_webagent.core.actions import DEFINITIONS
from pytest_webagent.core.agent import actions_in
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.parsing import MAX_REPLY_CHARACTERS, parse_actions

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
PIECES = [
    *(
        "click(",
        "fill(",
        "noop()",
        "x(",
        "'1'",
        "1e999",
        "-",
        "'",
        '"',
        "'''",
        "\\",
        "(",
        ")",
        "[",
        "]",
    ),
    *(
        "{",
        "}",
        ",",
        "=",
        "*",
        "#",
        "\n",
        "\r",
        "\0",
        " ",
        "`",
        "```",
        "😀",
        "Action:",
        "## Action",
    ),
    *("<think>", "</think>", "<action>", "</action>", "<plan>", ":", "None", "lambda"),
]
tricky = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


def values(kind):
    if typing.get_origin(kind) is list:
        return st.lists(values(typing.get_args(kind)[0]), max_size=3)
    if typing.get_origin(kind) is typing.Literal:
        return st.sampled_from(typing.get_args(kind))
    if members := typing.get_args(kind):
        return st.one_of(*map(values, members))
    numbers = st.floats(allow_nan=False, allow_infinity=False)
    return {str: tricky, float: numbers}.get(kind, st.from_type(kind))


actions = st.one_of(
    st.builds(
        Action,
        st.just(name),
        **{k: values(p.annotation) for k, p in d.signature.parameters.items()},
    )
    for name, d in DEFINITIONS.items()
)
FRAMES = [
    "{}",
    "<think>Not go_back().</think>\n<action>{}</action>",
    "I could use go_back() here.\n```python\n{}\n```\nDone.",
    "Thought: go_back() won't do.\nAction: `{}`",
    "It's time:\n{}\nThat's all.",
]


@seeded
@given(st.lists(actions, min_size=1, max_size=3), st.sampled_from(FRAMES))
def test_any_actions_come_back_from_their_text(wanted, frame):
    assert parse_actions(frame.format("\n".join(map(str, wanted)))) == tuple(wanted)


@settings(seeded, max_examples=400)
@given(tricky | tricky.map("click({})".format))
def test_any_text_gives_actions_or_an_action_error(text):
    with suppress(ActionError):
        assert all(isinstance(action, Action) for action in parse_actions(text))


@pytest.mark.parametrize(
    "reply",
    [
        "click(12)",
        'I will click("12") now.',
        "<think>click('9') is wrong</think>click('12')",
        "click('9') is wrong.</think>\nclick('12')",
        "<action_draft>click('9')</action_draft><action>\nclick(bid=12) # click(9)\n</action>",
        "I tried click('9') before.\n**Action:** click('12')",
        "## Action: click('12')",
        "Unlike click('9'), this works:\n\n1. click('12')",
        Reply("click('9')", (ToolCall("click", '{"bid": 12}'),)),
        Reply("", (ToolCall("click", {"bid": 12.0, "button": None}),)),
        Reply("click('12')\nBecause the", stop_reason="length"),
    ],
)
def test_the_action_is_found(reply):
    assert actions_in(reply) == (Action("click", "12"),)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("<think>Maybe click('9')</think>", "no action was found"),
        ("<think>Maybe\nclick('9')\n", "no action was found"),
        ("Either click('1') or click('2').", "several actions"),
        ("clik('1')", "Nearest: click"),
        ("click()", r"Write click\(bid"),
        ("click('1', button='top')", "one of 'left'"),
        ("click('1', bid='2')", "multiple values"),
        ("click(__import__('os').getpid())", "could not be read"),
        ("click('1'", "could not be read"),
        ("scroll(0, 1e999)", "must be a number"),
        (f"click(0x{'f' * 5000})", "must be a string"),
        (Reply("fill('1', 'a", stop_reason="length"), "cut at the token limit"),
        ("x" * (MAX_REPLY_CHARACTERS + 1), "longer than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_wrong_is_said(reply, problem):
    with pytest.raises(ActionError, match=problem):
        actions_in(reply)


def test_a_raw_line_break_and_a_surrogate_pair_in_a_string():
    [action] = parse_actions("fill('1', 'a\nb \\ud83d\\ude00 \\d')")
    assert action.arguments["value"] == "a\nb 😀 \\d"


HOSTILE = ["click(", "x(", "click('", "x('''", "\\'''' ", "noop()\n", "<think>", "#action:)", " "]


@pytest.mark.parametrize("piece", [*HOSTILE, "a(" * 300 + ")" * 300], ids=lambda piece: piece[:9])
def test_a_hostile_reply_costs_about_what_a_plain_one_does(piece):
    """Work that grew with the square of the length would be thousands of times more."""

    def work(piece):
        started = time.thread_time()
        with suppress(ActionError):
            parse_actions("x(" + piece * (MAX_REPLY_CHARACTERS // len(piece) - 2))
        return time.thread_time() - started

    assert work(piece) < 100 * work("Some plain words, and f(x). ")
