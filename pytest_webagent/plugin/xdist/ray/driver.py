"""The process that talks to Ray, and the actor that runs one xdist worker on a node.

Ray's driver takes over signals and logging, stores its command line on the cluster, and exits when
the cluster goes, so it is kept out of pytest's process. execnet runs this file's source, and Ray
sends `WorkerProcess` by value. It therefore imports nothing of the plugin, which a node may lack.
"""

import logging
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

_EXIT_SECONDS = 20
_CHUNK = 1 << 20
# A Ray actor blocks SIGINT, and its child inherits that. A worker needs it to cancel an episode.
_START = (
    "import signal, sys; signal.pthread_sigmask(signal.SIG_SETMASK, []); "
    "exec(eval(sys.stdin.readline()))"
)


class WorkerProcess:
    """A Ray actor that holds a worker's CPUs and memory, and relays the pipes of its process."""

    def start(self, variables: dict[str, str], executables: list[str]) -> dict[str, Any]:
        """Start a Python that runs what it is sent, and describe this node."""
        for name in executables:  # Ray unpacks the project without its permissions.
            Path(name).chmod(0o755)
        self._process = subprocess.Popen(
            [sys.executable, "-uc", _START],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,  # Ray would keep it in its logs.
        )
        self._pipes: dict[Any, str] = {self._process.stderr: "err", self._process.stdout: "out"}
        found = {"host": socket.gethostname(), "folder": str(Path.cwd()), "version": ""}
        with suppress(metadata.PackageNotFoundError):
            found["version"] = metadata.version("pytest-webagent")
        return found

    def read(self) -> tuple[str, Any]:
        """Wait for the next piece of `out` or `err`, or for the process's `exit` code."""
        while "out" in self._pipes.values():
            pipe = select.select(list(self._pipes), [], [])[0][0]
            if piece := os.read(pipe.fileno(), _CHUNK):
                return self._pipes[pipe], piece
            del self._pipes[pipe]
        return "exit", self._process.wait()

    def write(self, data: bytes) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # It has exited, which `read` reports.
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def end(self) -> None:
        """Close the process's input, upon which it closes its browser and exits."""
        assert self._process.stdin is not None
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.stdin.close()
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()


def serve(control: Any) -> None:
    """Connect to the cluster, then start a worker for each channel that `control` brings."""
    if hasattr(os, "setsid"):
        os.setsid()  # After Ctrl-C, the workers' last reports still pass through here.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    # Under `uv run`, Ray would otherwise build an environment of its own on each node.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    address, archive, needs, given = control.receive()
    try:
        import ray

        ray.init(
            address,
            runtime_env={"working_dir": archive},
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    except Exception as error:
        control.send(_cause(error))
        return
    control.send([(each.get("CPU", 0), each.get("memory", 0)) for each in nodes])
    kind: Any = ray.remote(max_concurrency=2, enable_task_events=False, **needs)(WorkerProcess)
    feeders = []
    for channel in control:
        actor, placed = kind.remote(), threading.Event()
        feeders.append(threading.Thread(target=_feed, args=(channel, actor, placed), daemon=True))
        feeders[-1].start()
        threading.Thread(target=_relay, args=(channel, actor, placed, given), daemon=True).start()
    for each in feeders:
        each.join()
    ray.shutdown()


def _relay(channel: Any, actor: Any, placed: threading.Event, given: dict[str, Any]) -> None:
    """Wait for Ray to place an actor, then pass on its output. A lost one has no exit code."""
    import ray

    with suppress(OSError):  # The controller has closed the channel.
        try:
            # Ray stores the arguments that make an actor, but not those of its calls.
            message = ("placed", ray.get(actor.start.remote(**given)))
            placed.set()
            while message[0] != "exit":
                channel.send(message)
                message = ray.get(actor.read.remote())
        except Exception as error:
            message = ("exit", None) if placed.is_set() else ("refused", _cause(error))
        channel.send(message)


def _feed(channel: Any, actor: Any, placed: threading.Event) -> None:
    """Pass the controller's bytes to an actor, and free its place when the channel closes."""
    import ray

    with suppress(Exception):  # The actor is lost, which `_relay` reports.
        for data in channel:
            ray.get(actor.write.remote(data))
        if placed.is_set():
            ray.get(actor.end.remote(), timeout=_EXIT_SECONDS + 1)
    ray.kill(actor)


def _cause(error: Exception) -> str:
    return str(error).strip() or type(error).__name__


if __name__ == "__channelexec__":
    serve(globals()["channel"])
