"""The loopback server of a worker, which gives each episode its own copy of an application.

It is the browser context's proxy, and forwards nothing. So an application has the same address on
every worker, and none of its requests can leave the machine.
"""

import os
import secrets
import sys
import threading
from dataclasses import dataclass, field
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

COOKIE = "webagent_copy"
# What the browser must be loading for a file to be served. As a page, data.js would show the state.
_FILES = {
    "document": ("index.html", "text/html"),
    "script": ("js/*.js", "text/javascript"),
    "style": ("css/*.css", "text/css"),
}
_HEADERS = {
    # Some fields are shown unescaped, and a script typed into one could write any state.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(eq=False)
class Copy:
    """One episode's copy of an application: its files, and the state that its page has sent."""

    folder: Path
    token: str = field(default_factory=secrets.token_hex, repr=False)
    """The value of the cookie without which the copy cannot be reached."""
    reached: bool = False
    """Whether the browser has asked for anything."""
    seed: bytes = field(default=b"", repr=False)
    """The state when the application had loaded, as JSON."""
    state: bytes = field(default=b"", repr=False)


class Server(ThreadingHTTPServer):
    """Serves the copies that are in use. Its thread starts with the first copy."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.copies: WeakValueDictionary[str, Copy] = WeakValueDictionary()
        self._thread = threading.Thread(target=self.serve_forever, daemon=True)

    def new_copy(self, folder: Path) -> Copy:
        """Serve an application with no state yet, for as long as the caller keeps the result."""
        if self._thread.ident is None:
            self._thread.start()
        copy = Copy(folder)
        self.copies[copy.token] = copy
        return copy

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A page closes when it likes.
            super().handle_error(request, client_address)


def server() -> Server:
    """Return this process's server. A forked worker makes its own."""
    return _server_of(os.getpid())


@cache
def _server_of(process: int) -> Server:
    return Server()


def origin_of(folder: Path) -> str:
    """The address of the application in `folder`, as the browser knows it."""
    return f"http://{folder.name.lower()}.localhost"


class _Handler(BaseHTTPRequestHandler):
    """Answers the requests that an application makes. The state can be written, and never read."""

    server: Server

    def do_GET(self) -> None:
        copy, path = self._target()
        pattern, kind = _FILES.get(self.headers.get("Sec-Fetch-Dest", ""), (None, ""))
        # The path only chooses among the files that are listed, so it can lead nowhere else.
        for file in copy.folder.glob(pattern) if copy and pattern else ():
            if copy and (path or "index.html") == file.relative_to(copy.folder).as_posix():
                return self._answer(HTTPStatus.OK, file.read_bytes(), kind)
        return self._answer(HTTPStatus.NOT_FOUND, b"Not found")

    def do_PUT(self) -> None:
        copy, path = self._target()
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(int(length)) if length.isdecimal() else b""
        if copy is None or path != "api/state" or not body or len(body) != int(length):
            return self._answer(HTTPStatus.NOT_FOUND, b"Not found")
        copy.state = body
        return self._answer(HTTPStatus.OK, b'{"status":"ok"}', "application/json")

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests out of the test's output."""

    def _target(self) -> tuple[Copy | None, str]:
        """The copy that the request's cookie and host name, and the path within it."""
        url, cookies = urlsplit(self.path), self.headers.get("Cookie", "")
        copy = self.server.copies.get(cookies.partition(f"{COOKIE}=")[2].partition(";")[0])
        if copy is None or f"{url.scheme}://{url.netloc}" != origin_of(copy.folder):
            return None, ""
        copy.reached = True
        return copy, url.path.removeprefix("/")

    def _answer(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
