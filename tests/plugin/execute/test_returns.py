"""An agent's answer is read as the type that the test names, or refused."""

import json
import random
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, PositiveInt

from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.execute.returns import ReturnType


class Order(BaseModel):
    count: PositiveInt


@dataclass
class Item:
    name: str
    price: float


@pytest.mark.parametrize(
    ("kind", "answer", "value"),
    [
        (int, " 3\n", 3),
        (bool, "false", False),
        (str, '"Blue mug"', "Blue mug"),
        (str, "Blue mug", "Blue mug"),
        (str, "12.50", "12.50"),
        (date, "2031-01-02", date(2031, 1, 2)),
        (Literal["paid", "open"], "open", "open"),
        (int | None, "null", None),
        (Order, '```JSON\n{"count": 2}\n```', Order(count=2)),
        (list[Item], "[]", []),
    ],
)
def test_an_answer_is_read(kind, answer, value):
    assert ReturnType(kind).read(answer) == value


@pytest.mark.parametrize(
    ("kind", "answer", "said"),
    [
        (str, None, "no answer"),
        (str, " ", "no answer"),
        (str, "```json\n```", "no answer"),
        (str, "null", "not a valid str"),
        (int, "3 or 4", "not a valid int: 3 or 4"),
        (int, "3.5", "not a valid int"),
        (bool, "Done", "not a valid bool"),
        (list[str], "I found none", "not a valid list"),
        (Order, '{"count": 0}', "count: Input should be greater than 0"),
        (Order, 'It is not {"count": 2}', "not a valid Order"),
        (list[Item], '[{"name": "Mug"}]', "0.price: Field required"),
    ],
)
def test_any_other_answer_is_refused(kind, answer, said):
    with pytest.raises(ValueError, match=said):
        ReturnType(kind).read(answer)


@pytest.mark.parametrize("kind", [ReturnType, Item("Mug", 1), "Cart", 5, [str], {"name": str}])
def test_what_is_no_type_of_json_is_bad_input(kind):
    with pytest.raises(InputError, match="returns must be a type"):
        ReturnType(kind)


def test_any_texts_come_back_as_they_were_sent():
    chance, texts = random.Random(0), ReturnType(list[str])
    for _ in range(200):
        pieces = ["```", "json", '"', "\\", "\n", " ", "null", "é", "]"]
        sent = ["".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(3)]
        assert texts.read(chance.choice(["{}", "```\n{}\n```"]).format(json.dumps(sent))) == sent
