"""Find out which of our fixtures a project overrides, so that none is ignored in silence."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pytest

from pytest_webagent.plugin import fixtures

OVERRIDABLE = (
    "webagent_agent",
    "webagent_model",
    "webagent_browser",
    "webagent_page",
    "webagent_context_args",
)


def is_overridden(item: pytest.Item, name: str) -> bool:
    # pytest has no public way to ask which definition a name resolves to.
    definitions = item.session._fixturemanager.getfixturedefs(name, item) or ()
    return any(each.func.__module__ != fixtures.__name__ for each in definitions)


def in_conftests(config: pytest.Config) -> Iterator[tuple[Path, list[str]]]:
    """Each loaded conftest.py with the fixtures that it overrides. It needs no collection."""
    for plugin in config.pluginmanager.get_plugins():
        if (file := Path(getattr(plugin, "__file__", None) or "")).name == "conftest.py":
            yield file, [name for name in OVERRIDABLE if hasattr(plugin, name)]


def out_of_reach(config: pytest.Config, among: Collection[str] = OVERRIDABLE) -> Iterator[str]:
    """A line for each override in a conftest.py that a benchmark's tests cannot see."""
    for file, overridden in in_conftests(config):
        names = [name for name in overridden if name in among]
        if names and not config.rootpath.is_relative_to(file.parent):
            yield (
                f"{file} overrides {', '.join(names)}, but the tests of --webagent-benchmark "
                f"see only {config.rootpath / 'conftest.py'}. Move the override there."
            )
