"""The pytest plugin's entry point. Until a run uses it, it imports and writes nothing."""

from __future__ import annotations

import os
import warnings

import pytest

from pytest_webagent.plugin import fixtures
from pytest_webagent.plugin.activation import SETTINGS, activate, usage_errors
from pytest_webagent.plugin.doorbell import Doorbell
from pytest_webagent.plugin.option import add_options
from pytest_webagent.plugin.options import Settings

_MARKERS = (
    "webagent_benchmark(name, tasks=, seeds=, split=, ...): run this test once for each task and "
    "seed of a benchmark, given to it as `webagent_task`.",
    "webagent_after(*names): run this test after those tests or tasks, whatever their outcome.",
    "webagent_requires(*names): run this test after those tests or tasks, and skip it unless they "
    "passed.",
    "webagent_entrant(label): set by the plugin on each copy of a test that runs with several "
    "agents or models.",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # We bring pytest-asyncio along, and under `-W error` this would break a project with no ini.
    warnings.filterwarnings("ignore", 'The configuration option "asyncio_default_fixture_loop')
    if hasattr(config, "workerinput") and getattr(config.option, "clean_alluredir", False):
        config.option.clean_alluredir = False  # A crashed worker's replacement would clean again.
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(fixtures, "webagent-fixtures")
    config.pluginmanager.register(Doorbell(config), "webagent-doorbell")
    if config.pluginmanager.has_plugin("asyncio"):
        config.pluginmanager.register(fixtures.on_test_loops(), "webagent-async-fixtures")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Before xdist starts its workers, so that bad input costs one message and no wait."""
    config = session.config
    given = getattr(config, "workerinput", None)
    for name, value in (given or {}).get("webagent_variables", {}).items():
        os.environ.setdefault(name, value)
    with usage_errors():
        settings = config.stash[SETTINGS] = Settings.of(config)
        if settings.gated or settings.shard or settings.cassettes or settings.record:
            from pytest_webagent.plugin.scope import COLLECTION_LOG, CollectionLog

            config.pluginmanager.register(CollectionLog(config), COLLECTION_LOG)
        if settings.gated:
            activate(config)  # A gate must also fail a run in which no episode was played.
        if settings.shard or settings.resume:
            activate(config)
        if (settings.out or settings.resume) and given is None:
            activate(config).open_folder()
        if settings.benchmark:
            activate(config).check_benchmarks()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marked = metafunc.definition.get_closest_marker("webagent_benchmark")
    ours = {"_webagent_agent", "_webagent_model", "webagent_task"}
    if marked or ours & set(metafunc.fixturenames):
        from pytest_webagent.plugin.collection import parametrize

        parametrize(activate(metafunc.config), metafunc)
