"""Where a bridged agent is found, and the workers that have loaded it."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_webagent.bridge.interpreter import AGENTLAB, BROWSERGYM, Interpreter
from pytest_webagent.bridge.worker import ScriptError, Worker, WorkerPool
from pytest_webagent.core.actions import definition_of
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

LOAD_SECONDS = 300


@dataclass(frozen=True)
class AgentSource:
    """Where a bridged agent's code is, and the Python that runs it."""

    path: str
    """The agent's import path, as `module:attribute`."""
    roots: tuple[str, ...]
    python: str

    @classmethod
    def find(cls, path: str, roots: tuple[str, ...], python: str | None) -> "AgentSource":
        """The source of the agent at `module:ARGS`, with the interpreter that is to run it."""
        module, _, attribute = path.rpartition(":")
        if not module or not attribute:
            raise InputError(
                "name a bridged agent as agentlab:module:ARGS, such as "
                "agentlab:agentlab.agents.generic_agent:AGENT_4o_MINI"
            )
        return cls(path, roots, _interpreter(python).python())

    @property
    def pool(self) -> WorkerPool:
        """The workers that have loaded the agent. Raises InputError if it cannot be loaded."""
        return _loaded(self)[0]

    @property
    def limits(self) -> dict[str, Any]:
        return _loaded(self)[1]

    def load(self, worker: Worker) -> None:
        """Import the agent in a worker, which also gets the host's vcrpy."""
        module, _, attribute = self.path.rpartition(":")
        module = module.removesuffix(".py").replace("/", ".").lstrip(".")
        arguments = {"module": module, "attribute": attribute, "roots": self.roots}
        libraries = {name: _folder_with(name) for name in ("vcr", "wrapt", "yaml")}
        worker.call(
            "load",
            arguments | {"libraries": libraries},
            seconds=LOAD_SECONDS,
            blame=Ending.AGENT_CRASH,
        )

    def refusal(self, error: ScriptError) -> InputError:
        """The InputError to show for an error that the agent raised while it was loaded."""
        if error.kind == "Unsupported":
            return InputError(f"agentlab:{self.path} cannot be run: {error.text}")
        message = f"agentlab:{self.path}: {error.kind}: {error.text}"
        if error.kind == "ModuleNotFoundError":
            message += (
                f". It runs in {self.python}. `webagent setup agentlab` makes an environment "
                "with AgentLab, and python=PATH names your own."
            )
        return InputError(message)


def _folder_with(package: str) -> str:
    """The folder in which a package is installed."""
    spec = find_spec(package)
    assert spec is not None
    return str(Path(spec.origin or "").parents[1])


def _interpreter(python: str | None) -> Interpreter:
    """The environment for a bridged agent: BrowserGym's smaller one if only that is set up."""
    agentlab = replace(AGENTLAB, named=python)
    return BROWSERGYM if BROWSERGYM.exists and not agentlab.exists else agentlab


@cache
def _loaded(source: AgentSource) -> tuple[WorkerPool, dict[str, Any]]:
    """Load an agent once in this process, and return its pool of workers and its limits."""
    script = Path(__file__).parent / "worker" / "script.py"
    pool = WorkerPool(lambda: Worker(replace(AGENTLAB, named=source.python), script))
    try:
        source.load(worker := pool.take())
        limits = _own_limits(worker)
    except (EpisodeStop, InputError) as error:
        worker.stop()
        if isinstance(error, ScriptError):
            raise source.refusal(error) from None
        raise InputError(f"agentlab:{source.path}: {error}") from None
    pool.give_back(worker)
    return pool, limits


def _own_limits(worker: Worker) -> dict[str, Any]:
    """The limits that an agent's own action set implies. In BrowserGym, that set is the rule."""
    offer = {"subset": "miniwob_liu18", "actions": [], "several": False}
    own = worker.call(
        "begin",
        {"task": "miniwob.click-test", "benchmark": "miniwob", **offer},
        seconds=LOAD_SECONDS,
        services={"cassette": lambda **_: {"stop": "no episode has begun"}},
    )
    if own is None:
        return {}
    names, several = own
    if strange := [name for name in names if definition_of(name) is None]:
        raise InputError(
            f"its custom actions are code to execute: {', '.join(strange)}. "
            "Define each with @pytest_webagent.action too."
        )
    if set(names) == {"noop", "click", "fill"}:
        return {"multi_action": True} if several else {}
    return {"actions": ",".join(names), "multi_action": several}
