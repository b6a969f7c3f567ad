"""Ask a model whether an episode meets a criterion."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import accumulate, groupby

from pytest_webagent.core import budget
from pytest_webagent.core.checks.rulings import Scale, ruling_in
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, setting
from pytest_webagent.core.model import Message, Model, Prompt
from pytest_webagent.core.observation import Element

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
    room = budget.characters_in(episode.limits.observation_tokens)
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
        if sample and budget.in_view(node.visible, node.box, view) and text.count(sample) == 1:
            seen[bisect_right(ends, text.index(sample))] = True
    ranks, kept = budget.distances(seen), [False] * len(pieces)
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
