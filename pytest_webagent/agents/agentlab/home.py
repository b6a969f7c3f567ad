"""Where a bridged agent is found, and the workers that have loaded it."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.bridge.pool import Pool
from pytest_webagent.bridge.upstream import AGENTLAB, BROWSERGYM
from pytest_webagent.bridge.worker import Raised, Worker
from pytest_webagent.core.catalog import definition_of
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

LOAD_SECONDS = 300


@dataclass(frozen=True)
class Home:
    path: str
    """`module:attribute`."""
    roots: tuple[str, ...]
    python: str

    @classmethod
    def find(cls, path: str, roots: tuple[str, ...], python: str | None) -> "Home":
        module, _, attribute = path.rpartition(":")
        if not module or not attribute:
            raise InputError(
                "name a bridged agent as agentlab:module:ARGS, such as "
                "agentlab:agentlab.agents.generic_agent:AGENT_4o_MINI"
            )
        return cls(path, roots, _interpreter(python).python())

    @property
    def pool(self) -> Pool:
        """Raises an InputError if the agent cannot be loaded."""
        return _loaded(self)[0]

    @property
    def limits(self) -> dict[str, Any]:
        return _loaded(self)[1]

    def load(self, worker: Worker) -> None:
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

    def refusal(self, error: Raised) -> InputError:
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
    """An agent that needs only BrowserGym does not need AgentLab's gigabytes."""
    agentlab = replace(AGENTLAB, named=python)
    return BROWSERGYM if BROWSERGYM.exists and not agentlab.exists else agentlab


@cache
def _loaded(home: Home) -> tuple[Pool, dict[str, Any]]:
    script = Path(__file__).parent / "worker" / "script.py"
    pool = Pool(lambda: Worker(replace(AGENTLAB, named=home.python), script))
    try:
        home.load(worker := pool.take())
        limits = _own_limits(worker)
    except (EpisodeStop, InputError) as error:
        worker.stop()
        if isinstance(error, Raised):
            raise home.refusal(error) from None
        raise InputError(f"agentlab:{home.path}: {error}") from None
    pool.give_back(worker)
    return pool, limits


def _own_limits(worker: Worker) -> dict[str, Any]:
    """In BrowserGym the agent's action set is the rule, whether or not it heeds the benchmark's."""
    offer = {"subset": "miniwob_liu18", "actions": [], "several": False}
    own = worker.call(
        "begin",
        {"task": "miniwob.click-test", "benchmark": "miniwob", **offer},
        seconds=LOAD_SECONDS,
        services={"tape": lambda **_: {"stop": "no episode has begun"}},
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
