import pytest

from pytest_webagent.agents.reference.solutions import (
    are_similar,
    destination,
    fits,
    is_wanted,
    solve_for_x,
    understand,
)
from pytest_webagent.agents.reference.view import UnexpectedPage
from pytest_webagent.core.observation import Box, Element

INBOX = ["Ann", "Anna", "Bea", "Star"]


@pytest.mark.parametrize("inbox", [INBOX, INBOX[::-1]])
@pytest.mark.parametrize(
    ("goal", "meaning"),
    [
        ('Tell Anna "Forward it to Bea."', ("reply", "Anna", "Forward it to Bea.")),
        ("Pass what came from Ann on to Bea.", ("forward", "Ann", "Bea")),
        ("Bea would like to see Ann's note.", ("forward", "Ann", "Bea")),
        ("Show Bea what Ann wrote.", ("forward", "Ann", "Bea")),
        ("Take the note by Ann and forward it to Mary Lou.", ("forward", "Ann", "Mary Lou")),
        ("Bea's note belongs in the trash.", ("delete", "Bea", "")),
        ("Erase whatever came from Star.", ("delete", "Star", "")),
        ("Star the note from Ann.", ("star", "Ann", "")),
    ],
)
def test_mail_requests(goal, meaning, inbox):
    assert understand(goal, inbox) == meaning


def test_a_mail_request_about_a_stranger():
    with pytest.raises(UnexpectedPage, match="nobody"):
        understand("Delete the note from Zed.", INBOX)


@pytest.mark.parametrize(
    ("where", "count", "columns", "index"),
    [
        ("to the top.", 5, 1, 0),
        ("to the bottom.", 5, 1, 4),
        ("to the 2nd position.", 5, 1, 1),
        ("up by one position.", 5, 1, 2),
        ("down by one.", 9, 3, 6),
        ("right by one.", 9, 3, 4),
        ("to the center.", 9, 3, 4),
        ("to the top right.", 9, 3, 2),
        ("to the bottom center.", 9, 3, 7),
    ],
)
def test_where_the_fourth_item_goes(where, count, columns, index):
    assert destination(where, 3, count, columns) == index


@pytest.mark.parametrize(
    ("equation", "x"), [("x + 4 = 1", -3), ("4 + x = 9", 5), ("x - 4 = 9", 13), ("4 - x = 9", -5)]
)
def test_algebra(equation, x):
    assert solve_for_x(equation) == x


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [("less than 2", [0, 1]), ("greater than 2", [3]), ("an odd one", [1, 3]), ("even", [0, 2])],
)
def test_wanted_numbers(goal, wanted):
    assert [number for number in range(4) if is_wanted(number, goal)] == wanted


@pytest.mark.parametrize(
    ("description", "ids"),
    [
        ("item", "123"),
        ("aqua item", "13"),
        ("small digit", "1"),
        ("large digit", ""),
        ("letter", "2"),
        ("red Q", "2"),
        ("q", ""),
        ("large aqua triangle", "3"),
        ("small shape", ""),
    ],
)
def test_descriptions_of_figures(description, ids):
    figures = [
        Element("1", "text", "7", properties={"color": "cyan", "size": 10}),
        Element("2", "text", "Q", properties={"color": "red", "size": 20}),
        Element("3", "polygon", "", box=Box(0, 0, 30, 30), properties={"color": "cyan"}),
    ]
    assert "".join(figure.id for figure in figures if fits(figure, description)) == ids


def test_similar_words():
    assert are_similar("bunnies", "hare")
    assert are_similar("TVs", "television")
    assert are_similar("fearless", "bold")
    assert are_similar("teapot", "teapots")
    assert not are_similar("fearless", "afraid")
    assert not are_similar("teapot", "kettle")
