"""Every use of xdist's private parts. tests/plugin/xdist/test_internals.py checks each of them."""

import queue
import time
from contextlib import suppress
from typing import Any

import pytest


def session_of(config: pytest.Config) -> Any:
    """xdist's `DSession` in the controller of a distributed run, and otherwise None."""
    return config.pluginmanager.get_plugin("dsession")


def worker_count(config: pytest.Config) -> int:
    return len(session_of(config).nodemanager.specs)


def replace_scheduler(config: pytest.Config, scheduler: Any) -> None:
    """Swap xdist's scheduler. Its hook for that runs before collection, too early to choose."""
    session = session_of(config)
    for node in session.sched.nodes:
        scheduler.add_node(node)
    session.sched = scheduler


def forgive_crash(config: pytest.Config) -> None:
    """Keep the latest worker crash from counting towards xdist's limit on restarts."""
    session_of(config)._failed_nodes_count -= 1


def drain_reports(config: pytest.Config, nodes: set[Any], seconds: float) -> None:
    """Deliver the reports that xdist would drop after Ctrl-C, until the `nodes` have ended."""
    session, deadline = session_of(config), time.monotonic() + seconds
    with suppress(queue.Empty):
        while nodes:
            event, details = session.queue.get(timeout=max(deadline - time.monotonic(), 0))
            if event == "testreport":
                session.worker_testreport(**details)
            elif event in ("workerfinished", "errordown"):
                nodes.discard(details["node"])
