"""The pytest plugin's entry point. Until a run uses it, it imports and writes nothing."""

import warnings

import pytest

# First, as it stops pytest from rewriting the modules that follow.
import pytest_webagent.plugin.pytest_internals  # noqa: F401
from pytest_webagent.plugin import fixtures
from pytest_webagent.plugin.activation import ActivationHooks
from pytest_webagent.plugin.collect.arguments import arguments_for_another_root
from pytest_webagent.plugin.options import add_options
from pytest_webagent.plugin.xdist.processes import is_worker

_MARKERS = (
    "webagent_benchmark(name, tasks=, seeds=, split=, ...): run this test once for each task and "
    "seed of a benchmark, given to it as `webagent_task`.",
    "webagent_after(*names): run this test after those tests or tasks, whatever their outcome.",
    "webagent_requires(*names): run this test after those tests or tasks, and skip it unless they "
    "passed.",
    "webagent_pair(label): set by the plugin on each copy of a test that runs with several "
    "agents or models.",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    words = None if is_worker(config) else arguments_for_another_root(config)
    return pytest.main(words, list(config.invocation_params.plugins or ())) if words else None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # We bring pytest-asyncio along, and under `-W error` this would break a project with no ini.
    warnings.filterwarnings("ignore", 'The configuration option "asyncio_default_fixture_loop')
    if is_worker(config) and getattr(config.option, "clean_alluredir", False):
        config.option.clean_alluredir = False  # A crashed worker's replacement would clean again.
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(fixtures, "webagent-fixtures")
    config.pluginmanager.register(ActivationHooks(config), "webagent-activation")
    if config.pluginmanager.has_plugin("asyncio"):
        config.pluginmanager.register(fixtures.on_test_loops(), "webagent-async-fixtures")
