"""A small loopback site. A test sets its pages, and reads the requests that it got.

with Site() as site:
    url = site.page("/", "<button>Buy</button>")
    site.page("/old", Reply(status=302, headers={"Location": "/"}))
    site.page("/echo", lambda request: request.body.decode())
"""

import contextlib
import socket
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    body: str | bytes | Iterable[str | bytes] = ""
    """Pieces are sent one by one, as they come."""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)


class Site:
    """To a browser, a site named `localhost` and one named `127.0.0.1` are different sites."""

    def __init__(self, name="127.0.0.1"):
        self.requests = []
        self.closing = threading.Event()
        """A body that is slow, or never ends, waits on this."""
        self._pages = {}
        self._server = LoopbackServer(_Handler)
        self._server.site = self
        self.host = f"{name}:{self._server.server_port}"
        self.origin = f"http://{self.host}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.stop()

    def url(self, path="/"):
        return self.origin + path

    def page(self, path, content):
        """Serve HTML, a Reply, or a function from a Request to either. Returns the URL."""
        self._pages[path] = content
        return self.url(path)

    def late(self, content, seconds=None):
        """A page that comes after that long or, with no `seconds`, not while the site is up."""

        def answer(_):
            self.closing.wait(seconds)
            return content

        return answer

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def _answer(self, request):
        if request.path != "/favicon.ico":
            self.requests.append(request)
        content = self._pages.get(request.path, Reply("Not found", 404))
        content = content(request) if callable(content) else content
        return content if isinstance(content, Reply) else Reply(content)


class LoopbackServer(ThreadingHTTPServer):
    """An HTTP server on a free port and a thread of its own."""

    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def start(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        with contextlib.suppress(OSError):  # This wakes the thread, which need not poll often.
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with contextlib.suppress(ConnectionError):  # A browser drops requests when it likes.
            parts = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(
                self.command, parts.path, dict(parse_qsl(parts.query)), self.headers, body
            )
            reply = self.server.site._answer(request)
            self.send_response(reply.status)
            for name, value in {"Content-Type": reply.content_type, **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [reply.body] if isinstance(reply.body, str | bytes) else reply.body:
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
