"""The worker's side of OSWorld. This script runs in OSWorld's own Python and calls desktop-env."""

import os
import shutil
import tempfile
from importlib import import_module
from typing import Any

_desktop: Any = None
_cache = tempfile.mkdtemp(prefix="webagent-osworld-")


def lacks(root: str, names: list[str]) -> list[str]:
    """Return the evaluator functions among `names` that desktop-env does not have."""
    _load(root)
    parts = (name.partition(".") for name in names)
    return [
        f"{kind}.{name}"
        for kind, _, name in parts
        if not hasattr(import_module(f"desktop_env.evaluators.{kind}"), name)
    ]


def start(root: str, options: dict[str, Any]) -> None:
    global _desktop
    _desktop = _load(root).DesktopEnv(
        **options,
        action_space="pyautogui",
        cache_dir=_cache,
        client_password=os.environ.get("PYTEST_WEBAGENT_OSWORLD_PASSWORD", ""),
        headless=True,
        require_a11y_tree=False,  # Or each action would fetch a tree that nobody reads.
    )


def reset(config: dict[str, Any]) -> None:
    # Evaluators copy the agent's files here, where the next attempt must not find them.
    shutil.rmtree(_cache, ignore_errors=True)
    try:
        _desktop.reset(task_config=config)
    finally:  # After a set-up that failed halfway, it would skip the next return to the snapshot.
        _desktop.is_environment_used = True


def capture(tree: bool) -> list[Any]:
    """Return the screenshot and accessibility tree. Either is None if the machine is silent."""
    controller = _desktop.controller
    return [controller.get_screenshot(), controller.get_accessibility_tree() if tree else ""]


def step(command: str, pause: float) -> None:
    _desktop.step(command, pause=pause)


def evaluate() -> float:
    return float(_desktop.evaluate())


def close() -> None:
    shutil.rmtree(_cache, ignore_errors=True)
    if _desktop is not None:
        _desktop.close()


def _load(root: str) -> Any:
    os.chdir(root)  # It reads a settings file as it is imported.
    return import_module("desktop_env.desktop_env")
