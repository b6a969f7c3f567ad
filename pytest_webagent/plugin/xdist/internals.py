"""Every use of xdist's private parts. tests/plugin/xdist/test_internals.py checks each of them."""

import queue
import time
from collections.abc import Callable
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


def usage_error_of(node: Any) -> list[str]:
    """The messages of the usage error that has ended a worker, if one has."""
    return list(getattr(node, "workeroutput", {}).get("usage_error", ()))


def open_gateway(io: Any, folder: str) -> Any:
    """An execnet gateway to a Python that runs the first line sent to `io`, working in `folder`."""
    import execnet
    from execnet.gateway_bootstrap import bootstrap_exec

    def fail() -> None:
        raise EOFError

    io.wait = fail  # execnet calls it only if the process has gone, and would then carry on.
    bootstrap_exec(io, spec := execnet.XSpec("execmodel=main_thread_only//id=new"))
    gateway = execnet.Gateway(io, spec)
    gateway.remote_exec(f"import os; os.chdir({folder!r})").waitclose()
    gateway._rinfo()  # It is cached, so that xdist's loop will not wait for it.
    return gateway


class LateWorkers:
    """Makes xdist's session ask for each worker, new or replaced, and go on until that joins."""

    def __init__(self, config: pytest.Config, request: Callable[[], None]) -> None:
        self._config, self._session, self._request = config, session_of(config), request
        self._awaited: dict[object, tuple[Any, int]] = {}
        """The spec and index of each worker to come, by what stands for it among active nodes."""

    def take_over(self) -> None:
        """Replace the session's way to start workers. Call it in `pytest_xdist_setupnodes`."""
        session, shut_down = self._session, self._session.triggershutdown

        def setup_node(spec: Any, _: object, index: int = 0) -> object:
            self._awaited[placeholder := object()] = spec, index
            self._request()
            return placeholder

        def triggershutdown() -> None:
            session._active_nodes -= self._awaited.keys()
            self._awaited.clear()
            shut_down()

        session.nodemanager.setup_node, session.triggershutdown = setup_node, triggershutdown
        session.worker_webagent_call = lambda call, arguments: call(*arguments)

    def join(self, gateway: Any, arguments: list[str], on_event: Callable[[Any], None]) -> Any:
        """Start pytest on a gateway. Returns xdist's node, or None if no worker is awaited."""
        from xdist import workermanage

        if (placeholder := next(iter(self._awaited), None)) is None:
            return None
        spec, index = self._awaited[placeholder]
        spec.popen = None  # It has neither this machine's temporary folder nor its `sys.path`.
        gateway.spec, gateway.id = spec, spec.id
        self._config.hook.pytest_xdist_newgateway(gateway=gateway)
        manager = self._session.nodemanager
        node = workermanage.WorkerController(manager, gateway, self._config, on_event, index)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(workermanage, "make_reltoroot", lambda *_: arguments)
            node.setup()
        del self._awaited[placeholder]
        self._session._active_nodes ^= {placeholder, node}
        return node

    def deliver(self, event: tuple[str, dict[str, Any]]) -> None:
        """From any thread, give xdist's loop a worker's event."""
        self._session.queue.put(event)

    def post(self, call: Callable[..., object], *arguments: object) -> None:
        """From any thread, have xdist's loop make a call."""
        self.deliver(("webagent_call", {"call": call, "arguments": arguments}))

    def stop(self, reason: str) -> None:
        """Have xdist's loop end when its workers have."""
        self._session.shouldstop = self._session.shouldstop or reason
