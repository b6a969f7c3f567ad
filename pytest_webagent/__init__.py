"""Web-agent tasks as pytest tests. Only what this module and `toolkit` export is public."""

from importlib import import_module
from typing import TYPE_CHECKING

from pytest_webagent import core

if TYPE_CHECKING:
    from pytest_webagent.assistant.functions import arun_chain as arun_chain
    from pytest_webagent.assistant.functions import arun_goal as arun_goal
    from pytest_webagent.assistant.functions import run_chain as run_chain
    from pytest_webagent.assistant.functions import run_goal as run_goal
    from pytest_webagent.assistant.result import Result as Result
    from pytest_webagent.benchmarks.grading.evidence import Evidence as Evidence
    from pytest_webagent.browser.observe.snapshot import PageSnapshot as PageSnapshot
    from pytest_webagent.browser.pages.pool import Stateless as Stateless
    from pytest_webagent.core.actions import Action as Action
    from pytest_webagent.core.actions import action as action
    from pytest_webagent.core.agent import Agent as Agent
    from pytest_webagent.core.agent import Decision as Decision
    from pytest_webagent.core.agent import Embedded as Embedded
    from pytest_webagent.core.benchmark import Benchmark as Benchmark
    from pytest_webagent.core.benchmark import Dependency as Dependency
    from pytest_webagent.core.ending import Ending as Ending
    from pytest_webagent.core.environment import Attached as Attached
    from pytest_webagent.core.environment import Conversing as Conversing
    from pytest_webagent.core.environment import Environment as Environment
    from pytest_webagent.core.environment import Standalone as Standalone
    from pytest_webagent.core.episode import Episode as Episode
    from pytest_webagent.core.episode import Limits as Limits
    from pytest_webagent.core.episode import Step as Step
    from pytest_webagent.core.episode import Verdict as Verdict
    from pytest_webagent.core.errors import ActionError as ActionError
    from pytest_webagent.core.errors import EpisodeStop as EpisodeStop
    from pytest_webagent.core.errors import InputError as InputError
    from pytest_webagent.core.hooks import Guard as Guard
    from pytest_webagent.core.hooks import Guarded as Guarded
    from pytest_webagent.core.model import Image as Image
    from pytest_webagent.core.model import Message as Message
    from pytest_webagent.core.model import Model as Model
    from pytest_webagent.core.model import Reply as Reply
    from pytest_webagent.core.model import Tool as Tool
    from pytest_webagent.core.model import ToolCall as ToolCall
    from pytest_webagent.core.model import Usage as Usage
    from pytest_webagent.core.observation import Box as Box
    from pytest_webagent.core.observation import Element as Element
    from pytest_webagent.core.observation import Observation as Observation
    from pytest_webagent.core.task import Task as Task
    from pytest_webagent.plugin.execute.webagent import Webagent as Webagent
    from pytest_webagent.results.analysis import load_run as load_run

# pytest imports this package at every start, so each name is loaded on first use.
_MODULES = {
    "Action": "core.actions",
    "action": "core.actions",
    "ActionError": "core.errors",
    "Agent": "core.agent",
    "arun_chain": "assistant.functions",
    "arun_goal": "assistant.functions",
    "Attached": "core.environment",
    "Benchmark": "core.benchmark",
    "Box": "core.observation",
    "Conversing": "core.environment",
    "Decision": "core.agent",
    "Dependency": "core.benchmark",
    "Element": "core.observation",
    "Embedded": "core.agent",
    "Ending": "core.ending",
    "Environment": "core.environment",
    "Episode": "core.episode",
    "EpisodeStop": "core.errors",
    "Evidence": "benchmarks.grading.evidence",
    "Guard": "core.hooks",
    "Guarded": "core.hooks",
    "Image": "core.model",
    "InputError": "core.errors",
    "Limits": "core.episode",
    "load_run": "results.analysis",
    "Message": "core.model",
    "Model": "core.model",
    "Observation": "core.observation",
    "PageSnapshot": "browser.observe.snapshot",
    "Reply": "core.model",
    "Result": "assistant.result",
    "run_chain": "assistant.functions",
    "run_goal": "assistant.functions",
    "Standalone": "core.environment",
    "Stateless": "browser.pages.pool",
    "Step": "core.episode",
    "Task": "core.task",
    "Tool": "core.model",
    "ToolCall": "core.model",
    "Usage": "core.model",
    "Verdict": "core.episode",
    "Webagent": "plugin.execute.webagent",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def _load_redaction() -> core.Redactor:
    from pytest_webagent import redaction

    return redaction


core.redactor = _load_redaction
