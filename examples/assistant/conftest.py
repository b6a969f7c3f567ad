"""Serve the page on a free port. tasks.yaml is read before any fixture, so this is a hook."""

import os
from contextlib import ExitStack

import pytest
from library import serve


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.add_cleanup((stack := ExitStack()).close)
    os.environ["WEBAGENT_SITE"] = stack.enter_context(serve())
