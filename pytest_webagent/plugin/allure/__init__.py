"""Allure: a test result for each episode, and the run's scores on the overview.

allure-pytest makes one result for each pytest test. The process that ran the test turns it into
those of its episodes, and at the end the controller adds the ones that never arrived.
"""

import json
import time
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import allure_commons
import pytest
from allure_commons.model2 import TestResult

from pytest_webagent.core.ending import Ending
from pytest_webagent.plugin.allure.overview import write_categories, write_environment
from pytest_webagent.plugin.allure.result import describe, fingerprint
from pytest_webagent.results.record import Record

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run

_BAD = ("failed", "broken")


class Allure:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._folder: Path = run.config.invocation_params.dir / run.config.option.allure_report_dir
        self._records: dict[str, Record] = {}
        """Those of the test that is running."""
        self._explanation = ""
        allure_commons.plugin_manager.register(self)
        run.config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(self))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        message = getattr(report, "webagent", {})
        if message.get("earlier") or self._run.config.pluginmanager.has_plugin("dsession"):
            return  # This process did not run the test.
        for line in message.get("records", ()):
            record = Record.from_json(line)
            self._records[record.id] = record
            self._explanation = "" if isinstance(report.longrepr, tuple) else report.longreprtext

    @allure_commons.hookimpl(tryfirst=True)
    def report_result(self, result: TestResult) -> None:
        """Called just before allure-pytest writes the test's result."""
        records, self._records = list(self._records.values()), {}
        if not records:
            return
        status, details = result.status, result.statusDetails
        results = [*(_sibling(result) for _ in records[1:]), result]
        for each, record in zip(results, records, strict=True):
            if each is not result:
                each.start = result.start
                result.start = each.stop = min(each.start + int(1000 * record.seconds), result.stop)
            describe(each, record, self._run.folder, self._explanation)
            if each is not result:
                allure_commons.plugin_manager.hook.report_result(result=each)
        if status in _BAD and not any(each.status in _BAD for each in results):
            result.status, result.statusDetails = status, details  # Such as a fixture's teardown.

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        records = list(self._run.controller.records.values())
        journal = self._run.controller.journal
        if records and journal.is_open:
            with journal.writing():
                self._complete(records)

    def _complete(self, records: list[Record]) -> None:
        written = self._fingerprints()
        for record in records:
            if record.blocked and "::" in record.case:
                continue  # allure-pytest has reported the user's own test as skipped.
            # Its worker died, or it ran before the run was resumed.
            if record.ending == Ending.WORKER_CRASH or fingerprint(record) not in written:
                stop = int(1000 * time.time())
                result = TestResult(uuid=str(uuid4()), start=stop - int(1000 * record.seconds))
                result.stop = stop
                describe(result, record, self._run.folder)
                allure_commons.plugin_manager.hook.report_result(result=result)
        write_environment(self._folder, self._run.folder.read_manifest(), records)
        write_categories(self._folder, records)

    def _fingerprints(self) -> set[str]:
        found: set[str] = set()
        for path in self._folder.glob("*-result.json"):
            with suppress(ValueError, KeyError, TypeError):
                labels = json.loads(path.read_bytes())["labels"]
                found.update(each["value"] for each in labels if each["name"] == "fingerprint")
        return found


def _sibling(result: TestResult) -> TestResult:
    """For an earlier episode of the same test. The test's own steps stay with its last one."""
    sibling = deepcopy(result)
    sibling.uuid, sibling.steps, sibling.attachments = str(uuid4()), [], []
    return sibling
