"""A loopback stand-in for the Hugging Face hub, for its real client to talk to."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

COMMIT = "c0" * 20
_RESOLVE = re.compile(r"/datasets/([^/]+/[^/]+)/resolve/([^/]+)/([^?]+)")


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.datasets = {}
        """By repository, the bytes of each file by its path."""
        self.gated = {}
        """By repository, the token that opens it."""
        self.downloads = []


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        found = _RESOLVE.match(self.path)
        repository, revision, name = map(unquote, found.groups()) if found else ("", "", "")
        files, token = self.server.datasets.get(repository), self.server.gated.get(repository)
        if files is None:
            return self._refuse(401, "RepoNotFound")
        if token and self.headers["Authorization"] != f"Bearer {token}":
            return self._refuse(401, "GatedRepo")
        if revision not in ("main", COMMIT):
            return self._refuse(404, "RevisionNotFound")
        if name not in files:
            return self._refuse(404, "EntryNotFound")
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha1(files[name]).hexdigest()}"')
        self.send_header("Content-Length", str(len(files[name])))
        self.end_headers()
        if self.command == "GET":
            self.server.downloads.append(name)
            self.wfile.write(files[name])
        return None

    do_GET = do_HEAD

    def _refuse(self, status, code):
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client is pointed at it, with an empty cache and no login, here and in subprocesses."""
    constants = pytest.importorskip("huggingface_hub.constants")
    with Hub() as server:
        home = tmp_path / "huggingface"
        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        paths = {"HF_HOME": home, "HF_HUB_CACHE": home / "hub", "HF_TOKEN_PATH": home / "token"}
        for name, value in {**paths, "HF_HUB_DISABLE_TELEMETRY": 1}.items():
            monkeypatch.setenv(name, str(value))
            monkeypatch.setattr(constants, name, str(value))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
