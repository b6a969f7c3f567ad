"""A small HTTP server on loopback, through which an agent's process reaches its episode."""

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from pytest_webagent.cassettes.messages import Headers, Request, Response


class Connection(BaseHTTPRequestHandler):
    """One client's connection, on which the server's function answers each request."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "LoopbackServer"

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        try:
            request = Request(self.command, self.path, self.headers.items(), self._body())
        except ValueError:
            return self.send_error(400, "the length of the body cannot be read")
        return self.server.answer(request, self)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, *_: Any, **__: Any) -> None:
        pass

    def reply(self, response: Response) -> None:
        """Send a whole response."""
        self._head(
            response.status, [*response.headers, ("content-length", str(len(response.body)))]
        )
        self._write(response.body)

    def reply_json(self, status: int, content: object, headers: Headers = ()) -> None:
        body = json.dumps(content).encode()
        self.reply(Response(status, [("content-type", "application/json"), *headers], body))

    def begin_stream(self, status: int, headers: Headers) -> None:
        self._head(status, [*headers, ("transfer-encoding", "chunked")])

    def stream(self, piece: bytes) -> None:
        """Send the next piece of a stream. An empty one ends it."""
        self._write(b"%x\r\n%b\r\n" % (len(piece), piece))

    def _head(self, status: int, headers: Headers) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # A call whose client has left is still paid for, and so is read.
            self.wfile.write(data)

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self.rfile.read(max(int(self.headers.get("content-length", 0)), 0))
        pieces = []
        while (size := int(self.rfile.readline().partition(b";")[0], 16)) > 0:
            pieces.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(pieces)


class LoopbackServer(ThreadingTCPServer):
    """Listens on a free loopback port until `close`, with a thread for each connection.

    `answer` gets each request, whose `url` is only a path and query, and its connection.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[[Request, Connection], None]) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_address[1]}"
        self._open: set[Any] = {self.socket}
        thread = threading.Thread(target=self._accept, name="webagent-server", daemon=True)
        Context().run(thread.start)  # The thread is not the agent's, even if the agent starts it.

    def close(self) -> None:
        """Free the port and end every connection, without waiting for any."""
        for each in self._open.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)

    def _accept(self) -> None:
        with suppress(OSError):  # `serve_forever` could be stopped only at its next poll.
            while True:
                request, address = self.get_request()
                self._open.add(request)
                self.process_request(request, address)
