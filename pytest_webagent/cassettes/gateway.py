"""Take the model calls of an agent's processes on loopback, and put them through its cassette."""

import contextvars
import re
import secrets
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from pytest_webagent.cassettes.loopback import Connection, LoopbackServer
from pytest_webagent.cassettes.messages import CassetteStop, Headers, Request, Response, header
from pytest_webagent.cassettes.routing import Keep, Recorder, Upstreams
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.redaction.mask import SECRET
from pytest_webagent.redaction.traffic import api_keys_in

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_NOT_PASSED_ON = {
    *("host", "connection", "keep-alive", "te", "expect", "transfer-encoding", "content-length"),
    *("accept-encoding", "cookie", "set-cookie", "proxy-authorization", *_KEY_HEADERS),
}
_LAST_EVENT = re.compile(
    rb'\[DONE\]|message_stop|response\.(?:completed|incomplete|failed)|"finish_?[Rr]eason": ?"'
)
_SHORTEST_KEY = 8
_CONNECT_SECONDS, _READ_SECONDS = 30, 3600


class Gateway:
    """One episode's stand-in for the providers, at `URL/PROVIDER/...`.

    A process has the gateway's token for its key. The real key is added to a call that goes live.
    """

    def __init__(self, recorder: Recorder, upstreams: Upstreams) -> None:
        self._recorder, self._upstreams = recorder, upstreams
        self._servers = {name: upstreams.find(name) for name in upstreams.names}
        self._token = f"webagent-{secrets.token_hex(16)}"
        self._context = contextvars.copy_context()
        self._streams, self._streams_changed = 0, threading.Condition()
        self.stopped: Future[None] = Future()
        """Done once a call has been stopped, after which the episode cannot go on."""
        self._server = LoopbackServer(self._answer)
        self.url = self._server.url

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """The variables for a new process, whose calls then count as the calling code's."""
        self._context = contextvars.copy_context()
        return self._upstreams.environment(
            base, self.url, self._token, replaying=self._recorder.replaying
        )

    def finish_streams(self) -> None:
        """Block until each reply that has begun is recorded, though its client may have left."""
        with self._streams_changed:
            self._streams_changed.wait_for(lambda: not self._streams or self._recorder.closed)

    def close(self) -> None:
        self._server.close()
        with self._streams_changed:
            self._streams_changed.notify_all()

    def _answer(self, request: Request, client: Connection) -> None:
        path, _, query = request.url.partition("?")
        provider, _, path = path.removeprefix("/").partition("/")
        fields = parse_qsl(query, keep_blank_values=True)
        keys = [header(request.headers, name).removeprefix("Bearer ") for name in _KEY_HEADERS]
        keys += [value for name, value in fields if name == "key"]
        if not any(secrets.compare_digest(key.encode(), self._token.encode()) for key in keys):
            return _refuse(client, 401, "use the key that is in this process's environment")
        if provider not in self._servers or ".." in unquote(path).split("/"):
            return _refuse(client, 404, "no provider is at this address")
        query = urlencode([pair for pair in fields if pair[0] != "key"])
        request = replace(request, url=f"/{path}?{query}" if query else f"/{path}")
        try:
            return self._context.copy().run(self._relay, provider, request, client)
        except BaseException as stop:  # Also the runner's refusal of a call after the last step.
            if isinstance(stop, Exception):
                self._recorder.halt(stop)
            if isinstance(stop, Exception | CassetteStop):
                with suppress(InvalidStateError):
                    self.stopped.set_result(None)
            client.close_connection = True
            return _refuse(client, 400, "the episode has ended. Its report says why")

    def _relay(self, provider: str, request: Request, client: Connection) -> None:
        """Answer a request from the cassette, or else from its provider."""
        if header(request.headers, "upgrade").lower() == "websocket":
            self._recorder.unrecordable("a WebSocket")
            return _refuse(client, 426, "a WebSocket cannot be recorded. Use HTTP")
        upstream = self._servers[provider]
        headers = [*_passed_on(request.headers), *upstream.headers]
        request = replace(request, url=upstream.url + request.url, headers=headers)
        call = self._recorder.call(request)
        if call.reply:
            return client.reply(call.reply)
        if upstream.refusal:
            raise upstream.refusal
        with off_the_clock():
            httpx, http = _http()
        try:
            with call.live() as keep:
                sent = httpx.Request(
                    request.method,
                    request.url,
                    headers=headers,
                    content=request.body,
                    extensions={"timeout": http.timeout.as_dict()},
                )
                with closing(http.send(sent, stream=True)) as response:
                    return self._pass_on(response, api_keys_in(upstream.headers), keep, client)
        except httpx.HTTPError as error:  # Its text can quote the address.
            message = f"{provider} could not be reached ({type(error).__name__})"
            return None if client.close_connection else _refuse(client, 502, message)

    def _pass_on(self, response: Any, keys: list[str], keep: Keep, client: Connection) -> None:
        """Record a provider's response, and send it to the client, a stream as it comes.

        The client gets the end only once the call is counted, so that its next call comes after.
        """
        status, received = response.status_code, response.headers.multi_items()
        headers = [pair for pair in _passed_on(received) if pair[0] != "content-encoding"]
        if status != 200 or "content-length" in response.headers:
            keep(Response(status, received, body := response.read()))
            return client.reply(Response(status, headers, _without(keys, body)))
        pieces: list[bytes] = []
        held = b""
        with self._streaming(client):
            client.begin_stream(status, headers)
            for piece in response.iter_bytes():
                pieces.append(piece)
                if held or _LAST_EVENT.search(b"".join(pieces[-2:])):
                    held += piece
                elif piece:
                    client.stream(_without(keys, piece))
            keep(Response(status, received, b"".join(pieces)))
        if held:
            client.stream(_without(keys, held))
        return client.stream(b"")

    @contextmanager
    def _streaming(self, client: Connection) -> Iterator[None]:
        """Count a stream for `finish_streams`. One that breaks is broken off for the client too."""
        with self._streams_changed:
            self._streams += 1
        try:
            yield
        except BaseException:
            client.close_connection = True
            raise
        finally:
            with self._streams_changed:
                self._streams -= 1
                self._streams_changed.notify_all()


@cache
def _http() -> tuple[Any, Any]:
    """The HTTP library, and the client whose connections all of a process's episodes share."""
    import httpx2

    return httpx2, httpx2.Client(timeout=httpx2.Timeout(_READ_SECONDS, connect=_CONNECT_SECONDS))


def _passed_on(headers: Headers) -> Headers:
    return [(name.lower(), value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]


def _without(keys: list[str], body: bytes) -> bytes:
    """A response's body without the real key, which a provider's error can quote."""
    for key in (key for key in keys if len(key) >= _SHORTEST_KEY):
        body = body.replace(key.encode(), SECRET.encode())
    return body


def _refuse(client: Connection, status: int, why: str) -> None:
    """Send an error in the form that each provider's SDK reads."""
    error = {"type": "gateway_error", "code": status, "message": f"webagent's gateway: {why}."}
    client.reply_json(status, {"type": "error", "error": error})
