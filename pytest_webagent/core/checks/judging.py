"""Ask a model whether an episode meets a criterion, and read the ruling in its reply."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from pytest_webagent.core import truncation
from pytest_webagent.core.checks.tokens import normal
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, setting
from pytest_webagent.core.model import Message, Model, Prompt
from pytest_webagent.core.observation import Element

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_FENCE = re.compile(r"\A```(?:[a-z]*\n|json)?(.*)```\Z", re.DOTALL)
_OBJECT_START = re.compile(r"(?:^|[:.] |```(?:json)?)[ \t]*(?=\{)", re.MULTILINE)


@dataclass(frozen=True)
class Scale:
    """The rulings that a judge may give, and their scores. All patterns are for lower-case text."""

    key: str
    """The name of the ruling in a JSON reply."""
    label: str
    """A pattern for the words that introduce a ruling in a reply of plain text."""
    values: str
    """A pattern for a ruling."""
    worth: Callable[[str], float]
    """Gives the score of a ruling, from 0 (a fail) to 1."""


class _Statement(NamedTuple):
    """A part of a judge's reply that gives a ruling and says nothing else."""

    worth: float
    words: str
    is_bare: bool = False
    """Whether the ruling stands alone, with no label."""
    is_final: bool = True
    """Whether no text follows the ruling that could take it back."""


def ruling_in(reply: str, scale: Scale, material: Iterable[str] = ()) -> float:
    """Return the score in a judge's reply. A missing or conflicting ruling is a grader error.

    `material` is the untrusted text that the judge was shown. A ruling in the agent's favour that
    could be a quotation from it does not count. In a reply that is one JSON object, quotations
    are inside strings, so only the object's own field is read.
    """
    text = _FENCE.sub(r"\1", _THINKING.sub("", reply).strip()).strip().lower()
    pairs, end = _object_at(text, 0)
    if pairs is not None and end == len(text):
        statements, doubts = [_Statement(w, _words(text)) for w in _field(pairs, scale)], []
    else:
        statements, doubts = [*_statements(text, scale)], [*_mentions(text, scale)]
    worths = {each.worth for each in statements}
    if not worths:
        raise _error("ends in no verdict", reply)
    if len(worths) > 1 or min(doubts, default=1.0) < min(worths):
        raise _error("has no verdict but two that conflict", reply)
    worth, last = worths.pop(), statements[-1]
    if worth and not last.is_final:
        raise _error("ends in no verdict", reply)
    is_one_word = last.is_bare and last.words == _words(text)
    if worth and not is_one_word and _is_quoted(last, material):
        raise _error("has no verdict but one that the page or the agent wrote", reply)
    return worth


def _statements(text: str, scale: Scale) -> Iterator[_Statement]:
    """Yield the rulings in a reply's JSON objects, and then those on its other lines."""
    prose, place = "", 0
    while found := _OBJECT_START.search(text, place):
        pairs, end = _object_at(text, found.end())
        prose, place = prose + text[place : found.end()] + "\n", max(end, found.end() + 1)
        for key, value in pairs or ():
            for worth in _field([(key, value)], scale):
                yield _Statement(worth, _words(f"{key} {value}"))
    lines = [re.sub("[*`#_]", "", line).strip() for line in (prose + text[place:]).splitlines()]
    lines = [line for line in lines if _words(line)]
    label, value = rf"(?:{scale.label})\s*", rf"[\"'(\[]?(?P<value>{scale.values})[\"')\]]?"
    labelled = re.compile(rf"(?:^[-+ ]*|[.!] )(?P<all>{label}{value})[.!]?$")
    bare = re.compile(rf"^[-+ ]*(?P<all>{value})[.!]?$")
    opening = re.compile(rf"^(?P<all>{label}{value})(?:[.,;:!] | [-\u2013\u2014(]| because )")
    for index, line in enumerate(lines):
        ending = labelled.search(line) or bare.search(line)
        for found in filter(None, (opening.search(line), ending)):
            is_final = found is ending and index == len(lines) - 1
            worth = scale.worth(found["value"])
            yield _Statement(worth, _words(found["all"]), found.re is bare, is_final)


def _mentions(text: str, scale: Scale) -> Iterator[float]:
    """Yield the score of each ruling that a reply names outside quotes, even mid-sentence."""
    text, value = re.sub("[*`#_]", "", text), rf"({scale.values})(?![\w.]\w)\b"
    for pattern in (
        rf"(?<![\"'\u201c])\b{scale.key}\s*(?:[:=]|is)\s*[\"']?{value}",
        rf"(?<!\\)\"{scale.key}\"\s*:\s*\"?{value}",
        rf"\A\s*{value}(?:[.:!]\s| [-\u2013\u2014])",
    ):
        yield from map(scale.worth, re.findall(pattern, text))


def _object_at(text: str, start: int) -> tuple[list[tuple[str, Any]] | None, int]:
    """Return the fields of the JSON object at `start`, repeats included, and where it ends."""
    decoder = json.JSONDecoder(object_pairs_hook=list, parse_float=str, parse_int=str, strict=False)
    try:
        return decoder.raw_decode(text, start) if text.startswith("{", start) else (None, start)
    except (ValueError, RecursionError):
        return None, start


def _field(pairs: list[tuple[str, Any]], scale: Scale) -> list[float]:
    """Return the score of each ruling among an object's fields, or none if any is unreadable."""
    values = [str(value).strip(" .").lower() for key, value in pairs if key == scale.key]
    readable = all(re.fullmatch(scale.values, value) for value in values)
    return [scale.worth(value) for value in values] if readable else []


def _is_quoted(statement: _Statement, material: Iterable[str]) -> bool:
    """Whether the words of a ruling also occur in what the page or the agent wrote."""
    if statement.is_bare:
        return any(statement.words == _words(ln) for text in material for ln in text.splitlines())
    return any(f"{statement.words} " in f"{_words(text)} " for text in material)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normal(text)))


def _error(problem: str, reply: str) -> EpisodeStop:
    return EpisodeStop(Ending.GRADER, f"the judge's reply {problem}: {reply[-200:]!r}")


_PASSES = ("pass", "passed", "yes", "correct", "true")
_VERDICTS = Scale(
    "verdict",
    label=r"(?:(?:my|the) )?(?:final )?verdict(?: ?[:=-]| is:?)",
    values="|".join([*_PASSES, "fail", "failed", "no", "incorrect", "partially correct", "false"]),
    worth=lambda word: float(word in _PASSES),
)
# A line, or a part of a long one. A page's text is cut only between two of these.
_PIECE = re.compile(r"[^\n]{0,100}(?:\n|\Z)|[^\n]{1,100} |[^\n]{100}")
_SAMPLE = 40


async def consult(judge: Model | None, prompt: Prompt) -> str:
    """Return the judge's reply to a prompt. Any failure is a grader error, not the agent's."""
    if judge is None:
        message = f"this task's check needs a judge: add {setting('judge_model', 'provider/name')}"
        raise EpisodeStop(Ending.GRADER, message)
    try:
        return (await judge.complete(prompt)).text
    except EpisodeStop as stop:
        if stop.ending.is_error:
            raise
        raise EpisodeStop(Ending.GRADER, f"the judge gave no verdict: {stop}") from None


async def ask_judge(judge: Model | None, criterion: str, episode: Episode) -> tuple[bool, str]:
    """Return whether the judge finds that an episode meets a criterion, and the judge's reply."""
    nodes = episode.final.nodes if episode.final else ()
    room = truncation.characters_in(episode.limits.observation_tokens)
    text = text_around_view(episode.text, nodes, room)
    actions = [str(action) for step in episode.steps for action in step.actions]
    fields = [_described(node) for node in nodes if node.value or "checked" in node.properties]
    evidence = {
        "goal": episode.goal,
        "actions": actions,
        "answer": episode.answer,
        "final_url": episode.url,
        "final_page_fields": fields,
        "final_page_text": text,
    }
    if text != episode.text:
        evidence["final_page_cut"] = (
            "The page is too long, so its text was cut to the part around what was in view. "
            "Each cut is marked."
        )
    facts = json.dumps(evidence, indent=1, ensure_ascii=False)
    instructions = files(__package__).joinpath("judge.txt").read_text(encoding="utf-8")
    question = f"Criterion: {criterion}\n\nEvidence:\n{facts}"
    reply = await consult(judge, [Message("system", instructions), Message("user", question)])
    material = [*actions, episode.answer or "", episode.url, *fields, text]
    return verdict_in(reply, material), reply.strip()


def verdict_in(reply: str, material: Iterable[str] = ()) -> bool:
    """Whether a judge's reply is a pass. `material` is what the page and the agent wrote."""
    return bool(ruling_in(reply, _VERDICTS, material))


def text_around_view(text: str, nodes: Sequence[Element], room: int | None) -> str:
    """Return at most `room` characters of a page's text, from around the `nodes` in view.

    The agent's observation is cut in the same way. A mark stands in for each part left out.
    """
    if room is None or len(text) <= room:
        return text
    pieces = [piece for piece in _PIECE.findall(text) if piece]
    ends, seen = list(accumulate(map(len, pieces))), [False] * len(pieces)
    view = nodes[0].box if nodes else None
    for node in nodes[1:]:
        start = max((len(node.name) - _SAMPLE) // 2, 0)  # A long name's ends may be marks of a cut.
        sample = node.name[start : start + _SAMPLE]
        if sample and truncation.in_view(node.visible, node.box, view) and text.count(sample) == 1:
            seen[bisect_right(ends, text.index(sample))] = True
    ranks, kept = truncation.distances(seen), [False] * len(pieces)
    for index in sorted(range(len(pieces)), key=ranks.__getitem__):
        if (room := room - len(pieces[index])) < 0:
            break
        kept[index] = True
    runs = groupby(zip(kept, pieces, strict=True), key=lambda pair: pair[0])
    return "".join(
        "".join(piece for _, piece in run) if stays else "\n[... cut ...]\n" for stays, run in runs
    )


def _described(field: Element) -> str:
    state = field.value or f"checked={field.properties['checked']}"
    return f"{field.role} {field.name!r}: {state}"
