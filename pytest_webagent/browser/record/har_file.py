"""Read and write HAR files, and choose the recorded answer to a request."""

import base64
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_webagent.browser.network.filter import READ_METHODS
from pytest_webagent.browser.record.credentials import Credentials, Headers, comparable
from pytest_webagent.core.text import without_ports

FORMAT = 1
MAX_BYTES = 200_000_000
_TIME_OR_CHANCE = re.compile(r"(?<![\w.])(?:1[5-9]\d{8}(?:\d{3})?|0\.\d{10,})(?![\w.])")
_STATEFUL = ("Document", "XHR", "Fetch")
_BOUNDARY = re.compile(r"WebKitFormBoundary\w+")


@dataclass
class Exchange:
    """One HTTP request and its response. Bodies are text that `bytes_of` turns back into bytes."""

    method: str
    url: str
    kind: str
    """Chromium's type of the request, such as Document or Image."""
    sent: str = ""
    sent_type: str = ""
    status: int = 0
    """The response's status, or 0 if the request failed or has had no answer yet."""
    failure: str = ""
    headers: Headers = field(default_factory=list)
    body: str = ""
    unprompted: bool = False
    """Whether the page sent the request by itself, while the agent was deciding."""
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def content_type(self) -> str:
        return self.header("content-type")

    @property
    def writes(self) -> bool:
        return self.method not in READ_METHODS and self.kind != "Ping"

    def __str__(self) -> str:
        return f"{self.method} {self.url[:300]}" + (f" {self.sent[:300]!r}" if self.sent else "")

    def header(self, name: str) -> str:
        return next((each["value"] for each in self.headers if each["name"].lower() == name), "")

    def public(self, credentials: Credentials) -> "Exchange":
        """Return a copy of the exchange with its credentials masked."""
        return replace(
            self,
            url=credentials.request(self.url),
            sent=credentials.request(self.sent),
            headers=credentials.headers(self.headers),
            body=credentials.response(self.body),
        )


def text_of(data: bytes) -> str:
    """Decode a body as UTF-8, in a way that `bytes_of` undoes even for binary data."""
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def dump(exchanges: list[Exchange], site: str) -> str:
    """Return the text of a HAR file for these exchanges. `site` is the task's host and port."""
    creator = {"name": "pytest-webagent", "version": version("pytest-webagent")}
    log = {"version": "1.2", "creator": creator, "_format": FORMAT, "_site": site}
    return json.dumps({"log": {**log, "entries": [*map(_entry, exchanges)]}}, indent=1) + "\n"


def load(path: Path) -> tuple[list[Exchange], str]:
    """Read a HAR file's exchanges and its site's host and port. Raise ValueError if it is bad."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
    try:
        log = json.loads(path.read_bytes())["log"]
        if log["_format"] <= FORMAT:
            return [*map(_exchange, log["entries"])], str(log["_site"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is damaged, or was not written by --webagent-har") from None
    raise ValueError("it has a later format. Upgrade pytest-webagent")


def _entry(exchange: Exchange) -> dict[str, Any]:
    """Convert an exchange to an entry of a HAR file."""
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1, "bodySize": -1}
    query = [{"name": k, "value": v} for k, v in parse_qsl(urlsplit(exchange.url).query)]
    request: dict[str, Any] = {
        "method": exchange.method,
        "url": exchange.url,
        "headers": [],
        "queryString": query,
    }
    if exchange.sent:
        request["postData"] = {"mimeType": exchange.sent_type, **_packed(exchange.sent)}
    size = len(bytes_of(exchange.body))
    response = {
        "status": exchange.status,
        "statusText": "",
        "headers": exchange.headers,
        "redirectURL": exchange.header("location"),
        "content": {"size": size, "mimeType": exchange.content_type, **_packed(exchange.body)},
        "_failure": exchange.failure,
    }
    return {
        "startedDateTime": exchange.started.isoformat(timespec="milliseconds"),
        "time": 0,
        "_kind": exchange.kind,
        "_unprompted": exchange.unprompted,
        "request": request | common,
        "response": response | common,
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": 0},
    }


def _exchange(entry: dict[str, Any]) -> Exchange:
    """Convert an entry of a HAR file to an exchange."""
    request, response = entry["request"], entry["response"]
    return Exchange(
        *(str(request["method"]), str(request["url"]), str(entry["_kind"])),
        sent=_unpacked(request.get("postData", {})),
        unprompted=bool(entry["_unprompted"]),
        status=int(response["status"]),
        failure=str(response["_failure"]),
        headers=[
            {key: str(each[key]) for key in ("name", "value")} for each in response["headers"]
        ],
        body=_unpacked(response["content"]),
    )


def _packed(text: str) -> dict[str, str]:
    """Return a body as a HAR's content fields, in base64 if it is not UTF-8."""
    if re.search("[\udc80-\udcff]", text):
        return {"encoding": "base64", "text": base64.b64encode(bytes_of(text)).decode()}
    return {"text": text}


def _unpacked(content: dict[str, str]) -> str:
    text = content.get("text", "")
    return text_of(base64.b64decode(text) if content.get("encoding") else text.encode())


class Playback:
    """Chooses the recorded exchange that answers each request of a replay.

    Requests that write split the recording into states of the site.

    A read is answered from the present state, however often it is asked. Each write is answered
    once, so an agent that skips or repeats a step cannot pass on the recorded one's result.
    """

    def __init__(self, exchanges: list[Exchange]) -> None:
        self._all = exchanges
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for index, exchange in enumerate(exchanges):
            for key in _keys(exchange):
                self._by_key[key].append(index)
        # What a page sends by itself, such as a heartbeat, comes less often in a quick replay.
        habits = {_keys(each)[1] for each in exchanges if each.unprompted}
        self._writes = [
            i for i, e in enumerate(exchanges) if e.writes and _keys(e)[1] not in habits
        ]
        self._used: set[int] = set()
        self._last_write = -1

    def answer(self, request: Exchange) -> Exchange | None:
        """Return the recorded exchange for a request, or None if the recording has none left."""
        if not (known := next(filter(None, map(self._by_key.get, _keys(request))), None)):
            return None
        if known[0] in self._writes:
            if (index := next((i for i in known if i not in self._used), None)) is None:
                return None
            self._last_write = max(self._last_write, index)
        else:
            index = self._read([i for i in known if self._all[i].status] or known)
        self._used.add(index)
        return self._all[index]

    def skipped(self) -> list[Exchange]:
        """Return the recorded writes that were never sent, though later answers were given."""
        # Requests race, so this is only right at the end of an episode.
        furthest = max((i for i in self._used if self._all[i].kind in _STATEFUL), default=-1)
        return [self._all[i] for i in self._writes if i < furthest and i not in self._used]

    def _read(self, known: list[int]) -> int:
        """Choose which of a read's recorded answers fits the site's present state."""
        end = next((i for i in self._writes if i > self._last_write), len(self._all))
        so_far = [i for i in known if i < end]
        fresh = [i for i in so_far if i > self._last_write and i not in self._used]
        return fresh[0] if fresh else so_far[-1] if so_far else known[0]


def _keys(exchange: Exchange) -> tuple[str, str]:
    """Return a request's exact key, and one without loopback ports, times and random numbers."""
    exact = " ".join(
        map(comparable, (exchange.method, exchange.url, _BOUNDARY.sub("", exchange.sent)))
    )
    return exact, "~" + _TIME_OR_CHANCE.sub("", without_ports(exact))
