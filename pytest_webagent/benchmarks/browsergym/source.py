"""Where BrowserGym's task classes are found, and the workers that run them."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_webagent.bridge.interpreter import BROWSERGYM
from pytest_webagent.bridge.worker import ScriptError, Worker, WorkerPool
from pytest_webagent.core.errors import EpisodeStop, InputError

IMPORT_SECONDS = 300
HOSTED_POOL = "huggingface"
"""The value of SNOW_INSTANCE_POOL that asks for WorkArena's own pool of instances."""
_GRACE_SECONDS = 120
# With no instance set, WorkArena would fetch its pool unasked. Here it finds a missing file.
_NO_POOL = "(set SNOW_INSTANCE_URL, SNOW_INSTANCE_UNAME and SNOW_INSTANCE_PWD)"


@dataclass(frozen=True)
class TaskSource:
    """The Python environment and modules that BrowserGym's task classes come from."""

    python: str | None = None
    module: str | None = None
    """A module to import, which registers the user's own tasks."""
    roots: tuple[str, ...] = ()

    @property
    def pool(self) -> WorkerPool:
        named = replace(BROWSERGYM, named=self.python)
        instances = os.environ.get("SNOW_INSTANCE_POOL") or _NO_POOL
        return _pool(named.python(), "" if instances == HOSTED_POOL else instances)

    @property
    def imports(self) -> dict[str, object]:
        return {"module": self.module, "roots": self.roots}

    def ask(self, about: str, function: str, **arguments: object) -> Any:
        """Call a function of the worker before the run. Any failure becomes an InputError."""
        worker = self.pool.take()
        try:
            return worker.call(function, arguments, seconds=IMPORT_SECONDS)
        except ScriptError as error:
            raise InputError(f"{about}: {error.kind}: {error.text}{self._advice(error)}") from None
        except EpisodeStop as stop:
            raise InputError(f"{about}: {stop}") from None
        finally:
            self.pool.give_back(worker)

    def _advice(self, error: ScriptError) -> str:
        if error.kind != "ModuleNotFoundError":
            return ""
        python = replace(BROWSERGYM, named=self.python).python()
        return f". Install it for {python}, or name another with python=PATH."


@cache
def _pool(python: str, instances: str) -> WorkerPool:
    """Return this process's pool of BrowserGym workers for one Python and one instance file."""
    return WorkerPool(
        lambda: Worker(
            replace(BROWSERGYM, named=python),
            Path(__file__).with_name("script.py"),
            variables={"SNOW_INSTANCE_POOL": instances},
            grace_seconds=_GRACE_SECONDS,
        )
    )
