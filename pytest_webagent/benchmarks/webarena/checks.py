"""Parse the `eval` entry of a WebArena task. Nothing in it is ever evaluated as Python."""

import ast
import json
import re
from dataclasses import dataclass
from typing import Any

from pytest_webagent.benchmarks.webarena.helpers import HELPERS, PAGE, Call
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, unknown

OR = " |OR| "
INEQUALITY = re.compile(r"\s*(<=|>=|==|<|>)\s*(-?\d+(?:\.\d+)?)\s*")
# In the order in which upstream looks for them in `required_contents`.
RULES = ("exact_match", "must_include", "must_exclude", "required_values", "fuzzy_match", "one_of")
_KINDS = ("string_match", "url_match", "program_html", "page_image_query")
_URL_RULES = ("EXACT", "GOLD in PRED")
_LONGEST_CALL = 2000


@dataclass(frozen=True)
class Rule:
    """One rule on a text, such as `must_include`, with its reference values."""

    kind: str
    references: tuple[str, ...]


@dataclass(frozen=True)
class PageCheck:
    """A `program_html` check: read something from a page, and apply rules to it."""

    key: str
    """The key under which the evidence stores what the check read."""
    url: str | Call
    locator: str | Call
    preparations: tuple[str, ...]
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class ImageCheck:
    """A `page_image_query` check on the pictures of a page."""

    key: str
    url: str | Call
    selector: str
    questions: tuple[tuple[str, str], ...]
    """Questions for the judge, each with the answer that one of the pictures must get."""
    likenesses: tuple[str, ...]
    threshold: float


@dataclass(frozen=True)
class Checks:
    """All checks of a WebArena task: on the answer, the URL, pages and pictures."""

    answer: tuple[Rule, ...] = ()
    why_impossible: str | None = None
    """Why the task cannot be done, if the right answer is N/A."""
    urls: tuple[str, ...] = ()
    exact_url: bool = False
    pages: tuple[PageCheck, ...] = ()
    images: tuple[ImageCheck, ...] = ()


def parse(spec: Any, *, visual: bool) -> Checks:
    """Parse a task's `eval` entry. One that is unknown or malformed is a `grader` error."""
    try:
        return _checks(spec, visual)
    except KeyError as error:
        problem = f"it has no {error}"
    except (ValueError, TypeError, AttributeError) as error:
        problem = str(error)
    raise EpisodeStop(Ending.GRADER, f"the task's check cannot be used: {problem}")


def _checks(spec: Any, visual: bool) -> Checks:
    fields: dict[str, Any] = {}
    for kind in _texts(spec["eval_types"], "eval_types"):
        if kind == "string_match":
            references = dict(spec["reference_answers"] or {})
            if references.get("fuzzy_match") == "N/A":
                fields["why_impossible"] = str(spec.get("string_note") or "")
                del references["fuzzy_match"]
            if references or "why_impossible" not in fields:
                fields["answer"] = _rules(references, "reference_answers")
        elif kind == "url_match":
            rule = spec.get("url_note", _URL_RULES[not visual])
            if rule not in _URL_RULES:
                raise ValueError(unknown("url_note", str(rule), _URL_RULES))
            urls = tuple(_text(spec["reference_url"], "reference_url").split(OR))
            fields |= {"urls": _texts(urls, "reference_url"), "exact_url": rule == "EXACT"}
        elif kind == "program_html":
            fields["pages"] = tuple(map(_page_check, _some(spec[kind], kind)))
        elif kind == "page_image_query":
            fields["images"] = tuple(map(_image_check, _some(spec[kind], kind)))
        else:
            raise ValueError(unknown("eval type", kind, _KINDS))
    return Checks(**fields)


def _rules(spec: Any, where: str) -> tuple[Rule, ...]:
    rules = []
    for kind, value in _some(list(spec.items()), where):
        if kind not in RULES:
            raise ValueError(unknown("rule", kind, RULES))
        if kind == "exact_match":
            rules.append(Rule(kind, (_text(value, kind),)))
        else:
            rules.append(Rule(kind, _texts([value] if isinstance(value, str) else value, kind)))
        for reference in rules[-1].references if kind == "required_values" else ():
            if not all(map(INEQUALITY.fullmatch, reference.split(OR))):
                raise ValueError(f"required_values: {reference!r} is not like '< 700'")
    return tuple(sorted(rules, key=lambda rule: RULES.index(rule.kind)))


def _page_check(spec: Any) -> PageCheck:
    text = _text(spec["locator"], "locator")
    if text.strip() and not text.startswith(("document.", "[...document.", "lambda:", "func:")):
        raise ValueError(f"unknown kind of locator {text[:80]!r}")
    preparations = tuple(_text(each, "prep_actions") for each in spec.get("prep_actions") or ())
    return PageCheck(
        json.dumps([spec["url"], text, *preparations]),
        _url(spec["url"]),
        _call(text) if text.startswith("func:") else text,
        preparations,
        _rules(spec["required_contents"], "required_contents"),
    )


def _image_check(spec: Any) -> ImageCheck:
    selector = _text(spec["eval_image_class"], "eval_image_class").strip()
    if selector and not selector.startswith("."):
        raise ValueError(f"unknown kind of eval_image_class {selector[:80]!r}")
    questions = tuple(
        (_text(each["question"], "question"), _text(each["answer"], "answer"))
        for each in spec.get("eval_vqa") or ()
    )
    likenesses = tuple(filter(None, spec.get("eval_fuzzy_image_match", "").split(OR)))
    _some([*questions, *likenesses], "a page_image_query")
    key, threshold = json.dumps(spec, sort_keys=True), float(spec.get("ssim_threshold", 0.8))
    return ImageCheck(key, _url(spec["eval_image_url"]), selector, questions, likenesses, threshold)


def _url(value: object) -> str | Call:
    url = _text(value, "url")
    if url.startswith("func:"):
        return _call(url)
    if url != "last" and not url.startswith(("http://", "https://")):
        raise ValueError(f"url must be last, func: or an address, not {url[:80]!r}")
    return url


def _call(text: str) -> Call:
    """Parse a `func:` expression, which must call a known helper with quoted texts."""
    source = text.removeprefix("func:").strip()
    try:
        node = ast.parse(source if len(source) <= _LONGEST_CALL else "", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        node = None
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name) or node.keywords:
        raise ValueError(f"{source[:80]!r} is not a plain call of a helper")
    if node.func.id not in HELPERS:
        raise ValueError(unknown("helper", node.func.id, HELPERS))
    helper, given = HELPERS[node.func.id], list(node.args)
    if helper.reads_page and not (given and ast.unparse(given.pop(0)) == PAGE):
        raise ValueError(f"{node.func.id} takes {PAGE} first")
    values = [each.value if isinstance(each, ast.Constant) else None for each in given]
    texts = tuple(value for value in values if isinstance(value, str))
    if not len(values) == len(texts) == helper.arity:
        raise ValueError(f"{node.func.id} takes {helper.arity} quoted texts, in {source[:80]!r}")
    return Call(node.func.id, texts)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{where} must be text, not {str(value)[:80]}")
    return value


def _texts(value: Any, where: str) -> tuple[str, ...]:
    texts = tuple(_text(each, where) for each in _some(value, where))
    if not all(texts):
        raise ValueError(f"{where} holds an empty text, which anything would match")
    return texts


def _some(value: Any, where: str) -> Any:
    """Return a list unchanged if it has items. An empty check would pass every episode."""
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(f"{where} must list something to check")
    return value
