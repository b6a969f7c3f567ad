"""Find out which of our fixtures a project overrides, so that none is ignored in silence."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pytest

from pytest_webagent.plugin.pytest_internals import definitions_of, fixtures_used_by

AGENT_FIXTURES = ("webagent_agent", "webagent_model")
BROWSER_FIXTURES = ("webagent_browser", "webagent_page")
OVERRIDABLE = (*AGENT_FIXTURES, *BROWSER_FIXTURES, "webagent_context_args")
_OURS = "pytest_webagent.plugin.fixtures"


def is_overridden(item: pytest.Item, *names: str) -> bool:
    """Whether the project overrides any of these fixtures for a test."""
    return any(each.__module__ != _OURS for name in names for each in definitions_of(item, name))


def fixture_functions(item: pytest.Item) -> list[object]:
    """The functions of a test's fixtures, but for ours that a project may override."""
    found = fixtures_used_by(item)
    return [each for name in sorted(found) if name not in OVERRIDABLE for each in found[name]]


def in_conftests(config: pytest.Config) -> Iterator[tuple[Path, list[str]]]:
    """Each loaded conftest.py with the fixtures that it overrides, known before collection."""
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
