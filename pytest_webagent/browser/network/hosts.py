"""Match addresses against a task's list of hosts."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_CSP_HOST = re.compile(r"(?:\*\.)?[a-z\d-]+(?:\.[a-z\d-]+)*")


class AllowedHosts:
    """A list of hosts that addresses are matched against. With None, every host is allowed.

    Entries are `host`, `host:port` or `*.host`. A whole URL stands for its host and port.
    """

    def __init__(self, entries: Sequence[str] | None) -> None:
        self.restricted = entries is not None
        self._entries = [_entry(entry) for entry in entries or ()]

    def allows(self, url: str) -> bool:
        if (endpoint := _endpoint(url)) is None:
            return False
        _, host, port = endpoint
        return not self.restricted or any(
            fnmatchcase(host, pattern) and allowed_port in (None, port)
            for pattern, allowed_port in self._entries
        )

    @property
    def for_script(self) -> list[tuple[str, int | None]] | None:
        """The hosts for a page script: regular expressions with ports, or None to allow all."""
        entries = [(re.escape(host).replace(r"\*", ".*"), port) for host, port in self._entries]
        return entries if self.restricted else None

    def csp_sources(self, *schemes: str) -> list[str]:
        """Return the allowed hosts as sources of a Content-Security-Policy.

        A host that a policy cannot name, such as an IPv6 address, is matched by its port alone.
        """
        return [
            f"{scheme}://{host if _CSP_HOST.fullmatch(host) else '*'}:{port or '*'}"
            for host, port in self._entries
            for scheme in schemes
        ]


def secret_hosts(task: Task) -> AllowedHosts:
    """Return the hosts that may have a task's secrets: its start page's and its allowed ones."""
    return AllowedHosts([task.url, *(task.allowed_hosts or ())])


def host_of(url: str) -> str:
    """Return the host and port of an address, without any user name or password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def is_same_origin(url: str, start: str) -> bool:
    """Whether `url` is on the origin of `start`, or on its upgrade from port 80 to https.

    A WebSocket's address counts as that of the page with the same host, port and security.
    """
    endpoint, own = _endpoint(url), _endpoint(start)
    if endpoint is None or own is None:
        return False
    return endpoint == own or (own == (False, own[1], 80) and endpoint == (True, own[1], 443))


def _endpoint(url: str) -> tuple[bool, str, int] | None:
    """Return whether a web address is secure, its host and its port. None for other addresses."""
    try:
        # Chromium reads a backslash as a slash, and so must whoever judges the host.
        parts = urlsplit(url.strip().replace("\\", "/"))
        if parts.scheme not in _DEFAULT_PORTS or not (host := parts.hostname):
            return None
        host = host if host.isascii() else host.encode("idna").decode()
        return parts.scheme in ("https", "wss"), host, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        return None


def _entry(text: str) -> tuple[str, int | None]:
    """Parse one entry of `allowed_hosts` into a host pattern and an optional port."""
    try:
        parts = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        if parts.hostname:
            return parts.hostname.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise InputError(f"allowed_hosts: {text!r} is not a host, or a host and port")
