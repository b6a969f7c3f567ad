"""What an agent reads is the same whatever the versions of Python and of other packages."""

import ast
import inspect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageColor

from pytest_webagent import Action, ActionError, Element
from pytest_webagent.core.actions import Definition
from pytest_webagent.core.colours import name_of
from pytest_webagent.core.text import literal

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        ((255, 0, 255), "magenta"),
        ((0, 255, 255), "cyan"),
        ((128, 128, 128), "gray"),
        ((102, 51, 153), "#663399"),  # CSS level 4 calls it rebeccapurple.
    ],
)
def test_a_colour_has_one_name(rgb, name):
    assert name_of(rgb) == name


def test_the_colours_are_those_of_css():
    for name in set(ImageColor.colormap) - {"rebeccapurple"}:
        rgb = ImageColor.getrgb(name)
        assert ImageColor.getrgb(name_of(rgb)) == rgb
        assert name_of(rgb).isalpha()


def test_a_character_that_python_does_not_know_yet_is_shown():
    text = "\U0001fa77 \U0001fae9"  # Emoji of Unicode 15 and 16.
    assert str(Element("1", "button", text)) == f"[1] button '{text}'"
    assert str(Action("fill", "1", text)) == f"fill('1', '{text}')"
    assert literal("\u200b\uffff\\U0001fae9") == r"'\u200b\uffff\\U0001fae9'"


@seeded
@given(st.text(st.characters() | st.sampled_from("\\uU01fae9\U0001fae9")))
def test_a_literal_reads_back(text):
    assert ast.literal_eval(literal(text)) == text


def pay(amount: int, note: str = "", *, card: str):
    """Pay."""


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((1,), {}, "missing a required argument: 'card'"),
        ((1, "a", "b"), {}, "too many positional arguments"),
        ((1,), {"amount": 2}, "multiple values for argument 'amount'"),
        ((1,), {"card": "a", "cart": 2}, "got an unexpected keyword argument 'cart'"),
    ],
)
def test_a_call_that_does_not_fit_is_explained(args, kwargs, message):
    with pytest.raises(ActionError, match=f"^pay: {message}. Write pay"):
        Definition.of(pay).bind(args, kwargs)


@seeded
@given(st.integers(0, 4), st.sets(st.sampled_from(["amount", "note", "card", "other"])))
def test_a_call_fits_an_action_if_it_fits_its_function(count, names):
    args, kwargs = [1] * count, dict.fromkeys(names, 1)
    try:
        inspect.signature(pay).bind(*args, **kwargs)
    except TypeError:
        with pytest.raises(ActionError):
            Definition.of(pay).bind(args, kwargs)
    else:
        assert list(Definition.of(pay).bind(args, kwargs)) == ["amount", "note", "card"]


def test_the_nearest_actions_are_offered_in_a_fixed_order():
    with pytest.raises(ActionError, match=r"Nearest: select_option, scroll_at, mouse_dblclick$"):
        Action("select")
