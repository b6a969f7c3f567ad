"""An episode's use of the memory. A replay makes none: its cassette holds what it was told."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import replace

from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import NOWHERE, is_address
from pytest_webagent.redaction import secrets_of
from pytest_webagent.runner.plan import Plan

_HEADER = "memory"
_LESSON_SECONDS = 120
_log = logging.getLogger(__name__)


async def recall(plan: Plan, url: str) -> str:
    """The memory's notes for an agent that starts at `url`, as text to follow its goal."""
    cassette, notes = plan.call_log and plan.call_log.cassette, ""
    if cassette and (cassette.replaying or cassette.recorded_header):
        notes = str(cassette.recorded_header.get(_HEADER, ""))
    elif plan.memory and plan.give_notes and (site := _first_site(plan, [url])):
        from pytest_webagent.memory.notes import notes_on

        notes = await asyncio.to_thread(notes_on, site, plan.memory)
    if cassette and notes:
        cassette.header[_HEADER] = notes
    return notes


async def remember(plan: Plan, episode: Episode) -> Episode:
    """Store an episode in the memory, and return it with the call for a lesson, if one was made."""
    if plan.memory is None or (plan.call_log and plan.call_log.cassette.replaying):
        return episode
    visited = [*(step.observation.url for step in episode.steps), episode.url]
    if site := _first_site(plan, [plan.task.url, *visited]):
        try:
            await _store(plan, site, episode)
        except InputError as error:
            _log.warning("this run is not remembered: %s", error)
    return replace(episode, calls=tuple(plan.call_log.calls)) if plan.call_log else episode


async def _store(plan: Plan, site: str, episode: Episode) -> None:
    """Add the episode's entry to the memory and, after a failure, ask the model for a lesson."""
    from pytest_webagent.memory.lesson import Redaction, entry_of, lesson_in, question_about

    memory = plan.memory
    assert memory is not None
    redaction = Redaction(episode, secrets_of(plan.task).values())
    entry = entry_of(site, episode, redaction)
    number = await asyncio.to_thread(memory.add, entry)
    if not entry.lesson or (model := plan.lesson_model) is None:
        return
    question = question_about(episode, redaction)
    try:
        async with asyncio.timeout(_LESSON_SECONDS):
            if plan.call_log:
                reply = await plan.call_log.ask_aside(model, question, len(episode.steps))
            else:
                reply = await model.complete(question)
    except Exception as error:
        _log.warning("the model gave no lesson: %s", redaction.line(repr(error), 300))
        return
    if lesson := lesson_in(reply, redaction):
        await asyncio.to_thread(memory.set_lesson, number, lesson)


def _first_site(plan: Plan, urls: Iterable[str]) -> str | None:
    """The memory's site for the first of `urls` that has one. A blank tab has none."""
    from pytest_webagent.memory import site_of

    if not plan.task.uses_memory:
        return None
    try:
        return next((site_of(url) for url in urls if is_address(url) and url != NOWHERE), None)
    except InputError:
        return None
