"""Start the working plugin, once, when a run turns out to use it. Until then it is not imported."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.plugin.collect.arguments import benchmark_ids, is_collected_file
from pytest_webagent.plugin.options import SETTINGS, settings_of, usage_errors
from pytest_webagent.plugin.xdist.processes import controller_of, is_worker, take_variables

if TYPE_CHECKING:
    from pytest_webagent.plugin.assembly import Assembly
    from pytest_webagent.plugin.xdist.files import FileReceiver

_ASSEMBLY: pytest.StashKey[Assembly] = pytest.StashKey()
_DEPENDENCY_MARKERS = ("webagent_after", "webagent_requires")


def activate(config: pytest.Config) -> Assembly:
    """The working plugin's parts in this process. The first call makes and registers them."""
    if _ASSEMBLY not in config.stash:
        from pytest_webagent.plugin.assembly import Assembly

        config.stash[_ASSEMBLY] = Assembly(config)
    return config.stash[_ASSEMBLY]


class ActivationHooks:
    """The hooks that are in place in every pytest run, to learn whether it uses the plugin."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._collected: list[pytest.Item] | None = None
        if not is_worker(config):
            controller_of(config).on_collected = self._on_worker_collected
            controller_of(config).serve_files = lambda *request: self._receiver.serve(*request)

    @cached_property
    def _receiver(self) -> FileReceiver:
        from pytest_webagent.plugin.xdist.files import FileReceiver

        return FileReceiver(self._config)

    @property
    def _is_active(self) -> bool:
        return _ASSEMBLY in self._config.stash

    # Before xdist starts its workers, so that bad input costs one message and no wait.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        config = self._config
        take_variables(config)
        with usage_errors():
            settings = settings_of(config)
            if settings.benchmark:
                from pytest_webagent.plugin.collect.sources import without_unasked_benchmarks

                settings = without_unasked_benchmarks(config, settings)
            config.stash[SETTINGS] = settings
            if settings.gated or settings.shard or settings.cassettes or settings.record:
                from pytest_webagent.plugin.collect.scope import COLLECTION_LOG, CollectionLog

                config.pluginmanager.register(CollectionLog(config), COLLECTION_LOG)
            takes_folder = settings.out and not is_worker(config)
            shapes_run = settings.shard or settings.resume or settings.ray
            # A gate must also fail a run in which no episode was played.
            if settings.gated or shapes_run or takes_folder:
                activate(config)
            if settings.benchmark or benchmark_ids(config):
                activate(config).add_benchmarks()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        config = self._config
        matrix = activate(config).matrix if self._is_active else None
        if matrix and matrix.selections and not matrix.settings.ray:
            from pytest_webagent.plugin.xdist.forking import fork_workers

            sdks = {getattr(model, "sdk", None) for model in matrix.models_for(None)}
            fork_workers(config, specs, filter(None, sdks))

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if not is_collected_file(file_path):
            return None
        return activate(self._config).sources.module_for(file_path, parent)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marked = metafunc.definition.get_closest_marker("webagent_benchmark")
        ours = {"_webagent_agent", "_webagent_model", "webagent_task"}
        if marked or ours & set(metafunc.fixturenames):
            activate(self._config).matrix.parametrize(metafunc)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        collected = list(items)
        yield
        self._collected = collected

    # Only now has every plugin had its say on the order, `--ff` included.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        collected, self._collected = self._collected, None
        if collected is not None and (self._is_active or _has_dependencies(session.items)):
            with usage_errors():
                activate(self._config).arrange(collected, session)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (hasattr(report, "webagent") or self._is_active) and not is_worker(self._config):
            activate(self._config).collector.receive(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        except KeyboardInterrupt as error:
            if type(error) is KeyboardInterrupt and self._is_active and not is_worker(self._config):
                controller_of(self._config).interrupt_workers()
            raise
        finally:
            if self._is_active:
                activate(self._config).collector.report_kept_tests(session)

    def _on_worker_collected(self, message: bytes) -> None:
        with usage_errors():
            activate(self._config).take_collection(message)


def _has_dependencies(items: Sequence[pytest.Item]) -> bool:
    """Whether a test, or its class or module, has a dependency marker."""
    parents = {item.parent for item in items}
    nodes = [*items, *(node for parent in parents if parent for node in parent.listchain())]
    return any(mark.name in _DEPENDENCY_MARKERS for node in nodes for mark in node.own_markers)
