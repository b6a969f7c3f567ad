"""The one application: build an episode from the settings, step it, retry it and watch it."""

from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan

__all__ = ["Plan", "run_episode"]
