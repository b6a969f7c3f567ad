"""Code that cannot be installed beside ours runs in a worker, in an interpreter of its own."""

from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.bridge.worker import Raised, Worker

__all__ = ["Interpreter", "Raised", "Worker"]
