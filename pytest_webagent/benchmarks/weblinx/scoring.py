"""BrowserGym's reward for a WebLINX step, from the metrics of the `weblinx` package."""

import logging
from collections.abc import Mapping
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from pytest_webagent.benchmarks.weblinx.demonstrations import CALLS, Turn
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import InputError

VERSION = "0.3.2"
_SCROLL_PIXELS = 100
_INTENTS = {name: intent for intent, (name, _) in CALLS.items() if intent != "submit"}


def missing_requirement() -> str | None:
    """Say what to install unless the pinned metrics are there. Others would score differently."""
    try:
        if metadata.version("weblinx") == VERSION and all(map(find_spec, ("sacrebleu", "pandas"))):
            return None
    except metadata.PackageNotFoundError:
        pass
    return "its metrics are needed. Run `pip install 'pytest-webagent[weblinx]'`."


def reward_of(action: Action, box: Mapping[str, float] | None, turn: Turn) -> float:
    """Score an action against the recorded turn. `box` is the box of the action's element.

    As upstream has it, overlap does not need the same kind of action: a hover earns what a click
    would.
    """
    if (intent := _INTENTS.get(action.name)) is None:
        return 0.0
    metrics = _metrics()
    args = {theirs: action.arguments[ours] for ours, theirs in CALLS[intent][1].items()}
    guess: dict[str, Any] = {"intent": intent, "args": args, "element": {"bbox": box}}
    match intent:
        case "click" | "hover":
            score = _overlap(guess, turn)
        case "textinput":
            score = _overlap(guess, turn) * metrics.ChrFMetric().score(guess, turn)
        case "say":
            score = metrics.ChrFMetric().score(guess, turn)
        case "load":
            score = metrics.URLFMetric().score(guess, turn)
        case _ if intent != turn["intent"]:
            score = 0
        case "scroll":
            across, down = (abs(args[axis] - turn["args"][axis]) / _SCROLL_PIXELS for axis in "xy")
            score = max(1 - across, 0) * max(1 - down, 0)
        case "tabswitch":
            score = args["target"] == turn["args"]["target"]
        case _:
            score = 1
    return float(min(max(score, 0), 1))


def _overlap(guess: Mapping[str, Any], turn: Turn) -> float:
    try:
        return float(_metrics().IOUMetric().score(guess, turn))
    except ZeroDivisionError:  # Neither box has an area.
        return 0.0


@cache
def _metrics() -> ModuleType:
    """Import the `weblinx` package's metrics, without letting it change the logging set-up."""
    if problem := missing_requirement():
        raise InputError(f"weblinx: {problem}")
    # Its import turns on debug logging for the whole process, unless there is a handler.
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)
    try:
        return import_module("weblinx.eval.metrics")
    finally:
        root.removeHandler(handler)
