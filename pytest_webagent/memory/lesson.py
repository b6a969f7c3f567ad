"""What is remembered of an episode, and what a model is asked after a failure."""

import json
from importlib.resources import files

from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.core.model import Message, Reply
from pytest_webagent.memory.redaction import Redaction
from pytest_webagent.memory.store import Entry, result_of, timestamp

LONGEST_LESSON = 1000
_LONGEST_LINE = 200
_LONGEST_PAGE = 1500
_MOST_STEPS = 15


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
