"""Mask what an episode holds besides its observations: the agent's own words, and its evidence."""

import copy
from collections.abc import Mapping
from dataclasses import replace

from pytest_webagent.core.actions import Action
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.redaction.mask import Mask, distinct_secrets


def without_secrets(episode: Episode, secrets: Mapping[str, str]) -> Episode:
    """Return an episode fit to store. An agent's code or a grader may have read a real secret."""
    if not (mask := Mask(distinct_secrets(secrets), {})):
        return episode
    verdict = episode.verdict
    if verdict is not None:
        verdict = replace(verdict, attachments=_files(verdict.attachments, mask))
    return replace(
        episode,
        steps=tuple(_step(step, mask) for step in episode.steps),
        answer=episode.answer and mask.hide(episode.answer),
        verdict=verdict,
        attachments=_files(episode.attachments, mask),
    )


def step_without_secrets(step: Step, secrets: Mapping[str, str]) -> Step:
    """Return one step, masked as it will be in its episode's trace."""
    return _step(step, Mask(distinct_secrets(secrets), {}))


def _step(step: Step, mask: Mask) -> Step:
    return replace(
        step,
        actions=tuple(_action(action, mask) for action in step.actions),
        reply=mask.hide(step.reply),
        thought=mask.hide(step.thought),
        error=step.error and mask.hide(step.error),
    )


def _action(action: Action, mask: Mask) -> Action:
    """Return an action with the secrets in its text arguments masked."""
    texts = {name: value for name, value in action.arguments.items() if isinstance(value, str)}
    hidden = {name: mask.hide(text) for name, text in texts.items()}
    if hidden == texts:
        return action
    masked = copy.copy(action)  # It is a record by now, and is not checked again.
    object.__setattr__(masked, "arguments", {**action.arguments, **hidden})
    return masked


def _files(files: Mapping[str, bytes], mask: Mask) -> dict[str, bytes]:
    """Return attachments with the secrets in their bytes masked."""
    return {
        name: mask.hide(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        for name, data in files.items()
    }
