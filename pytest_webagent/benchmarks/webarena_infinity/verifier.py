"""Run one of upstream's verifiers on an application's state, and turn its result into a verdict."""

import builtins
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop

_URL = "http://application.invalid"


def verdict_on(file: Path, seed: bytes, state: bytes, scoring: str) -> Verdict:
    """Grade `state` with the verifier in `file`, and note whether the untouched `seed` passes.

    A verifier that raises is a grader error, except under upstream's rule, where it is a fail.
    """
    try:
        passed, reason = _verify(file, state)
    except Exception as error:
        passed, reason = False, f"the verifier {file.name} raised {type(error).__name__}: {error}"
        if scoring != "upstream":
            raise EpisodeStop(Ending.GRADER, reason) from error
    passes_at_start = False
    with suppress(Exception):  # A verifier may rely on something that only a solution makes.
        passes_at_start = _verify(file, seed)[0]
    return Verdict(passed, reason, upstream_passed=passed, passes_at_start=passes_at_start)


def _verify(file: Path, state: bytes) -> tuple[bool, str]:
    """Run a verifier in a namespace of its own, which leaves no bytecode in the clone."""
    namespace: dict[str, Any] = {
        "__name__": "verifier",
        "__builtins__": vars(builtins) | {"__import__": _importer(state)},
    }
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), namespace)
    passed, reason = namespace["verify"](_URL)
    return bool(passed), str(reason)


def _importer(state: bytes) -> Callable[..., object]:
    """An `__import__` whose `requests` answers the one call that every verifier makes.

    The state thus needs no address at which an agent could read it too.
    """

    def get(url: str, **_: object) -> SimpleNamespace:
        if url != f"{_URL}/api/state":
            raise ValueError(f"a verifier can read only /api/state, not {url}")
        return SimpleNamespace(status_code=200, json=lambda: json.loads(state))

    def load(name: str, *args: Any, **kwargs: Any) -> object:
        return SimpleNamespace(get=get) if name == "requests" else __import__(name, *args, **kwargs)

    return load
