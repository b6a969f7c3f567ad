"""Take loopback ports and local folders out of a recording, and put today's into a replay."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pytest_webagent.cassettes.content import as_json, map_text
from pytest_webagent.cassettes.replies import substitute
from pytest_webagent.core.text import without_ports

_ADDRESS = re.compile(r"((?:127(?:\.\d{1,3}){3}|localhost|\[::1\])(?::|%3A))(\d{1,5})(?!\d)")
_MARK = re.compile(rb"(:|%3A)<port-(\d{1,6})>")
_PAGE_MARK = re.compile(_MARK.pattern.decode())


class PathNormalizer:
    """Swaps the ports and folders in one episode's calls for placeholders, and back."""

    def __init__(self, roots: Mapping[str, str | os.PathLike[str]]) -> None:
        folders = {name: os.fspath(path).rstrip("/\\") for name, path in roots.items()}
        self._folders = {f"<path-{name}>": path for name, path in folders.items() if path}
        self._marks = {
            spelling: mark
            for mark, path in self._folders.items()
            for spelling in (path, path.replace("\\", "/"), quote(path))
        }
        paths = "|".join(map(re.escape, sorted(self._marks, key=len, reverse=True)))
        # Not the end of a URL or of a longer path, and not the start of a longer name.
        self._folder = re.compile(rf"(?<![\w.\]-])(?:{paths or '(?!)'})(?![\w-])")
        self._ports: list[str] = []
        self._page_ports: dict[str, int] = {}

    def ports_in(self, content: Any) -> list[str]:
        """The ports that a reply may mention: this request's in order, then earlier ones."""
        found = [match[2] for match in _ADDRESS.finditer(as_json(content))]
        self._ports = list(dict.fromkeys(found + self._ports))
        return self._ports

    def portable_request(self, content: Any) -> Any:
        """A request's content with its loopback ports removed and its folders as placeholders."""

        def portable(text: str) -> str:
            return without_ports(self._folder.sub(self._mark, text) if self._marks else text)

        return map_text(content, portable)

    def portable_reply(self, body: bytes, ports: Sequence[str]) -> bytes:
        """A reply's body with the given ports and the known folders as placeholders."""

        def mark(match: re.Match[str]) -> str:
            return (
                f"{match[1]}<port-{ports.index(match[2]) + 1}>" if match[2] in ports else match[0]
            )

        body = substitute(body, _ADDRESS, mark) if ports else body
        return substitute(body, self._folder, self._mark) if self._marks else body

    def local_reply(self, body: bytes, ports: Sequence[str]) -> bytes:
        """A stored reply's body with this run's ports and folders in place of the placeholders."""

        def port(match: re.Match[bytes]) -> bytes:
            index = int(match[2]) - 1
            return match[1] + ports[index].encode() if 0 <= index < len(ports) else b""

        for mark, path in self._folders.items():
            body = body.replace(mark.encode(), json.dumps(path)[1:-1].encode())
        return _MARK.sub(port, body)

    def number_ports(self, text: str) -> None:
        """Give each loopback port of a page's text a number, in the order of first sight."""
        for match in _ADDRESS.finditer(text):
            self._page_ports.setdefault(match[2], len(self._page_ports) + 1)

    def portable_page(self, text: str) -> str:
        """A text of a page with its ports and the known folders as placeholders."""
        self.number_ports(text)
        text = _ADDRESS.sub(lambda match: f"{match[1]}<port-{self._page_ports[match[2]]}>", text)
        return self._folder.sub(self._mark, text) if self._marks else text

    def local_page(self, text: str) -> str:
        """A stored text of a page with this run's ports and folders in it."""
        if "<p" not in text:
            return text
        for mark, path in self._folders.items():
            text = text.replace(mark, path)
        ports = {f"{number}": port for port, number in self._page_ports.items()}
        return _PAGE_MARK.sub(lambda m: m[1] + ports[m[2]] if m[2] in ports else "", text)

    def _mark(self, match: re.Match[str]) -> str:
        return self._marks[match[0]]
