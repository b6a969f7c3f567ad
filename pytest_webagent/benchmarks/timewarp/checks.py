"""TimeWarp's checks of an answer: string, number, list and judge."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import Any

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.grading.judge import Judge, Passed
from pytest_webagent.benchmarks.timewarp import text
from pytest_webagent.benchmarks.timewarp.numbers import numbers_in
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop, unknown
from pytest_webagent.core.model import Model

_SCOPES: dict[str, Callable[[str], str]] = {"full": str, "first_sentence": text.first_sentence}


async def score(evidence: Evidence, model: Model | None) -> Verdict:
    answer = evidence.stated or ""
    try:
        complaints, judged = _complaints(evidence.checks, answer)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError, re.error) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise EpisodeStop(Ending.GRADER, f"the task's check cannot be used: {problem}") from None
    if not answer.strip():
        complaints = ["the agent gave no answer"]
    passed = Passed(not complaints, not complaints)
    if judged and not complaints:
        passed = await _ruling(Judge(model, evidence.rulings), evidence.intent, judged, answer)
        complaints = [] if passed.strict else [f"the judge finds no match with {judged}"]
    return Verdict(passed.strict, "; ".join(complaints), float(passed.upstream), passed.upstream)


def _complaints(spec: Any, answer: str) -> tuple[list[str], list[str]]:
    """Every part of every check is applied, so that a broken one is never taken for a failure."""
    references, complaints, judged = spec["reference_answers"], [], []
    for kind in _entries(spec["eval_types"], "eval_types", required=True):
        if kind == "llm_judge":
            judged = _entries(references["fuzzy_match"], "fuzzy_match", required=True)
        elif kind in _CHECKS:
            complaints += _CHECKS[kind](references, answer)
        else:
            raise ValueError(unknown("eval type", kind, [*_CHECKS, "llm_judge"]))
    return complaints, judged


async def _ruling(judge: Judge, intent: str, references: list[str], answer: str) -> Passed:
    """Any one reference will do."""
    passed = Passed(False, False)
    for reference in references:
        if reference == "N/A":
            ruling = Passed(*[answer.strip().upper() == reference] * 2)
        else:
            ruling = await judge.rule("equivalent", intent, reference, answer)
        if all(passed := Passed(*map(max, passed, ruling))):
            break
    return passed


def _exact(references: Any, answer: str) -> list[str]:
    def bare(value: str) -> str:
        value = value.strip()
        quoted = value[:1] in ("'", '"') and value.endswith(value[0])
        return " ".join((value[1:-1] if quoted else value).split()).lower()

    wanted = references["exact_match"]
    return [] if bare(answer) == bare(wanted) else [f"the answer is not {wanted!r}"]


def _string(references: Any, answer: str) -> list[str]:
    answer = _scoped(references, answer)
    exact, wanted, banned = (
        _entries(references.get(key), key)
        for key in ("exact_match", "must_include", "must_exclude")
    )
    if not (exact or wanted or banned):
        raise ValueError("string_match needs exact_match, must_include or must_exclude")
    differs = exact and not any(text.equals(answer, entry) for entry in exact)
    return [
        *([f"the answer is none of {exact}"] if differs else []),
        *(f"the answer lacks {each!r}" for each in wanted if text.position(answer, each) is None),
        *_banned(answer, banned),
    ]


def _number(references: Any, answer: str) -> list[str]:
    spec = references["number_match"]
    found, complaints = numbers_in(_scoped(spec, answer)), []
    values = spec["values"] if "values" in spec else [spec["value"]]
    if not isinstance(values, list) or not values:
        raise ValueError("number_match: values must list some numbers")
    for value in values:
        own = spec | (value if isinstance(value, dict) else {"value": value})
        wanted = _decimal(own["value"])
        absolute, relative = (_decimal(own.get(f"{k}_tolerance") or 0) for k in ("abs", "rel"))
        if not any(abs(each - wanted) <= max(absolute, abs(wanted) * relative) for each in found):
            complaints.append(f"the answer lacks the number {wanted}")
    return complaints


def _list(references: Any, answer: str) -> list[str]:
    spec = references["list_match"]
    answer = _scoped(spec, answer)
    if not isinstance(spec["items"], list) or not spec["items"]:
        raise ValueError("list_match: items must list something")
    items = [" |OR| ".join(_entries(item, "an item", required=True)) for item in spec["items"]]
    places = [text.position(answer, item) for item in items]
    complaints = [
        f"the answer lacks {i!r}" for i, at in zip(items, places, strict=True) if at is None
    ]
    found = [place for place in places if place is not None]
    if spec.get("ordered") and any(first >= second for first, second in pairwise(found)):
        complaints.append("the answer's items are out of order")
    return complaints + _banned(answer, _entries(spec.get("forbidden"), "forbidden"))


def _banned(answer: str, entries: list[str]) -> list[str]:
    return [f"the answer has {e!r}" for e in entries if text.position(answer, e) is not None]


def _scoped(spec: Any, answer: str) -> str:
    if (scope := spec.get("scope", "full")) not in _SCOPES:
        raise ValueError(unknown("scope", str(scope), _SCOPES))
    return _SCOPES[scope](answer)


def _decimal(value: object) -> Decimal:
    readings = numbers_in(value) if isinstance(value, str) else set()
    if type(value) not in (int, float) and len(readings) != 1:
        raise ValueError(f"number_match: {value!r} is not one number")
    return readings.pop() if readings else Decimal(str(value))


def _entries(value: object, where: str, *, required: bool = False) -> list[str]:
    entries = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(entries, list) or not all(isinstance(each, str) for each in entries):
        raise TypeError(f"{where} must be a text or a list of texts")
    if required and not entries:
        raise ValueError(f"{where} is empty")
    return entries


_CHECKS = {
    "exact_match": _exact,
    "string_match": _string,
    "number_match": _number,
    "list_match": _list,
}
