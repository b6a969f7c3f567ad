"""AssistantBench's accuracy, from 0 to 1. The expected answer decides how the two are compared."""

import json
import math
import re
import string
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, TypeVar

from pytest_webagent.benchmarks.openweb.question import number_in

_NEAR_ZERO = 1e-4
_UNREADABLE = (ValueError, RecursionError)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PYTHON_QUOTES = ("{'", "', '", "': '", "'}", "': ")
T = TypeVar("T")


def accuracy(answer: str, expected: str) -> float:
    """Score an answer from 0 to 1, as a number, a list of records or a list of texts."""
    try:
        given = json.loads(answer)
    except _UNREADABLE:
        given = answer
    if given in ("", [], {}, None) or isinstance(given, bool):
        return 0.0
    lines = [line for line in expected.split("\n") if line.strip()]
    listed_number = isinstance(given, list) and len(given) == 1 and _is_whole(given[0])
    given = _quantity(given[0] if listed_number else given)
    if len(lines) == 1 and isinstance(wanted := _quantity(lines[0]), float):
        return _closeness(given, wanted) if isinstance(given, float) else 0.0
    if listed_number:
        return 0.0
    try:
        records = [json.loads(_as_json(line)) for line in lines]
    except _UNREADABLE:
        return _texts(given, lines)
    return aligned(_records_in(given), records, _record)


def _is_whole(item: object) -> bool:
    return type(item) is int or (isinstance(item, str) and item.isnumeric())


def _quantity(value: Any, *, area: bool = True) -> Any:
    """Read a value as a float without its unit, or else return it unchanged."""
    # As upstream has it, a comma is a decimal point.
    if type(value) not in (str, int):
        return value
    bare = re.sub(r"\$|%|sqft", " ", str(value)).strip().replace(",", ".")
    number = number_in(bare.replace(" square kilometers", "") if area else bare)
    return value if number is None else number


def _closeness(given: float, wanted: float) -> float:
    """Score a number from 0 to 1 by the logarithm of its ratio to the expected one."""
    ratio = (given or _NEAR_ZERO) / (wanted or _NEAR_ZERO)
    return max(0.0, 1 - abs(math.log(ratio))) if ratio > 0 else 0.0


def _texts(given: object, wanted: object) -> float:
    """Score a text or list of texts by the word overlap of their best pairing."""
    ours, theirs = (each if isinstance(each, list) else [str(each)] for each in (given, wanted))
    if not all(isinstance(item, str) for item in (*ours, *theirs)):
        return 0.0
    return aligned([*map(_words, ours)], [*map(_words, theirs)], _overlap)


def _words(text: str) -> set[str]:
    """Return a text's words, without articles and punctuation and with numbers in one form."""
    words: set[str] = set()
    for token in re.split("[ -]", text.lower()):
        bare = token.translate(_NO_PUNCTUATION) if number_in(token) is None else token
        number = number_in(bare)
        words.update(re.sub(r"\b(an?|the)\b", " ", bare if number is None else str(number)).split())
    return words


def _overlap(given: set[str], wanted: set[str]) -> float:
    """Return the F1 score of two sets of words, or 0 if none of the expected numbers is given."""
    numbers = {word for word in wanted if number_in(word) is not None}
    if numbers and not numbers & given:
        return 0.0
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0


def _as_json(line: str) -> str:
    for quotes in _PYTHON_QUOTES:
        line = line.replace(quotes, quotes.replace("'", '"'))
    return line


def _records_in(given: Any) -> list[Any]:
    """Return the JSON objects in an answer, or an empty list if it holds something else."""
    if isinstance(given, str):
        try:
            given = [json.loads(line) for line in given.split("\n")]
        except _UNREADABLE:
            return []
    records = given if isinstance(given, list) else [given]
    return records if isinstance(records[0], dict) else []


def _record(given: object, wanted: object) -> float:
    """Return the F1 score of two JSON objects, compared field by field."""
    if not (isinstance(given, dict) and isinstance(wanted, dict) and given and wanted):
        return 0.0
    recall, precision = _found(given, wanted), _found(wanted, given)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _found(record: dict[str, Any], sought: dict[str, Any]) -> float:
    return fmean(_field(record.get(key), value) for key, value in sought.items())


def _field(given: object, wanted: object) -> float:
    ours, theirs = (_quantity(each, area=False) for each in (given, wanted))
    if type(ours) is not type(theirs) or not isinstance(ours, float | str | bool | list):
        return 0.0
    return _closeness(ours, theirs) if isinstance(ours, float) else _texts(ours, theirs)


def aligned(given: Sequence[T], expected: Sequence[T], score: Callable[[T, T], float]) -> float:
    """Return the mean score of the best one-to-one pairing of two lists. A spare item scores 0."""
    if not given or not expected:
        return 0.0
    table = [[score(each, wanted) for each in given] for wanted in expected]
    if len(expected) > len(given):
        table = [list(column) for column in zip(*table, strict=True)]
    return math.fsum(table[row][column] for column, row in _assign(table).items()) / len(table[0])


def _assign(table: list[list[float]]) -> dict[int, int]:
    """Pair rows with columns for the highest total score, and return each used column's row.

    This is the Hungarian method, for no more rows than columns. SciPy has it too, but would be the
    project's largest dependency.
    """
    columns, start = range(len(table[0])), -1
    row_prices, prices = [0.0] * len(table), dict.fromkeys((start, *columns), 0.0)
    owners: dict[int, int] = {}
    for newcomer in range(len(table)):
        owners[start], column, visited = newcomer, start, []
        slack, came_from = dict.fromkeys(columns, math.inf), {}
        while column in owners:
            visited.append(column)
            row = owners[column]
            for other in slack:
                if (cost := -table[row][other] - row_prices[row] - prices[other]) < slack[other]:
                    slack[other], came_from[other] = cost, column
            column = min(slack, key=slack.__getitem__)
            step = slack.pop(column)
            slack = {other: cost - step for other, cost in slack.items()}
            for each in visited:
                row_prices[owners[each]] += step
                prices[each] -= step
        while column != start:
            owners[column], column = owners[came_from[column]], came_from[column]
        del owners[start]
    return owners
