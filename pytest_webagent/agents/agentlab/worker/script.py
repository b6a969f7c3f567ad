"""Make an AgentLab or BrowserGym agent, and ask it for each step as their own loop would."""

import copy
import inspect
import io
import sys
from functools import reduce
from importlib import import_module
from typing import Any

import numpy
import PIL.Image
from browsergym.core.action import functions
from browsergym.core.action.highlevel import ACTION_SUBSETS, HighLevelActionSet

from pytest_webagent.agents.agentlab.worker import page
from pytest_webagent.agents.agentlab.worker.calls import relayed, use_host_libraries

_source: Any = None
_agent: Any = None
_page: page.Json = {}


class Unsupported(Exception):
    """The named agent is of a kind that the bridge cannot run."""


def load(module: str, attribute: str, roots: list[str], libraries: dict[str, str]) -> None:
    """Import the agent's arguments or class, once in a worker's life."""
    global _source
    if _source is not None:
        return
    use_host_libraries(libraries)
    sys.path[:0] = [root for root in roots if root not in sys.path]
    source: Any = reduce(getattr, attribute.split("."), import_module(module))
    if inspect.isclass(source) and hasattr(source, "make_agent"):
        source = source()
    if not callable(source) and not hasattr(source, "make_agent"):
        raise Unsupported("it is neither agent arguments, with `make_agent`, nor an agent's class")
    if getattr(source, "use_raw_page_output", False):
        raise Unsupported("it sets use_raw_page_output, and a bridged agent gets no live page")
    if hasattr(source, "make_agent") and hasattr(source, "prepare"):
        source.prepare()
    _source = source


def close() -> None:
    if hasattr(_source, "make_agent") and hasattr(_source, "close"):
        _source.close()


def begin(task: str, benchmark: str, subset: str, actions: list[str], several: bool) -> Any:
    """Make an episode's agent. Return its actions' names and whether it takes several, or None."""
    global _agent
    _agent = None
    with relayed():
        if hasattr(_source, "make_agent"):
            arguments = copy.deepcopy(_source)  # `set_benchmark` changes them.
            if hasattr(arguments, "set_benchmark"):
                arguments.set_benchmark(_benchmark(benchmark, subset, actions, several), False)
            _agent = arguments.make_agent()
        else:
            _agent = _source()
        if not hasattr(_agent, "get_action"):
            raise Unsupported(f"it makes a {type(_agent).__name__}, which has no `get_action`")
        if hasattr(_agent, "set_task_name"):
            _agent.set_task_name(task)
    if (own := getattr(_agent, "action_set", None)) is None:
        return None
    if not isinstance(own, HighLevelActionSet):
        kind = type(own).__name__
        raise Unsupported(f"the actions of its {kind} are code to execute, and ours are parsed")
    return list(own.action_set), bool(own.multiaction)


def read_page(scale: float) -> dict[str, Any]:
    """Read the host's page for the next step, and return where each element is."""
    global _page
    _page = page.extracted(scale)
    return page.locations(_page["dom_object"])


def take_page(nodes: list[page.Json], html: str) -> None:
    """Use the host's own observation of the page for the next step."""
    global _page
    _page = page.translated(nodes, html)


def act(seen: dict[str, Any], screenshot: bytes | None) -> dict[str, Any]:
    """Ask the agent for its next action and thought. The result is empty if a call was stopped."""
    blank = PIL.Image.new("RGB", (1, 1), "white")
    picture = PIL.Image.open(io.BytesIO(screenshot)).convert("RGB") if screenshot else blank
    raw = {key: tuple(v) if isinstance(v, list) else v for key, v in seen.items()} | _page
    raw["screenshot"] = numpy.array(picture)
    for key in ("active_page_index", "elapsed_time"):
        raw[key] = numpy.asarray([seen[key]])
    with relayed():
        observation = _agent.obs_preprocessor(raw) if hasattr(_agent, "obs_preprocessor") else raw
        action, info = _agent.get_action(copy.copy(observation))
        if not isinstance(action, str | None):
            raise TypeError(f"get_action gave a {type(action).__name__}, and an action is a text")
        return {"action": action, "thought": str((info or {}).get("think") or "")}
    return {}


def _benchmark(name: str, subset: str, actions: list[str], several: bool) -> Any:
    """A BrowserGym benchmark with no tasks, which tells the agent its action set."""
    import pandas
    from browsergym.experiments.benchmark.base import Benchmark, HighLevelActionSetArgs

    if subset not in ACTION_SUBSETS:
        subset = "webagent"
        ACTION_SUBSETS[subset] = [getattr(functions, a) for a in actions if hasattr(functions, a)]

    return Benchmark(
        name=name,
        high_level_action_set_args=HighLevelActionSetArgs(
            subsets=(subset,), multiaction=several, retry_with_force=True, demo_mode="off"
        ),
        is_multi_tab="tab_focus" in actions,
        supports_parallel_seeds=True,
        env_args_list=[],
        backends=[],
        task_metadata=pandas.DataFrame({"task_name": []}),
    )
