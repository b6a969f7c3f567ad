"""Give each process that an agent starts the variables that lead it to its episode's gateway."""

import asyncio
import inspect
import os
import subprocess
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from pytest_webagent.cassettes.routing import HasGateway, current
from pytest_webagent.core.checkpoint import may_block_loop

_POPEN = inspect.signature(subprocess.Popen.__init__)


def _popen(start: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if not isinstance(recorder := current(), HasGateway):
        return start(*args, **kwargs)
    call = _POPEN.bind(*args, **kwargs)
    given = call.arguments.get("env")
    call.arguments["env"] = _environment(recorder, os.environ if given is None else given)
    return start(*call.args, **call.kwargs)


def _system(system: Callable[..., int], command: Any) -> int:
    if not isinstance(current(), HasGateway):
        return system(command)
    code = subprocess.call(command, shell=True)
    return code if os.name == "nt" else code << 8 if code >= 0 else -code  # A wait status.


def _inheriting(start: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Start a process that takes no variables but ours, which are changed meanwhile."""
    if not isinstance(recorder := current(), HasGateway):
        return start(*args, **kwargs)
    before = dict(os.environ)
    during = _environment(recorder, before)
    changed = [name for name in {*before, *during} if before.get(name) != during.get(name)]
    _set(changed, during)
    try:
        return start(*args, **kwargs)
    finally:
        _set(changed, before)


def _set(names: list[str], values: Mapping[str, str]) -> None:
    for name in names:
        if name in values:
            os.environ[name] = values[name]
        else:
            os.environ.pop(name, None)


def _environment(recorder: HasGateway, base: Mapping[Any, Any]) -> Mapping[str, str]:
    token = may_block_loop.set(_may_block_loop())
    try:
        return recorder.environment({os.fsdecode(k): os.fsdecode(v) for k, v in base.items()})
    finally:
        may_block_loop.reset(token)


def _may_block_loop() -> bool:
    """Whether a process is started on an event loop, and not by asyncio, which never blocks it."""
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
        return "asyncio.base_subprocess" not in callers
    return False


WRAPPERS: list[tuple[Any, str, Callable[..., Any]]] = [
    (subprocess.Popen, "__init__", _popen),
    (os, "system", _system),
    (BaseProcess, "start", _inheriting),
]
"""Each way to start a process, as its owner and name, with the function that wraps it."""
