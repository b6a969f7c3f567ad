"""Episodes that need BrowserGym's environment, which `webagent setup browsergym` makes."""

import pytest

from pytest_webagent.bridge.interpreter import BROWSERGYM
from pytest_webagent.core.spec import Spec
from pytest_webagent.runner.registry import find_benchmark

# Found at import: a test runs with none of our variables, and may have another home folder.
PYTHON = BROWSERGYM.python() if BROWSERGYM.exists else None
needs_browsergym = pytest.mark.skipif(PYTHON is None, reason="run `webagent setup browsergym`")


def bridged(text, *roots):
    return find_benchmark(Spec.parse(f"{text},python={PYTHON}"), {}, roots)
