"""Choose what records an episode's browser, from the settings."""

import warnings
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.core.ending import Outcome
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.instrument import Instrument
from pytest_webagent.core.task import Task
from pytest_webagent.plugin.entrants import Cassettes
from pytest_webagent.plugin.options import Settings
from pytest_webagent.plugin.recordings import cassette_of
from pytest_webagent.plugin.secrecy import keep_secret
from pytest_webagent.redaction import secrets_of
from pytest_webagent.results.record import Identity

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run

_SWEEPER = "webagent-sweeper"
_NOT_KEPT = (
    "webagent keeps no Playwright trace or video of a task with secrets: they would show the values"
)


def instruments_for(
    run: "Run", settings: Settings, task: Task, identity: Identity
) -> list[Instrument]:
    if secrets_of(task):
        keep_secret(run.config, secrets_of(task))
    chosen = [_har(run, settings, task, identity)] if settings.har else []
    if settings.tracing == settings.video == "off":
        return chosen
    if task.secrets:
        _warn(run.config, _NOT_KEPT)
        return chosen
    from pytest_webagent.browser.record.tracing import Tracing
    from pytest_webagent.browser.record.video import Video

    plugins, folder = run.config.pluginmanager, run.episode_folder(identity)
    if not plugins.has_plugin(_SWEEPER):
        plugins.register(_Sweeper(), _SWEEPER)
    sweeper = plugins.get_plugin(_SWEEPER)
    assert isinstance(sweeper, _Sweeper)
    for kind, keep, name in (
        (Tracing, settings.tracing, "trace.zip"),
        (Video, settings.video, "video.webm"),
    ):
        if keep != "off":
            chosen.append(
                kind(
                    folder / name,
                    partial(sweeper.wants, keep, folder / name, identity),
                    secrets_of(task),
                )
            )
    return chosen


def _har(run: "Run", settings: Settings, task: Task, identity: Identity) -> Instrument:
    from pytest_webagent.browser.record.har import HarPlayer, HarRecorder

    own_copy = cassette_of(identity, run.folder.cassettes).with_suffix(".har")
    if not (cassettes := Cassettes.of(settings, run.config.rootpath)):
        return HarRecorder(task, [own_copy])
    cassette = cassette_of(identity, cassettes.folder)
    path = cassette.with_suffix(".har")
    if not cassettes.records_har(cassette, has_model=identity.model is not None):
        return HarPlayer(task, path)
    return HarRecorder(task, [own_copy] if cassettes.staged else [path, own_copy])


class _Sweeper:
    """A test's asserts can fail an episode after it has ended, so `on-failure` waits for them."""

    def __init__(self) -> None:
        self._provisional: list[Path] = []

    def wants(self, keep: str, path: Path, identity: Identity, episode: Episode) -> bool:
        if keep == "on" or episode.outcome in (Outcome.FAILED, Outcome.ERROR):
            return True
        self._provisional.append(path)
        return not identity.test.startswith("webagent/")  # A generated test has no asserts.

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call":
            paths, self._provisional = self._provisional, []
            for path in paths if report.passed else ():
                path.unlink(missing_ok=True)
        return report


def _warn(config: pytest.Config, text: str) -> None:
    """For the summary alone: under `-W error`, an ordinary warning would fail the test."""
    message = warnings.WarningMessage(
        pytest.PytestWarning(text), pytest.PytestWarning, "webagent", 0
    )
    config.hook.pytest_warning_recorded.call_historic(
        kwargs={"warning_message": message, "when": "runtest", "nodeid": "", "location": None}
    )
