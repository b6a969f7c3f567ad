"""Start a run's local workers by forking one Python, which `fork_server.py` is the other end of.

Imports are most of a worker's start and memory. This module has the use of execnet's private way
to start a local process.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pytest
from execnet import gateway_base, gateway_io

_SERVER = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from pytest_webagent.plugin.xdist.fork_server import serve; serve()"
)
_FOR_EPISODES = (
    *("xdist.plugin", "xdist.remote", "pytest_asyncio.plugin", "allure_pytest.plugin"),
    *("pytest_webagent.plugin.execute.webagent", "pytest_webagent.browser.pages.supervision"),
)
_FOR_MODELS = (
    *("pytest_webagent.models.connection", "pytest_webagent.models.retries"),
    *("pytest_webagent.cassettes.yaml_text", "vcr.stubs.httpx_stubs", "genai_prices.data"),
    *("httpcore2", "anyio._backends._asyncio"),
)


def fork_workers(config: pytest.Config, specs: Sequence[Any], sdks: Iterable[str]) -> None:
    """Have xdist fork the plain local workers among `specs`. `sdks` are those of the run's models.

    A worker that replaces a crashed one is started in the usual way. So is any worker outside
    Linux, where system libraries do not all survive a fork.
    """
    waiting = [spec.id for spec in specs if spec.popen and not (spec.python or spec.via)]
    if sys.platform != "linux" or not waiting:
        return
    own = [name for name in sys.modules if name.startswith("pytest_webagent.")]
    modules = [*own, *_FOR_EPISODES, *(name for sdk in sdks for name in (sdk, *_FOR_MODELS))]
    orders, its_input = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with its_input:
        server = _start_server(["-c", _SERVER, " ".join(modules), *sys.path], its_input.fileno())
    usual, patch = gateway_io.create_io, pytest.MonkeyPatch()

    def create_io(spec: Any, execmodel: Any) -> Any:
        if spec.id not in waiting:
            return usual(spec, execmodel)
        waiting.remove(spec.id)
        try:
            return _ForkedWorker(orders, execmodel)
        finally:
            if not waiting:
                orders.close()

    def finish() -> None:
        patch.undo()
        orders.close()
        server.kill()  # xdist has ended the workers, or none was ever asked for.
        server.wait()

    patch.setattr(gateway_io, "create_io", create_io)
    config.add_cleanup(finish)


def _start_server(arguments: Sequence[str], orders: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-u", *arguments]
    return subprocess.Popen(command, stdin=orders, stdout=subprocess.DEVNULL)


class _ForkedWorker(gateway_base.Popen2IO):
    """execnet's connection to a worker that the fork server has started."""

    def __init__(self, orders: socket.socket, execmodel: Any) -> None:
        (its_input, to_it), (from_it, its_output), (self._life, theirs) = (
            os.pipe() for _ in range(3)
        )
        socket.send_fds(orders, [b"."], [its_input, its_output, theirs])
        for each in (its_input, its_output, theirs):
            os.close(each)
        if not (answer := os.read(self._life, 20)):
            raise pytest.UsageError("webagent: the process that starts the workers has died")
        self._pid = int(answer)
        super().__init__(os.fdopen(to_it, "wb"), os.fdopen(from_it, "rb"), execmodel)

    def wait(self) -> None:
        os.read(self._life, 1)

    def kill(self) -> None:
        ended = select.poll()
        ended.register(self._life)
        with suppress(ProcessLookupError):
            if not ended.poll(0):  # After its end, the id could be another process's.
                os.kill(self._pid, signal.SIGKILL)
