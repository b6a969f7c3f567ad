"""Allure: a test result for each episode, and the run's scores on the overview.

allure-pytest makes one result for each pytest test. The process that ran the test turns it into
those of its episodes, and at the end the controller adds the ones that never arrived.
"""

import json
import time
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from uuid import uuid4

import allure_commons
import pytest
from allure_commons.model2 import TestResult

from pytest_webagent.core.ending import Ending
from pytest_webagent.plugin.execute.reporter import records_in
from pytest_webagent.plugin.report.allure.overview import write_categories, write_environment
from pytest_webagent.plugin.report.allure.result import describe, fingerprint
from pytest_webagent.plugin.report.collector import ResultCollector
from pytest_webagent.plugin.xdist.processes import has_workers
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record

_BAD = ("failed", "broken")


class AllureHooks:
    """A plugin of pytest and of Allure that writes an Allure result for each episode."""

    def __init__(self, config: pytest.Config, run: RunFolder, collector: ResultCollector) -> None:
        self._config, self._run, self._collector = config, run, collector
        self._folder: Path = config.invocation_params.dir / config.option.allure_report_dir
        self._records: dict[str, Record] = {}
        """The records of the test that is running."""
        self._explanation = ""
        allure_commons.plugin_manager.register(self)
        config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(self))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        message = getattr(report, "webagent", {})
        if message.get("earlier") or has_workers(self._config):
            return  # This process did not run the test.
        for record in records_in(report):
            self._records[record.id] = record
            self._explanation = "" if isinstance(report.longrepr, tuple) else report.longreprtext

    @allure_commons.hookimpl(tryfirst=True)
    def report_result(self, result: TestResult) -> None:
        """Turn a test's result into its episodes' results, just before allure-pytest writes it."""
        records, self._records = list(self._records.values()), {}
        if not records:
            return
        status, details = result.status, result.statusDetails
        results = [*(_sibling(result) for _ in records[1:]), result]
        for each, record in zip(results, records, strict=True):
            if each is not result:
                each.start = result.start
                result.start = each.stop = min(each.start + int(1000 * record.seconds), result.stop)
            describe(each, record, self._run, self._explanation)
            if each is not result:
                allure_commons.plugin_manager.hook.report_result(result=each)
        if status in _BAD and not any(each.status in _BAD for each in results):
            result.status, result.statusDetails = status, details  # Such as a fixture's teardown.

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        records = list(self._collector.records.values())
        if records and self._collector.writer.is_open:
            with self._collector.writing():
                self._complete(records)

    def _complete(self, records: list[Record]) -> None:
        """Write the results that no process has written, and the overview's files."""
        written = self._fingerprints()
        for record in records:
            if record.blocked and "::" in record.case:
                continue  # allure-pytest has reported the user's own test as skipped.
            # Its worker died, or it ran before the run was resumed.
            if record.ending == Ending.WORKER_CRASH or fingerprint(record) not in written:
                stop = int(1000 * time.time())
                result = TestResult(uuid=str(uuid4()), start=stop - int(1000 * record.seconds))
                result.stop = stop
                describe(result, record, self._run)
                allure_commons.plugin_manager.hook.report_result(result=result)
        write_environment(self._folder, self._run.read_manifest(), records)
        write_categories(self._folder, records)

    def _fingerprints(self) -> set[str]:
        found: set[str] = set()
        for path in self._folder.glob("*-result.json"):
            with suppress(ValueError, KeyError, TypeError):
                labels = json.loads(path.read_bytes())["labels"]
                found.update(each["value"] for each in labels if each["name"] == "fingerprint")
        return found


def _sibling(result: TestResult) -> TestResult:
    """A copy of a test's result for one of its earlier episodes, without the test's own steps."""
    sibling = deepcopy(result)
    sibling.uuid, sibling.steps, sibling.attachments = str(uuid4()), [], []
    return sibling
