"""What is remembered of an episode, with no secret in it, and the lesson asked of a model."""

import json
from collections.abc import Iterable, Iterator
from importlib.resources import files

from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.core.model import Message, Reply
from pytest_webagent.core.observation import Element
from pytest_webagent.core.text import printable, without_ports
from pytest_webagent.memory.store import Entry, result_of, timestamp
from pytest_webagent.redaction.prose import ProseMask, names_secret

_LONGEST_READ = 20_000
LONGEST_LESSON = 1000
_LONGEST_LINE = 200
_LONGEST_PAGE = 1500
_MOST_STEPS = 15


class Redaction:
    """Turns an episode's texts into short lines that are safe to remember."""

    def __init__(self, episode: Episode, secrets: Iterable[str] = ()) -> None:
        self._mask = ProseMask(_flat(episode.goal), secrets, _typed_secrets(episode))

    def line(self, text: str, longest: int) -> str:
        """Return a text as one printable line of at most `longest` characters, with no secret."""
        text = printable(without_ports(self._mask.hide(_flat(text))), keep="")
        return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _flat(text: str) -> str:
    return " ".join(text[:_LONGEST_READ].split())


def _typed_secrets(episode: Episode) -> Iterator[str]:
    """Yield what the agent typed, or may have typed, into fields that ask for a secret."""
    for step in episode.steps:
        fields = {each.id for each in step.observation.elements if _is_sensitive(each)}
        for action in step.actions if fields else ():
            if action.name == "fill" and action.arguments["bid"] in fields:
                yield action.arguments["value"]
            elif action.name.startswith("keyboard_") and "text" in action.arguments:
                yield action.arguments["text"]  # The focus may have been on any field.


def _is_sensitive(element: Element) -> bool:
    """Whether an element is a password field, or a field whose label asks for a secret."""
    label = f"{element.name} {element.properties.get('placeholder', '')}"
    named = element.role in ("textbox", "spinbutton") and names_secret(label)
    return bool(named) or element.properties.get("type") == "password"


def entry_of(site: str, episode: Episode, redaction: Redaction) -> Entry:
    """Return the memory entry for an episode. A failure gets its bare facts as a first lesson."""
    lesson = None
    if _failed(episode):
        last = "; ".join(
            redaction.line(_described(step), _LONGEST_LINE) for step in episode.steps[-3:]
        )
        facts = f"It ended when {episode.detail}. Its last steps: {last or 'none'}"
        lesson = redaction.line(facts, LONGEST_LESSON)
    return Entry(
        site=site,
        time=timestamp(),
        goal=redaction.line(episode.goal, _LONGEST_LINE),
        outcome=episode.outcome.value,
        ending=episode.ending.value,
        steps=len(episode.steps),
        answer=episode.answer and redaction.line(episode.answer, _LONGEST_LINE),
        lesson=lesson,
    )


def question_about(episode: Episode, redaction: Redaction) -> list[Message]:
    """Return the prompt that asks a model for the lesson of a failed episode."""
    # The verdict's reason is left out, as it may give away the expected answer.
    steps = episode.steps[-_MOST_STEPS:]
    record = {
        "goal": redaction.line(episode.goal, _LONGEST_PAGE),
        "last_steps": [redaction.line(_described(step), 2 * _LONGEST_LINE) for step in steps],
        "last_page": redaction.line(episode.text, _LONGEST_PAGE),
        "ending": redaction.line(episode.detail, _LONGEST_LINE),
        "result": result_of(episode.outcome, episode.ending),
    }
    instructions = files(__package__).joinpath("lesson.txt").read_text(encoding="utf-8")
    facts = json.dumps(record, indent=1, ensure_ascii=False)
    return [Message("system", instructions.strip()), Message("user", facts)]


def lesson_in(reply: Reply, redaction: Redaction) -> str:
    """Return the lesson in a model's reply as one masked line, or nothing if it refused."""
    text = reply.text.rpartition("</think>")[2].partition("<think>")[0]
    return "" if reply.stop_reason == "refusal" else redaction.line(text, LONGEST_LESSON)


def _failed(episode: Episode) -> bool:
    """Whether an episode failed in a way that is worth a lesson."""
    # The only lesson of a refused approval would be how to get around it.
    if episode.ending is Ending.NOT_APPROVED:
        return False
    if episode.outcome is Outcome.UNGRADED:
        return episode.ending not in (Ending.ANSWERED, Ending.DONE)
    return episode.outcome is Outcome.FAILED


def _described(step: Step) -> str:
    """Describe a step in words: its actions, the elements that they name, and any error."""
    names = {each.id: f" on {each.role} {each.name!r}" for each in step.observation.elements}
    actions = (f"{each}{names.get(each.arguments.get('bid', ''), '')}" for each in step.actions)
    return (", ".join(actions) or "no action") + (f" (failed: {step.error})" if step.error else "")
