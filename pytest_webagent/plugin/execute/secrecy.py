"""Keep tasks' secrets out of pytest's own reports, which show arguments, locals and output."""

import warnings
from collections.abc import Generator, Mapping

import pytest

from pytest_webagent.redaction.mask import Mask

_NAME = "webagent-secrecy"


def keep_secret(config: pytest.Config, secrets: Mapping[str, str]) -> None:
    """Mask these secrets in every later pytest report of this process."""
    plugin = config.pluginmanager.get_plugin(_NAME)
    if not isinstance(plugin, _Secrecy):
        config.pluginmanager.register(plugin := _Secrecy(), _NAME)
    if (key := frozenset(secrets.items())) not in plugin.masks:
        plugin.masks[key] = Mask(secrets, {})


class _Secrecy:
    """A pytest plugin that masks the secrets of every task that this process has run."""

    def __init__(self) -> None:
        self.masks: dict[object, Mask] = {}

    # The innermost wrapper, so that every other one sees only what is left.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo is not None:
            error = call.excinfo.value
            error.args = tuple(self._hide(a) if isinstance(a, str) else a for a in error.args)
            if isinstance(error, pytest.fail.Exception | pytest.skip.Exception) and error.msg:
                error.msg = self._hide(error.msg)
        report = yield
        report.sections = [(title, self._hide(text)) for title, text in report.sections]
        report.user_properties = [
            (name, self._hide(value) if isinstance(value, str) else value)
            for name, value in report.user_properties
        ]
        if isinstance(report.longrepr, tuple):  # The place and reason of a skip.
            path, line, reason = report.longrepr
            report.longrepr = path, line, self._hide(reason)
        elif report.longrepr and (hidden := self._hide(report.longreprtext)) != report.longreprtext:
            report.longrepr = hidden
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        text = str(warning_message.message)
        if (hidden := self._hide(text)) != text:
            warning_message.message = hidden

    def _hide(self, text: str) -> str:
        for mask in self.masks.values():
            text = mask.hide(text)
        return text
