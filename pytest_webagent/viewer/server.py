"""Serve the viewer of a run that is going on, to this machine alone."""

import re
import secrets
import threading
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.viewer.build import DATA, document, episode_script, to_json
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.live import LiveRun, latest_run

# With any port, as an SSH tunnel may have another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_NUMBER = r"(\d{1,9})"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class WatchServer(ThreadingHTTPServer):
    """Serves the viewer of the run at a path, or of the latest run in that folder, on loopback.

    Every address begins with a random key, since other users of the machine can reach the port. No
    part of an address is ever taken as a file's name.
    """

    def __init__(self, path: Path, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"--port: cannot listen on port {port}: {cause}") from None
        self.key = secrets.token_hex(12)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.key}/"
        self._path, self._lock = path, threading.Lock()
        self._run, self._runs = LiveRun(RunFolder(path), None), 0

    def content(self, address: str) -> tuple[str, bytes]:
        """The type and bytes at an address below the key. Raises LookupError if there are none."""
        if not address:
            return "text/html; charset=utf-8", "".join(document(["null"], live=True)).encode()
        with self._lock:
            if found := re.fullmatch(rf"news/{_NUMBER}/{_NUMBER}/{_NUMBER}", address):
                return "application/json", to_json(self._news(*map(int, found.groups()))).encode()
            if found := re.fullmatch(rf"running/(\w+)-{_NUMBER}\.jpg", address):
                return "image/jpeg", self._run.screenshot(found[1], int(found[2]))
            found = re.fullmatch(rf"{DATA}/{_NUMBER}(?:\.js|-{_NUMBER}\.jpg)", address)
            if found is None:
                raise LookupError(address)
            _, record = self._run.overview.episodes[number := int(found[1])]
            script, images = _episode(self._run.folder, record, number)
        if found[2] is None:
            return "text/javascript", script.encode()
        return "image/jpeg", images[int(found[2])].read_bytes()

    def _news(self, run: int, rows: int, version: int) -> dict[str, Any]:
        """What is new to a page. If it shows an earlier `run` than the latest, everything is."""
        folder = self._run.folder if self._run.folder.is_in_use() else latest_run(self._path)
        try:
            manifest = folder.read_manifest() if folder.manifest.exists() else {}
        except InputError as error:
            return {"run": run, "status": {"state": "damaged", "problem": str(error)}}
        if (folder, manifest.get("started")) != (self._run.folder, self._run.started):
            self._run, self._runs = LiveRun(folder, manifest.get("started")), self._runs + 1
        known = (rows, version) if run == self._runs else (0, 0)
        return {"run": self._runs, **self._run.news(manifest, *known)}


@lru_cache(maxsize=4)
def _episode(folder: RunFolder, record: Record, number: int) -> tuple[str, list[Path]]:
    return episode_script(StoredEpisode(folder, record), number)


class _Handler(BaseHTTPRequestHandler):
    server: WatchServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # The page was closed.
            super().handle()

    def do_GET(self) -> None:
        # A site whose name has been pointed at 127.0.0.1 sends that name.
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN)
        key, slash, address = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not (slash and secrets.compare_digest(key.encode(), self.server.key.encode())):
            advice = "Open the whole address that `webagent report --watch` has printed"
            return self.send_error(HTTPStatus.NOT_FOUND, explain=advice)
        try:
            kind, body = self.server.content(address)
        except (LookupError, OSError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.send_response(HTTPStatus.OK)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        return None

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
