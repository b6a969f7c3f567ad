"""A worker's main program: `python serve.py SCRIPT GRACE`. It needs the standard library alone.

Each request calls a function of the script, which can call back with `ask_host`. When the host
lets go or dies, the running function is interrupted, the script's `close()` gets GRACE seconds,
and the whole process group ends. The script can import those of our modules that need only the
standard library.
"""

import base64
import contextlib
import json
import os
import queue
import runpy
import signal
import sys
import threading
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import IO, Any

_BYTES = "\0bytes"
_STUB_PACKAGES = ("", ".bridge")
"""The packages whose `__init__` a worker skips, as it may need what is not installed there."""
_server: "_Server"


def ask_host(name: str, /, **arguments: Any) -> Any:
    """From a worker's script, call a service that the parent process offered with its request."""
    return _server.ask(name, arguments)


def encode(message: dict[str, Any]) -> bytes:
    """Encode a message as one line of JSON. Bytes, arrays and paths are allowed in it."""
    return json.dumps(message, default=_plain).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    message: dict[str, Any] = json.loads(line, object_hook=_revived)
    return message


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return {_BYTES: base64.b64encode(value).decode()}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to another process")


def _revived(value: dict[str, Any]) -> Any:
    return base64.b64decode(value[_BYTES]) if _BYTES in value else value


class _Shutdown(BaseException):
    """Interrupts a script when the worker must end, passing through any `except Exception`."""


class _Server:
    """The worker's end of the pipes: it runs each request's function and sends the reply."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], grace: float) -> None:
        self._incoming, self._outgoing, self._grace = incoming, outgoing, grace
        self._requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._asking, self._sending = threading.Lock(), threading.Lock()
        self._busy = False

    def serve(self, path: str) -> None:
        """Answer requests until the parent closes the pipe, then call the script's `close`."""
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        script: dict[str, Any] = {}
        try:
            while request := self._requests.get():
                self._busy = True
                _set_variables(request["variables"])
                try:
                    script = script or runpy.run_path(path, run_name="__worker__")
                    reply = encode({"result": script[request["call"]](**request["arguments"])})
                except (Exception, SystemExit) as error:
                    reply = encode({"raised": _described(error)})
                finally:
                    self._busy = False
                self._send(reply)
        finally:
            if "close" in script:
                script["close"]()

    def ask(self, name: str, arguments: dict[str, Any]) -> Any:
        with self._asking:
            self._send(encode({"ask": name, "arguments": arguments}))
            return self._answers.get()["answer"]

    def _send(self, line: bytes) -> None:
        with self._sending:
            self._outgoing.write(line)
            self._outgoing.flush()

    def _listen(self) -> None:
        """Queue the parent's messages. When they end, interrupt the script and shut down."""
        with contextlib.suppress(OSError, ValueError):  # A host that is killed leaves half a line.
            for message in map(decode, self._incoming):
                (self._answers if "answer" in message else self._requests).put(message)
        threading.Timer(self._grace, _end).start()
        self._requests.put(None)
        if sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:  # Only a signal to the thread itself ends a call that waits.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _interrupt(self, *_: object) -> None:
        if self._busy:
            self._busy = False
            raise _Shutdown


def _set_variables(changed: dict[str, str | None]) -> None:
    for name, value in changed.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _offer_our_modules(here: Path) -> None:
    """Make this package importable in the worker, without the dependencies installed beside it."""
    for name in _STUB_PACKAGES:
        file = here.parent.joinpath(*name.split("."), "__init__.py")
        spec = spec_from_file_location(f"pytest_webagent{name}", file)
        assert spec is not None
        sys.modules[spec.name] = module_from_spec(spec)
    sys.modules["pytest_webagent.bridge.serve"] = sys.modules[__name__]


def _described(error: BaseException) -> dict[str, str]:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    trace = "".join(traceback.format_list(frames[-6:]))
    return {"kind": type(error).__name__, "text": str(error), "trace": trace.rstrip()}


def _end() -> None:
    """Kill the worker and all of its children."""
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _main(path: str, grace: str) -> None:
    global _server
    here = Path(__file__).resolve().parent
    sys.path[:] = [each for each in sys.path if Path(each).resolve() != here]
    _offer_our_modules(here)
    # The protocol keeps the pipes to itself: what anybody prints goes to the log.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        _server = _Server(incoming, outgoing, float(grace))
        _server.serve(path)
    except _Shutdown:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        _end()


if __name__ == "__main__":
    _main(*sys.argv[1:])
