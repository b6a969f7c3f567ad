"""A worker's main program: `python serve.py SCRIPT GRACE`. It needs the standard library alone.

Each request calls a function of the script. While one runs, the script can call back with the
global `ask_host(name, **arguments)`. When the host lets go or dies, the running function is
interrupted, the script's `close()` gets GRACE seconds, and the whole process group ends.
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
from typing import IO, Any

_BYTES = "\0bytes"


def encode(message: dict[str, Any]) -> bytes:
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


class _Dismissed(BaseException):
    """Not an Exception, so that the retry loops of upstream's code let it through."""


class _Server:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], grace: float) -> None:
        self._incoming, self._outgoing, self._grace = incoming, outgoing, grace
        self._requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._asking, self._sending = threading.Lock(), threading.Lock()
        self._busy = False

    def serve(self, path: str) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        script: dict[str, Any] = {}
        try:
            while request := self._requests.get():
                self._busy = True
                try:
                    script = script or runpy.run_path(path, {"ask_host": self._ask}, "__worker__")
                    reply = encode({"result": script[request["call"]](**request["arguments"])})
                except (Exception, SystemExit) as error:
                    reply = encode({"raised": _described(error)})
                finally:
                    self._busy = False
                self._send(reply)
        finally:
            if "close" in script:
                script["close"]()

    def _ask(self, name: str, /, **arguments: Any) -> Any:
        with self._asking:
            self._send(encode({"ask": name, "arguments": arguments}))
            return self._answers.get()["answer"]

    def _send(self, line: bytes) -> None:
        with self._sending:
            self._outgoing.write(line)
            self._outgoing.flush()

    def _listen(self) -> None:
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
            raise _Dismissed


def _described(error: BaseException) -> dict[str, str]:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    trace = "".join(traceback.format_list(frames[-6:]))
    return {"kind": type(error).__name__, "text": str(error), "trace": trace.rstrip()}


def _end() -> None:
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _main(path: str, grace: str) -> None:
    if os.path.samefile(sys.path[0] or ".", os.path.dirname(__file__)):  # noqa: PTH120, PTH121
        del sys.path[0]  # Our modules must not hide upstream's.
    # The protocol keeps the pipes to itself: what anybody prints goes to the log.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        _Server(incoming, outgoing, float(grace)).serve(path)
    except _Dismissed:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        _end()


if __name__ == "__main__":
    _main(*sys.argv[1:])
