"""An episode's folder: trace.json, and a screenshot for each observation."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pytest_webagent.core.episode import Episode, ModelCall, PageChange, Step
from pytest_webagent.core.observation import Observation

TRACE_FORMAT = 1
TRACE_FILE = "trace.json"


def write_trace(folder: Path, episode_id: str, episode: Episode) -> None:
    """Write an episode's trace.json, screenshots and attachments into its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    graded = {} if episode.verdict is None else episode.verdict.attachments
    for name, content in {**episode.attachments, **graded}.items():
        (folder / Path(name).name).write_bytes(content)
    count, final = len(episode.steps), episode.final
    agent_calls = [call for call in episode.calls if not call.judge]
    trace = {
        "format": TRACE_FORMAT,
        "id": episode_id,
        "goal": episode.goal,
        "steps": [
            _step(step, folder, number, [call for call in agent_calls if call.step == number])
            for number, step in enumerate(episode.steps)
        ],
        "final": final and _observation(final, folder, count),
        "text": episode.text,
        # Those of a step that never came to an action, and the judge's.
        "calls": [asdict(call) for call in episode.calls if call.judge or call.step >= count],
        "drift": episode.drift,
        "blocked": episode.blocked,
        "replay": episode.replay,
        "changes": [_change(change, episode) for change in episode.changes],
        "script": episode.script,
    }
    (folder / TRACE_FILE).write_text(json.dumps(trace, indent=1), encoding="ascii")


def _step(step: Step, folder: Path, number: int, calls: list[ModelCall]) -> dict[str, Any]:
    return {
        "observation": _observation(step.observation, folder, number),
        "thought": step.thought,
        "reply": step.reply,
        "actions": [str(action) for action in step.actions],
        "targets": targets_of(step),
        "fingerprints": step.fingerprints,
        "error": step.error,
        "calls": [asdict(call) for call in calls],
        "agent_seconds": round(step.agent_seconds, 3),
        "browser_seconds": round(step.browser_seconds, 3),
    }


def _change(change: PageChange, episode: Episode) -> dict[str, Any]:
    """A page that differs from its recording, with the boxes of the elements nearest a target."""
    page = [*(step.observation for step in episode.steps), episode.final][change.step :]
    elements = page[0].elements if page and page[0] else ()
    boxes = [each.box for each in elements if each.id in change.nearest and each.box]
    return asdict(change) | {"nearest_boxes": [[round(n, 1) for n in box] for box in boxes]}


def _observation(observation: Observation, folder: Path, number: int) -> dict[str, Any]:
    """An observation as trace.json holds it. Its screenshot is written beside that file."""
    image = None
    if observation.screenshot is not None:
        image = f"{number:03}.jpg"
        (folder / image).write_bytes(observation.screenshot)
    return {
        "url": observation.url,
        "title": observation.title,
        "tabs": [tab._asdict() for tab in observation.tabs],
        "tree": observation.tree,
        "html": observation.html,
        "screenshot": image,
    }


def targets_of(step: Step) -> list[list[float]]:
    """What the actions aimed at: x, y, width and height on the screenshot. A point has no size."""
    boxes = {element.id: element.box for element in step.observation.elements}
    targets = []
    for arguments in (action.arguments for action in step.actions):
        for prefix in ("", "from_", "to_"):
            if box := boxes.get(arguments.get(f"{prefix}bid", "")):
                targets.append([round(number, 1) for number in box])
            elif f"{prefix}x" in arguments:
                targets.append([arguments[f"{prefix}x"], arguments[f"{prefix}y"], 0, 0])
    return targets
