from typing import Literal

import pytest

from pytest_webagent import Action, action
from pytest_webagent.core.actions import SUBSETS, ActionSet
from pytest_webagent.core.errors import ActionError, InputError
from pytest_webagent.core.parsing import parse_actions

ALWAYS = {"noop", "send_msg_to_user", "report_infeasible"}


@pytest.mark.parametrize("name", SUBSETS)
def test_help_tools_and_checks_agree(name):
    subset = ActionSet(name)
    assert set(subset.names) >= ALWAYS
    helped = [line.partition("(")[0] for line in subset.help.splitlines()[1:]]
    assert helped == [tool.name for tool in subset.tools] == list(subset.names)


def test_subsets_and_actions_combine():
    names = set(ActionSet("MiniWoB_liu18, nav,hover").names)
    assert names - ALWAYS == {"click", "fill", "go_back", "go_forward", "goto", "hover"}
    with pytest.raises(InputError, match="Nearest: webarena"):
        ActionSet("webarina")


@action
async def book_Seat(
    page: "Page",  # noqa: F821
    row: int,
    side: Literal["aisle", "window"],
    names: list[str] | None = None,
):
    """Book a seat.

    More words, which are not for the model.
    """


def test_a_custom_action_has_its_line_schema_and_checks():
    assert "book_Seat" not in ActionSet("all").names
    subset = ActionSet("chat,book_Seat")
    assert subset.help.endswith("book_Seat(row, side, names=None): Book a seat.")
    assert subset.tools[-1].parameters == {
        "type": "object",
        "properties": {
            "row": {"type": "integer"},
            "side": {"type": "string", "enum": ["aisle", "window"]},
            "names": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["row", "side"],
    }
    assert parse_actions("So book_Seat('4', 'aisle') it is.") == (Action("book_Seat", 4, "aisle"),)
    with pytest.raises(ActionError, match="row must be an integer"):
        Action("book_Seat", 1.5, "aisle")


def test_a_function_that_cannot_be_an_action():
    def silent(a: int): ...

    def untyped(a):
        """Do."""

    def nested(a: dict[str, int]):
        """Do."""

    def starred(*a: int):
        """Do."""

    def blocking(page):
        """Do."""

    def click(bid: str):
        """Do."""

    problems = {silent: "docstring", blocking: "async def", click: "already"}
    problems |= dict.fromkeys([untyped, nested, starred], "a must be a named parameter of type")
    for function, problem in problems.items():
        with pytest.raises(InputError, match=problem):
            action(function)
