"""TimeWarp's checks of a free-text answer: string, number, list and judge."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Any

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.grading.judge import Judge, Passed
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop, unknown
from pytest_webagent.core.model import Model


async def score(evidence: Evidence, model: Model | None) -> Verdict:
    """Apply a TimeWarp task's checks to the answer. The judge is asked only if the rest pass."""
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


_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u200b\ufeff", "")
    | {"\u00a0": " ", "\u2026": "..."}
)
_WRAPPING = " \"'`*_.,;:!?()[]{}<>"
_SENTENCE_END = re.compile(r"""[\r\n]|(?<!\d)[.!?][\])"'*_`]*(?:\s|$)""")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = (
    {word: value for value, word in enumerate(_UNITS.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
    | {"fourty": 40}
)
_SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_LETTERS = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9, "t": 10**12}
_FIGURE = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_SCALE = re.compile(
    rf"(?:st|nd|rd|th)?(?:\s*({'|'.join(_SCALES)})(?![a-z])|\s?(bn|[kmbt])(?![a-z0-9]))"
)
_REACH = 24  # How far after a figure its scale may end.


def _complaints(spec: Any, answer: str) -> tuple[list[str], list[str]]:
    """Return what the rule-based checks find wrong, and the references left for the judge."""
    # Every part of every check is applied, so that a broken one is never taken for a failure.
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
    """Ask the judge whether the answer matches any one of the references."""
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
    differs = exact and not any(equals(answer, entry) for entry in exact)
    return [
        *([f"the answer is none of {exact}"] if differs else []),
        *(f"the answer lacks {each!r}" for each in wanted if position(answer, each) is None),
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
    places = [position(answer, item) for item in items]
    complaints = [
        f"the answer lacks {i!r}" for i, at in zip(items, places, strict=True) if at is None
    ]
    found = [place for place in places if place is not None]
    if spec.get("ordered") and any(first >= second for first, second in pairwise(found)):
        complaints.append("the answer's items are out of order")
    return complaints + _banned(answer, _entries(spec.get("forbidden"), "forbidden"))


def _banned(answer: str, entries: list[str]) -> list[str]:
    return [f"the answer has {e!r}" for e in entries if position(answer, e) is not None]


def _scoped(spec: Any, answer: str) -> str:
    """Return the part of an answer that a check looks at: all of it, or its first sentence."""
    scopes = {"full": answer, "first_sentence": first_sentence(answer)}
    if (scope := spec.get("scope", "full")) not in scopes:
        raise ValueError(unknown("scope", str(scope), scopes))
    return scopes[scope]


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


def folded(text: str) -> str:
    """Return a text without accents, and with spaces for the symbols that ASCII lacks."""
    return "".join(
        " " if not sign.isascii() and unicodedata.category(sign)[0] in "PS" else sign
        for sign in unicodedata.normalize("NFD", text.translate(_PLAIN))
        if not unicodedata.combining(sign)
    )


def normal(text: str) -> str:
    """Normalise a text for comparison: folded, lower-case and without surrounding punctuation."""
    return " ".join(folded(text).split()).strip(_WRAPPING).lower()


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return (end and text[: end.start()].strip()) or text


def alternatives(entry: str) -> list[str]:
    return [each.strip() for each in entry.split("|OR|") if each.strip()]


def pattern_of(reference: str) -> re.Pattern[str] | None:
    """Compile a reference between ^ and $ as a regular expression. None for any other."""
    anchored = len(reference) > 2 and reference[0] == "^" and reference[-1] == "$"
    return re.compile(reference, re.IGNORECASE) if anchored else None


def position(answer: str, entry: str) -> int | None:
    """Return where an answer first has one of an entry's alternatives as whole words, or None."""
    text, starts = normal(answer), []
    for reference in alternatives(entry):
        words = r"[-\s]+".join(map(re.escape, normal(reference).replace("-", " ").split()))
        pattern = pattern_of(reference) or (words and rf"(?<![a-z0-9]){words}(?![a-z0-9])")
        if pattern and (found := re.search(pattern, text)):
            starts.append(found.start())
    return min(starts, default=None)


def equals(answer: str, entry: str) -> bool:
    """Tell whether the whole answer is one of an entry's alternatives."""
    text = normal(answer)
    return any(
        pattern.fullmatch(text) if (pattern := pattern_of(each)) else text == normal(each)
        for each in alternatives(entry)
    )


def numbers_in(text: str) -> set[Decimal]:
    """Return every number that a text can be read to hold, in digits or in words."""
    plain = folded(text).lower()
    return {*_figures(plain), *map(Decimal, _spelled(plain))}


def _figures(text: str) -> Iterator[Decimal]:
    for figure in _FIGURE.finditer(text):
        value = Decimal(figure[0].replace(",", ""))
        scale = _SCALE.match(text, figure.end(), figure.end() + _REACH)
        word, letter = scale.groups() if scale else (None, None)
        yield value * _SCALES[word] if word else value
        if letter:  # "5 m" is five metres or five million.
            yield value * _LETTERS[letter]


def _spelled(text: str) -> Iterator[int]:
    done, group = 0, None
    for word in (*re.findall("[a-z]+", text), ""):
        if word in _WORDS:
            group = (group or 0) + _WORDS[word]
        elif group is None or word == "and":
            continue
        elif word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            done, group = done + (group or 1) * _SCALES[word], 0
        else:
            yield done + group
            done, group = 0, None
