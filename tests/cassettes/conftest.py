import gzip
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from pytest_webagent.cassettes import Cassette


class Server(ThreadingHTTPServer):
    """Gives the queued replies, and then a chat completion that says `reply N`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.queued = []
        self.gzip = False
        self.before_reply = lambda: None
        self.client = httpx2.Client(verify=False, trust_env=False)

    def queue(self, body, status=200, **headers):
        self.queued.append((status, headers, body))

    def say(self, text):
        message = {"role": "assistant", "content": text}
        self.queue({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def stream(self, *texts):
        events = [{"choices": [{"index": 0, "delta": {"content": text}}]} for text in texts]
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
        self.queue(body.encode(), content_type="text/event-stream")

    def post(self, path="/v1/chat/completions", **options):
        return self.client.post(self.url + path, **options)

    def ask(self, prompt, path="/v1/chat/completions", **options):
        body = {"model": "m", "messages": [{"role": "user", "content": prompt}]}
        return self.post(path, json=body, **options).json()["choices"][0]["message"]["content"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        server.seen.append(self.rfile.read(int(self.headers.get("content-length", 0))))
        if not server.queued:
            server.say(f"reply {len(server.seen)}")
        status, headers, body = server.queued.pop(0)
        server.before_reply()
        if body is None:
            self.close_connection = True
            return
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if server.gzip:
            body, headers = gzip.compress(body), headers | {"content_encoding": "gzip"}
        self.send_response(status)
        usual = {"content_type": "application/json", "content_length": len(body)}
        for name, value in (usual | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "AZURE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def new_server():
    servers = []

    def start():
        servers.append(server := Server())
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.client.close()
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "episode.yaml"


@pytest.fixture
def record(path):
    """Record what a function calls, and return its result."""

    def run(function, **options):
        cassette = Cassette(path, "rewrite", **options)
        with cassette.active():
            result = function()
        cassette.save()
        return result

    return run
