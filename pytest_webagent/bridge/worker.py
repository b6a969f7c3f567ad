"""Worker processes that run a script in another Python, and a pool that keeps them for reuse."""

import asyncio
import contextlib
import contextvars
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from pytest_webagent.bridge import serve
from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

_LOG_TAIL_BYTES = 1500
Services = Mapping[str, Callable[..., object]]


class ScriptError(EpisodeStop):
    """A function of a worker's script raised an exception. The worker is still usable."""

    def __init__(self, ending: Ending, culprit: str, kind: str, text: str, trace: str) -> None:
        super().__init__(ending, f"{culprit} raised {kind}: {text}\n{trace}".rstrip())
        self.kind, self.text = kind, text


class Worker:
    """A process that runs a script in another Python, whose functions are called one at a time.

    It starts at its first call, and again after `stop`. A death or a hang fails one call and stops
    the worker. A death between calls fails the next call, unless `alive` has reported it. Arguments
    and results are JSON values and bytes. `serve.py` is the worker's side.
    """

    def __init__(
        self,
        interpreter: Interpreter,
        script: Path,
        *,
        variables: Mapping[str, str] | None = None,
        grace_seconds: float = 10,
    ) -> None:
        self._interpreter, self._script = interpreter, script
        self._variables, self._grace = dict(variables or {}), grace_seconds
        self._process: _Process | None = None
        self._calling = threading.Lock()

    @property
    def alive(self) -> bool:
        """Whether the process is running. If not, the next call starts one with fresh globals."""
        if (process := self._process) and process.ended:
            process.stop()
        return process is not None and not process.stopped

    def call(
        self,
        function: str,
        arguments: Mapping[str, object] | None = None,
        *,
        seconds: float,
        blame: Ending = Ending.SITE,
        services: Services | None = None,
    ) -> Any:
        """Call a function of the script, and return its result.

        An exception in the script raises `ScriptError` with the ending `blame`. A death or a hang
        ends the episode as `worker_crash`. `services` answer the script's `ask_host`, in this
        thread and outside the time limit.
        """
        name, request = self._interpreter.name, {"call": function, "arguments": arguments or {}}
        with self._calling:
            process = self._running()
            line = serve.encode(request | {"variables": process.changed_variables()})
            try:
                reply = process.exchange(line, seconds, services or {})
            except (EOFError, TimeoutError) as error:
                died = isinstance(error, EOFError)
                fate = "died before it finished" if died else f"took more than {seconds:g} s for"
                words = process.log_tail()
                process.stop()
                message = f"the {name} worker {fate} {function}"
                if died:
                    message += f", with exit code {process.code}"
                raise EpisodeStop(Ending.WORKER_CRASH, message + words) from None
            except BaseException:
                process.stop()
                raise
        if "raised" in reply:
            raise ScriptError(blame, f"{name}'s {function}", **reply["raised"])
        return reply["result"]

    async def acall(
        self, function: str, arguments: Mapping[str, object] | None = None, **options: Any
    ) -> Any:
        """Run `call` off the event loop. Cancelling it stops the worker."""
        try:
            return await asyncio.to_thread(self.call, function, arguments, **options)
        except asyncio.CancelledError:
            await asyncio.to_thread(self.stop)
            raise

    def stop(self) -> None:
        """Run the script's `close`, then end the worker and its children. Thread-safe."""
        if process := self._process:
            process.stop()

    def _running(self) -> "_Process":
        if self._process is None or self._process.stopped:
            python = self._interpreter.python()
            command = [python, "-u", serve.__file__, str(self._script), str(self._grace)]
            try:
                # In an empty context, as a worker outlives the episode whose agent starts it.
                start = contextvars.Context().run
                self._process = start(_Process, command, self._variables, self._grace)
            except OSError as error:
                raise InputError(f"{python} does not start: {error.strerror}") from None
        return self._process


class _Process:
    """One running worker process, with the threads that serve its pipes."""

    def __init__(self, command: list[str], variables: Mapping[str, str], grace: float) -> None:
        self._own = variables
        self._variables = self._wanted_variables()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._child = child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self._variables,
            start_new_session=True,  # Ctrl-C must leave it alive, to clean up.
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._ended = threading.Event()
        for job, arguments in (
            (_read, (child.stdout, self._lines)),
            (_write, (child.stdin, self._outbox)),
            (_reap, (child, self._lines, self._ended)),
        ):
            threading.Thread(target=job, args=arguments, name="bridge", daemon=True).start()
        self._shut_down = weakref.finalize(
            self, _shut_down, child, self._outbox, self._ended, grace, self._log
        )

    @property
    def stopped(self) -> bool:
        return not self._shut_down.alive

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @property
    def code(self) -> int | None:
        return self._child.returncode

    def changed_variables(self) -> dict[str, str | None]:
        """Return the environment variables that changed since the last call, as by a fixture."""
        before, self._variables = self._variables, self._wanted_variables()
        return {
            name: self._variables.get(name) for name, _ in before.items() ^ self._variables.items()
        }

    def _wanted_variables(self) -> dict[str, str]:
        return {k: v for k, v in os.environ.items() if k != "PYTHONHOME"} | dict(self._own)

    def exchange(self, request: bytes, seconds: float, services: Services) -> dict[str, Any]:
        """Send a request and return its reply, answering the script's service calls meanwhile."""
        self._outbox.put(request)
        while True:
            started = time.monotonic()
            try:
                line = self._lines.get(timeout=max(seconds, 0))
            except queue.Empty:
                raise TimeoutError from None
            seconds -= time.monotonic() - started
            if not line.endswith(b"\n"):
                raise EOFError
            if "ask" not in (message := serve.decode(line)):
                return message
            answer = services[message["ask"]](**message["arguments"])
            self._outbox.put(serve.encode({"answer": answer}))

    def log_tail(self) -> str:
        """Return the end of the worker's output, worded as an addition to an error message."""
        with contextlib.suppress(ValueError):  # Another thread has stopped it.
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            if text := self._log.read().decode(errors="replace").strip():
                return f". Its last output:\n{text}"
        return ""

    def stop(self) -> None:
        self._shut_down()
        self._ended.wait()


def _read(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with pipe:
        for line in pipe:
            lines.put(line)


def _write(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    """Write queued lines to a worker. This has its own thread, as a hung worker stops reading."""
    with contextlib.suppress(OSError), pipe:
        while line := lines.get():
            pipe.write(line)
            pipe.flush()


def _reap(
    child: subprocess.Popen[bytes], lines: "queue.SimpleQueue[bytes]", ended: threading.Event
) -> None:
    """Wait for a worker to exit, kill its children, and wake whoever waits for a reply."""
    child.wait()
    _kill(child)  # Its children, at once: later, the group's id could be another's.
    ended.set()
    lines.put(b"")


def _shut_down(
    child: subprocess.Popen[bytes],
    outbox: "queue.SimpleQueue[bytes]",
    ended: threading.Event,
    grace: float,
    log: IO[bytes],
) -> None:
    """Ask a worker to end by closing its input, and kill it after the grace time."""
    outbox.put(b"")
    try:
        ended.wait(grace)
    finally:
        if not ended.is_set():
            _kill(child)
        log.close()


def _kill(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)


class WorkerPool:
    """The idle workers of one kind. Each serves one episode at a time."""

    def __init__(self, make: Callable[[], Worker]) -> None:
        self._make = make
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def take(self) -> Worker:
        """Return an idle worker that is still alive, or else a new one."""
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            return self._make()
        return worker if worker.alive else self._make()

    def give_back(self, worker: Worker) -> None:
        self._idle.put(worker)
