"""A loopback port that notes whatever reaches it: TCP, UDP and WebSocket messages."""

import base64
import contextlib
import hashlib
import queue
import socket
import threading
from http.client import parse_headers
from itertools import cycle

from tests.support.site import Reply

_HANDSHAKE_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # From RFC 6455.


class Port:
    """`contacts` has an item for each connection or datagram. WebSocket messages are echoed."""

    def __init__(self):
        self.contacts, self.messages = [], []
        self.arrivals = queue.Queue()
        self._tcp, self._udp = _bound_pair()
        self.host = f"127.0.0.1:{self._tcp.getsockname()[1]}"

    def __enter__(self):
        for serve in (self._accept, self._receive):
            threading.Thread(target=serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in (self._tcp, self._udp):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    @property
    def handshakes(self):
        """The headers of each request, by its path."""
        return dict(each for each in self.contacts if isinstance(each, tuple))

    def _note(self, contact):
        self.contacts.append(contact)
        self.arrivals.put(contact)

    def _receive(self):
        with contextlib.suppress(OSError):
            while self._udp.recv(2000):
                self._note("udp")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = self._tcp.accept()[0]
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with (
            contextlib.suppress(OSError, ValueError),
            connection,
            connection.makefile("rb") as wire,
        ):
            if wire.peek(4)[:4] != b"GET ":
                return self._note("tcp")
            path, headers = wire.readline().split()[1].decode(), parse_headers(wire)
            self._note((path, headers))
            if not (key := headers["Sec-WebSocket-Key"]):
                return connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nPort")
            digest = base64.b64encode(hashlib.sha1((key + _HANDSHAKE_GUID).encode()).digest())
            connection.sendall(
                b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                b"Sec-WebSocket-Accept: " + digest + b"\r\n\r\n"
            )
            while True:  # Only frames of under 126 bytes.
                kind, length = wire.read(2)
                mask, masked = wire.read(4), wire.read(length & 127)
                data = bytes(a ^ b for a, b in zip(masked, cycle(mask)))
                if kind & 15 == 8:
                    return None
                self.messages.append(data)
                connection.sendall(bytes([kind, len(data)]) + data)


def script(source):
    return Reply(source, content_type="text/javascript")


def _bound_pair():
    while True:
        tcp, udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
        with contextlib.suppress(OSError):
            udp.bind(tcp.getsockname())
            return tcp, udp
        tcp.close()
        udp.close()
