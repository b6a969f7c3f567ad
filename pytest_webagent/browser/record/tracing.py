"""A trace for `playwright show-trace`, without the credentials that Playwright puts in one."""

import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from playwright.async_api import Error, Page

from pytest_webagent.browser.observe.masking import episode_draws_secret
from pytest_webagent.browser.pages.launch import best_effort, cause_of
from pytest_webagent.browser.record.credentials import Credentials
from pytest_webagent.browser.record.har_file import bytes_of, text_of
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.hooks import Instrument
from pytest_webagent.redaction.mask import Mask

_LOGS = (".trace", ".network")
_PICTURES = (".jpeg", ".jpg", ".png", ".webp", ".gif", ".woff", ".woff2")
_HEADERS = ("headers", "extraHTTPHeaders")
_PRIVATE = ("cookies", "storageState", "httpCredentials", "proxy", "clientCertificates")
_SENT = ("url", "postData", "jsonData", "frameUrl", "redirectURL")
_STOP_SECONDS = 30


class Tracing(Instrument):
    """Records a Playwright trace. It loses its screenshots if a page has shown one of `secrets`."""

    def __init__(
        self,
        path: Path,
        wanted: Callable[[Episode], bool],
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        self._path, self._wanted, self._secrets = path, wanted, secrets or {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    async def start(self, page: Page) -> None:
        try:
            await page.context.tracing.start(screenshots=True, snapshots=True)
        except Error as error:
            if "already" not in error.message:
                raise
            raise InputError(f"{setting('tracing')}: {cause_of(error)} on this page") from None

    async def stop(self, page: Page) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="webagent-")
        raw = Path(self._scratch.name, "raw.zip")
        await best_effort(page.context.tracing.stop(path=raw), _STOP_SECONDS)

    def conclude(self, episode: Episode) -> Episode:
        if self._scratch is not None:
            with self._scratch as folder:
                if self._wanted(episode) and (raw := Path(folder, "raw.zip")).exists():
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    shown = episode_draws_secret(episode, Mask(self._secrets, {}))
                    _Cleaner(self._secrets, screenshots=not shown).copy(raw, self._path)
        return episode


class _Cleaner:
    """Copies a Playwright trace without its credentials, and if need be without screenshots."""

    def __init__(self, secrets: Mapping[str, str], *, screenshots: bool) -> None:
        self._credentials, self._screenshots = Credentials(secrets), screenshots
        self._sent: set[str] = set()
        self._frames: set[str] = set()

    def copy(self, raw: Path, clean: Path) -> None:
        """Write a cleaned copy of the trace `raw` to `clean`."""
        # Two passes, as a value can appear before it is known to be a credential.
        with ZipFile(raw) as source:
            names = sorted(source.namelist(), key=lambda name: not name.endswith(_LOGS))
            for name in names:
                self._cleaned(name, source.read(name))
            with ZipFile(clean, "w", ZIP_DEFLATED) as target:
                for name in names:
                    if self._screenshots or Path(name).name not in self._frames:
                        target.writestr(name, self._cleaned(name, source.read(name)))

    def _cleaned(self, name: str, data: bytes) -> bytes:
        """Return one file of a trace without credentials, learning any new ones in it."""
        if name.endswith(_PICTURES):
            return data
        if name.endswith(_LOGS):
            logged = map(json.loads, filter(None, data.splitlines()))
            events = (self._value(event) for event in logged if self._keeps(event))
            return "".join(f"{json.dumps(event)}\n" for event in events).encode()
        if Path(name).name in self._sent:
            return bytes_of(self._request(text_of(data)))
        self._credentials.learn_response(text_of(data), Path(name).suffix)
        return bytes_of(self._credentials.response(text_of(data)))

    def _keeps(self, event: dict[str, Any]) -> bool:
        """Whether an event stays in the trace. This also notes the files of screenshots."""
        if event.get("type") != "screencast-frame":
            return True
        self._frames.update(Path(value).name for value in event.values() if isinstance(value, str))
        return self._screenshots

    def _request(self, text: str) -> str:
        self._credentials.learn_request(text)
        return self._credentials.request(text)

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._credentials.text(value)
        if isinstance(value, list):
            if value[:1] == ["INPUT"] and len(value) > 1 and isinstance(value[1], dict):
                self._blank_password(value[1])
            return [self._value(each) for each in value]
        if isinstance(value, dict):
            return {key: self._field(key, each) for key, each in value.items()}
        return value

    def _field(self, key: str, value: Any) -> Any:
        """Return one field of a trace event without credentials, by what its key says it is."""
        if key in _HEADERS and isinstance(value, list) and all("value" in h for h in value):
            self._credentials.learn_headers(value)
            return self._credentials.headers(value)
        if key in _PRIVATE or key in ("queryString", "formData"):
            self._learn_named(value)
            return [] if isinstance(value, list) else None
        if key == "postData" and isinstance(value, dict):
            self._sent.update(Path(str(value[k])).name for k in ("_sha1", "_file") if k in value)
            return {**value, "params": [], "text": self._request(value.get("text", ""))}
        sent = key in _SENT and isinstance(value, str)
        return self._request(value) if sent else self._value(value)

    def _learn_named(self, value: Any) -> None:
        """Learn the credentials in cookies, form fields and login options, however nested."""
        if isinstance(value, dict):
            self._credentials.learn_field(str(value.get("name")), str(value.get("value", "")))
            self._credentials.learn(str(value.get("password", "")))
            value = list(value.values())
        for each in value if isinstance(value, list) else ():
            self._learn_named(each)

    def _blank_password(self, attributes: dict[str, str]) -> None:
        if attributes.get("type", "").lower() == "password":
            for name in attributes.keys() & {"value", "__playwright_value_"}:
                self._credentials.learn(attributes[name])
                attributes[name] = "*" * len(attributes[name])
