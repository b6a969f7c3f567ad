"""Find an agent or benchmark by its name, `module:attr` or entry point, and only then import it."""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pytest_webagent.agents.command import COMMAND, CommandAgent
from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.core.benchmark import Benchmark
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.spec import Spec, settings_of

TASK_FILES = (".yaml", ".yml", ".json", ".jsonl")
_BRIDGED = ("agentlab", "browsergym")
"""The names that are followed by a colon and something to look up in another interpreter."""


@dataclass(frozen=True, eq=False)
class Registry:
    """The agents or the benchmarks that can be named: built in, installed or by import path."""

    kind: str
    built_in: Mapping[str, str]

    def names(self) -> dict[str, str]:
        return {**_entry_points(f"pytest_webagent.{self.kind}s"), **self.built_in}

    def installed(self, name: str) -> Any:
        """The built-in or installed object of this name, or None.

        It imports no path from a file.
        """
        return self.load(name) if name in self.names() else None

    def load(self, name: str, roots: Sequence[Path] = ()) -> Any:
        """The object that a name or `module:attr` stands for.

        Modules in `roots` can be imported.
        """
        if name.lower() in self.built_in:
            return _import(self.built_in[name.lower()], ())
        family, _, member = name.partition(":")
        if family.lower() in _BRIDGED and family.lower() in self.built_in:
            return self.load(family).named(member, roots)
        if ":" not in name and name not in self.names():
            advice = f"Name your own {self.kind} as module:attribute."
            raise InputError(f"{unknown(self.kind, name, self.names())}. {advice}")
        return _import(name if ":" in name else self.names()[name], roots)


AGENTS = Registry(
    "agent",
    {
        "agentlab": "pytest_webagent.agents.agentlab.agent:AgentLabAgent",
        "basic": "pytest_webagent.agents.basic:BasicAgent",
        "generic": "pytest_webagent.agents.generic:GenericAgent",
        "human": "pytest_webagent.agents.human:HumanAgent",
        "react": "pytest_webagent.agents.react:ReactAgent",
        "vision": "pytest_webagent.agents.vision:VisionAgent",
        "reference": "pytest_webagent.agents.reference.agent:ReferenceAgent",
    },
)
BENCHMARKS = Registry(
    "benchmark",
    {
        "assistantbench": "pytest_webagent.benchmarks.assistantbench:AssistantBench",
        "browsergym": "pytest_webagent.benchmarks.browsergym:BrowserGym",
        "flightwob": "pytest_webagent.benchmarks.flightwob:FlightWoB",
        "gaia": "pytest_webagent.benchmarks.gaia:Gaia",
        "mind2web-live": "pytest_webagent.benchmarks.mind2web_live:Mind2WebLive",
        "miniwob": "pytest_webagent.benchmarks.miniwob:MiniWoB",
        "osworld": "pytest_webagent.benchmarks.osworld:OSWorld",
        "timewarp": "pytest_webagent.benchmarks.timewarp:TimeWarp",
        "visualwebarena": "pytest_webagent.benchmarks.webarena:VisualWebArena",
        "webarena": "pytest_webagent.benchmarks.webarena:WebArena",
        "webarena-infinity": "pytest_webagent.benchmarks.webarena_infinity:WebArenaInfinity",
        "webarena-verified": "pytest_webagent.benchmarks.webarena_verified:WebArenaVerified",
        "weblinx": "pytest_webagent.benchmarks.weblinx:WebLINX",
        "workarena-l1": "pytest_webagent.benchmarks.workarena:WorkArenaL1",
        "workarena-l2": "pytest_webagent.benchmarks.workarena:WorkArenaL2",
        "workarena-l3": "pytest_webagent.benchmarks.workarena:WorkArenaL3",
    },
)


def find_agent(agent: object, roots: Sequence[Path] = ()) -> AgentKind:
    """The kind of agent that `NAME,key=value,...`, a class or an instance stands for."""
    if isinstance(agent, AgentKind):
        return agent
    if isinstance(agent, str) and (line := COMMAND.match(agent)):  # It may hold commas.
        return AgentKind.of(CommandAgent.named(line[1], roots), Spec(f"command:{line[1]}"))
    if isinstance(agent, str):
        spec = Spec.parse(agent)
        name = spec.name.lower() if spec.name.lower() in AGENTS.built_in else spec.name
        return AgentKind.of(AGENTS.load(name, roots), Spec(name, spec.settings))
    named = agent if inspect.isclass(agent) or inspect.isroutine(agent) else type(agent)
    return AgentKind.of(agent, Spec(named.__name__))


def find_benchmark(
    spec: Spec, defaults: Mapping[str, object], roots: Sequence[Path] = ()
) -> Benchmark:
    """Make the benchmark that `spec` names, with `defaults` for settings that it leaves out."""
    if spec.name.lower().endswith(TASK_FILES):
        source = BENCHMARKS.load("pytest_webagent.benchmarks.taskfile.suite:TaskSuite")
        spec = Spec(spec.name, {**spec.settings, "path": str(locate(spec.name, roots))})
    else:
        source = BENCHMARKS.load(spec.name, roots)
    if not hasattr(source, "tasks") or not callable(source):
        raise InputError(f"{spec.name} is not a benchmark: it is no class with a method `tasks`")
    known = settings_of(source)
    given = {key: str(value) for key, value in defaults.items() if key in known and value}
    arguments = Spec(spec.name, given | dict(spec.settings)).arguments_for(source)
    benchmark: Benchmark = source(**arguments)
    return benchmark


def locate(name: str, roots: Sequence[Path]) -> Path:
    """The path of a task file in the first of `roots` that has it."""
    paths = [root / user_path(name) for root in roots] or [Path(name)]
    return Path(os.path.normpath(next((path for path in paths if path.exists()), paths[0])))


@cache
def _entry_points(group: str) -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group=group)}


def _import(path: str, roots: Sequence[Path]) -> Any:
    """Import `module:attr`. Whatever goes wrong is an InputError."""
    module_name, _, attribute = path.rpartition(":")
    module_name = module_name.removesuffix(".py").replace("/", ".").lstrip(".")
    for root in roots:
        if str(root) not in sys.path:
            sys.path.insert(0, str(root))
    try:
        module = import_module(module_name)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: importing it raised {type(error).__name__}: {error}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = [name for name in vars(module) if not name.startswith("_")]
        raise InputError(f"{path}: {unknown('attribute', attribute, names)}") from None
