"""The controller's connection to a Ray cluster, and to the process of each worker on it."""

import re
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import execnet

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.plugin.xdist.ray import driver
from pytest_webagent.plugin.xdist.ray.project import Shipment
from pytest_webagent.settings import Settings

_KNOCK_SECONDS, _CONNECT_SECONDS, _CLOSE_SECONDS = 5, 30, 30
_SLOWEST_UPLOAD = 1 << 20
"""Bytes a second."""
_GIB = 1 << 30
_KEPT_ERRORS = 2000
_KILLED = (None, -9, -15)
_GONE: tuple[str, Any] = ("exit", None)


class WorkerPipes:
    """The pipes of a worker's process on a node, as the IO of an execnet gateway."""

    def __init__(self, channel: Any) -> None:
        self.execmodel, self._channel = channel.gateway.execmodel, channel
        self.node: dict[str, str] = {}
        """The node's `host`, the project's `folder` there, and its `version` of the plugin."""
        self.errors = ""
        """The end of what the process wrote to its standard error."""
        self.is_lost = False
        """Whether the process has gone with its node, or was ended from outside."""
        self.fate = ""
        """What to tell the user if it has."""
        self._unread = bytearray()

    def wait_until_placed(self) -> None:
        """Wait for Ray to start the process. If it does not, `errors` has the reason."""
        kind, value = self._channel.receive()
        if kind != "placed":
            self.errors, self.is_lost = value, True
            raise EOFError
        self.node, self.fate = value, f"it was lost on the node {value['host']}"

    def read(self, count: int) -> bytes:
        while len(self._unread) < count:
            kind, value = next(iter(self._channel), _GONE)
            if kind == "exit":
                self.is_lost = value in _KILLED
                raise EOFError
            if kind == "out":
                self._unread += value
            else:
                sys.stderr.write(text := value.decode(errors="replace"))
                self.errors = (self.errors + text)[-_KEPT_ERRORS:]
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def write(self, data: bytes) -> None:
        self._channel.send(data)

    def close(self) -> None:
        """End the process, and give its place back to Ray."""
        with suppress(OSError):
            self._channel.close()

    close_read = close_write = close


class ClusterConnection:
    """A connection to the cluster that the settings name, through a driver process."""

    def __init__(self, settings: Settings) -> None:
        assert settings.ray is not None
        self._settings, self._address = settings, settings.ray
        self._named = setting("ray", settings.ray)
        self._pipes: list[WorkerPipes] = []
        self._patience = 0
        if not (find_spec("ray") and find_spec("pathspec")):
            raise InputError(f"{setting('ray')} needs `pip install 'pytest-webagent[ray]'`")
        if self._address != "auto":
            self._knock()
        self._group = execnet.Group(execmodel="main_thread_only")

    @property
    def worker_size(self) -> str:
        return f"{self._settings.ray_cpus:g} CPU and {self._settings.ray_memory:g} GiB"

    def open(self, shipment: Shipment, on_lost: Callable[[], None]) -> None:
        """Connect, and upload the project. Another thread calls `on_lost` if the driver ends."""
        cpus, memory = self._settings.ray_cpus, int(self._settings.ray_memory * _GIB)
        with tempfile.TemporaryDirectory(prefix="webagent-") as folder:
            executables = shipment.write(archive := Path(folder, "project.zip"))
            given = {"variables": shipment.variables, "executables": executables}
            needs = {"num_cpus": cpus, "memory": memory or None}
            self._control = self._group.makegateway("popen").remote_exec(driver)
            self._control.send((self._address, str(archive), needs, given))
            seconds = _CONNECT_SECONDS + archive.stat().st_size // _SLOWEST_UPLOAD
            try:
                nodes = self._control.receive(seconds)
            except (EOFError, execnet.TimeoutError, execnet.RemoteError):
                nodes = (
                    f"Ray did not connect within {seconds} s. From a machine that is not one of "
                    "its nodes, use the address of its client server, as in ray://HOST:10001."
                )
        if isinstance(nodes, str):
            cause = "no cluster runs on this machine" if "any running Ray" in nodes else nodes
            raise InputError(f"{self._named}: {cause}")
        self._patience = _CLOSE_SECONDS
        fits = any(has_cpus >= cpus and has_memory >= memory for has_cpus, has_memory in nodes)
        if not fits and self._settings.ray_wait is None:
            most_cpus, most_memory = max(nodes, default=(0, 0))
            raise InputError(
                f"{self._named}: no node has a worker's {self.worker_size}. The largest has "
                f"{most_cpus:g} CPU and {most_memory / _GIB:.1f} GiB. Lower {setting('ray_cpus')} "
                f"or {setting('ray_memory')}, or give an autoscaler time with "
                f"{setting('ray_wait', 'SECONDS')}."
            )
        self._control.setcallback(lambda _: on_lost(), endmarker=None)

    def request_worker(self) -> WorkerPipes:
        """Ask Ray for one more worker. It raises OSError if the connection is lost."""
        self._control.send(channel := self._control.gateway.newchannel())
        self._pipes.append(pipes := WorkerPipes(channel))
        return pipes

    def close(self) -> None:
        """End every worker and the driver."""
        for pipes in self._pipes:
            pipes.close()
        self._group.terminate(self._patience)

    def _knock(self) -> None:
        """Refuse an address at which nothing listens, where Ray would try again for minutes."""
        found = re.fullmatch(r"(?:ray://)?((?:[\w.-]+|\[[\da-fA-F:]+\]):\d+)/?", self._address)
        if found is None:
            raise InputError(f"{setting('ray')} must be auto, HOST:PORT or ray://HOST:PORT")
        try:
            parts = urlsplit(f"//{found[1]}")
            socket.create_connection((parts.hostname, parts.port or 0), _KNOCK_SECONDS).close()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self._named}: the cluster cannot be reached ({cause})") from None
