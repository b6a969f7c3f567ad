import os
import uuid

import pytest

from tests.support.hub import hub  # noqa: F401
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, tmp_path_factory):
    """No test may reach a hosted model, or take its settings from whoever runs it."""
    for name in list(os.environ):
        ours = name.startswith("PYTEST_WEBAGENT_") and name != "PYTEST_WEBAGENT_BROWSER"
        if ours or name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    data = tmp_path_factory.getbasetemp() / "data" / uuid.uuid4().hex
    monkeypatch.setenv("XDG_DATA_HOME", str(data))
    # pytester gives each test a new home, in which Playwright's driver would be compiled again.
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "node"))


@pytest.fixture
def project(pytester):
    return Project(pytester)
