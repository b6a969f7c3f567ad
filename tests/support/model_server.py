"""A loopback server that speaks the providers' APIs, checks each request and answers as told.

    with ModelServer(["click('3')", Answer(calls=[("click", {"bid": "4"})])]) as server: ...
    with ModelServer(lambda request: "yes" if "Submit" in request.text else "no") as server: ...

`server.url` is the base URL for any SDK. A malformed request, or one that the script has no
answer for, gets a 400 and fails the `with` block. With `any_api`, a path that no known API has
is passed to the script unchecked. What the real API refuses only for the named model gets that
400, which is no misuse.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support import model_formats
from tests.support.site import LoopbackServer

APIS = {
    "/v1/messages": "messages",
    "/invoke": "messages",
    "/chat/completions": "chat",
    "/responses": "responses",
}


@dataclass
class Answer:
    """A reply, sent in the form of whichever API asked. A plain string is its text."""

    text: str | None = None
    calls: list = field(default_factory=list)  # (name, arguments) pairs
    stop: str = "end"  # or "length", "refusal"
    reasoning: str = ""
    input_tokens: int = 100  # Cached tokens included.
    output_tokens: int = 10
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """An HTTP error, in the form of whichever API asked."""

    status: int
    message: str = "something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Exactly this body: bytes, or data to send as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()
"""Close the connection with no answer."""

HANG = object()
"""Send nothing until the server stops."""


@dataclass
class Request:
    api: str | None
    path: str
    query: dict
    headers: dict  # Names in lower case.
    raw: bytes
    body: dict
    connection: int  # The client's port.

    @property
    def model(self):
        return self.body.get("model") or self.path.split("/model/")[-1].removesuffix("/invoke")

    @property
    def key(self):
        sent = (self.headers.get(name) for name in ("x-api-key", "api-key", "authorization"))
        return next(filter(None, sent), "").removeprefix("Bearer ")

    @property
    def text(self):
        """All the text of the prompt."""
        return "\n".join(_texts([self.body.get(k) for k in ("system", "messages", "input")]))


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get(k) for k in ("content", "text", "output")])


class ModelServer:
    """`script` is a list of answers, used in order, or a function from a Request to an answer."""

    def __init__(self, script=(), *, key=None, any_api=False):
        self.script = script if callable(script) else list(script)
        self.key = key
        self.any_api = any_api
        self.requests = []
        self.problems = []
        self.stopped = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = LoopbackServer(_Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.stop()
        assert not self.problems, f"the model server was misused: {self.problems}"

    def answer(self, request):
        try:
            with self._lock:
                self.requests.append(request)
                if request.api or not self.any_api:
                    model_formats.check(request)
                if self.key is not None and request.key != self.key:
                    return Fault(401, f"Incorrect API key provided: {request.key}")
                if not callable(self.script):
                    assert self.script, "the script has no answer left"
                    return self.script.pop(0)
            return self.script(request)
        except model_formats.RefusedError as error:
            return Fault(400, str(error))
        except Exception as error:
            self.problems.append(f"{request.path}: {error!r}")
            return Fault(400, "the test server refused this request")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        url = urlsplit(self.path)
        request = Request(
            api=next((api for end, api in APIS.items() if url.path.endswith(end)), None),
            path=unquote(url.path),
            query=dict(parse_qsl(url.query)),
            headers={name.lower(): value for name, value in self.headers.items()},
            raw=raw,
            body=json.loads(raw),
            connection=self.client_address[1],
        )
        answer = self.server.owner.answer(request)
        if answer is HANG:
            self.server.owner.stopped.wait()
        if answer is HANG or answer is HANG_UP:
            self.close_connection = True
        else:
            self._send(_rendered(answer, request, len(self.server.owner.requests)))

    def _send(self, raw):
        data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        headers = {"content-type": "application/json", "content-length": len(data), **raw.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _rendered(answer, request, number):
    if isinstance(answer, Raw):
        return answer
    if isinstance(answer, Fault):
        return Raw(model_formats.error(answer, request), answer.status, answer.headers)
    if isinstance(answer, str):
        answer = Answer(answer)
    body = model_formats.REPLIES[request.api](answer, request.model, number)
    if not request.body.get("stream"):
        return Raw(body, headers=answer.headers)
    headers = {"content-type": "text/event-stream", **answer.headers}
    return Raw(model_formats.stream(body, request), headers=headers)
