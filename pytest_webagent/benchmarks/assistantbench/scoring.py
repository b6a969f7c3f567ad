"""AssistantBench's accuracy, from 0 to 1. The expected answer decides how the two are compared."""

import json
import math
import re
import string
from statistics import fmean
from typing import Any

from pytest_webagent.benchmarks.assistantbench.alignment import aligned
from pytest_webagent.benchmarks.openweb.question import number_in

_NEAR_ZERO = 1e-4
_UNREADABLE = (ValueError, RecursionError)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PYTHON_QUOTES = ("{'", "', '", "': '", "'}", "': ")


def accuracy(answer: str, expected: str) -> float:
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
    """A float if it reads as one without its unit. A comma is taken for a decimal point."""
    if type(value) not in (str, int):
        return value
    bare = re.sub(r"\$|%|sqft", " ", str(value)).strip().replace(",", ".")
    number = number_in(bare.replace(" square kilometers", "") if area else bare)
    return value if number is None else number


def _closeness(given: float, wanted: float) -> float:
    ratio = (given or _NEAR_ZERO) / (wanted or _NEAR_ZERO)
    return max(0.0, 1 - abs(math.log(ratio))) if ratio > 0 else 0.0


def _texts(given: object, wanted: object) -> float:
    ours, theirs = (each if isinstance(each, list) else [str(each)] for each in (given, wanted))
    if not all(isinstance(item, str) for item in (*ours, *theirs)):
        return 0.0
    return aligned([*map(_words, ours)], [*map(_words, theirs)], _overlap)


def _words(text: str) -> set[str]:
    words: set[str] = set()
    for token in re.split("[ -]", text.lower()):
        bare = token.translate(_NO_PUNCTUATION) if number_in(token) is None else token
        number = number_in(bare)
        words.update(re.sub(r"\b(an?|the)\b", " ", bare if number is None else str(number)).split())
    return words


def _overlap(given: set[str], wanted: set[str]) -> float:
    """F1 over words. Where numbers are expected, one of them must be there."""
    numbers = {word for word in wanted if number_in(word) is not None}
    if numbers and not numbers & given:
        return 0.0
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0


def _as_json(line: str) -> str:
    for quotes in _PYTHON_QUOTES:
        line = line.replace(quotes, quotes.replace("'", '"'))
    return line


def _records_in(given: Any) -> list[Any]:
    if isinstance(given, str):
        try:
            given = [json.loads(line) for line in given.split("\n")]
        except _UNREADABLE:
            return []
    records = given if isinstance(given, list) else [given]
    return records if isinstance(records[0], dict) else []


def _record(given: object, wanted: object) -> float:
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
