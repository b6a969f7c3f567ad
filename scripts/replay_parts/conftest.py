"""Write down how each trial's test ended, and what its pages reported."""

import json
import os
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    item.passed = getattr(item, "passed", True) and report.passed
    if report.when == "teardown":
        line = {"test": item.nodeid, "passed": item.passed, "events": getattr(item, "events", [])}
        with Path(os.environ["REPLAY_PLAN"]).with_suffix(".jsonl").open("a") as file:
            print(json.dumps(line), file=file)
    return report
