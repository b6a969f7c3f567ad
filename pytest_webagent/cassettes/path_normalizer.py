"""Loopback ports and folders: taken out of a recording, and put back as they are now."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pytest_webagent.cassettes.content import as_json, map_text
from pytest_webagent.cassettes.replies import substitute
from pytest_webagent.core.portable import without_ports

_ADDRESS = re.compile(r"((?:127(?:\.\d{1,3}){3}|localhost|\[::1\])(?::|%3A))(\d{1,5})(?!\d)")
_MARK = re.compile(rb"(:|%3A)<port-(\d{1,6})>")


class PathNormalizer:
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

    def ports_in(self, content: Any) -> list[str]:
        """The ports that a reply may mention: this request's in order, then earlier ones."""
        found = [match[2] for match in _ADDRESS.finditer(as_json(content))]
        self._ports = list(dict.fromkeys(found + self._ports))
        return self._ports

    def portable_request(self, content: Any) -> Any:
        def portable(text: str) -> str:
            return without_ports(self._folder.sub(self._mark, text) if self._marks else text)

        return map_text(content, portable)

    def portable_reply(self, body: bytes, ports: Sequence[str]) -> bytes:
        def mark(match: re.Match[str]) -> str:
            return (
                f"{match[1]}<port-{ports.index(match[2]) + 1}>" if match[2] in ports else match[0]
            )

        body = substitute(body, _ADDRESS, mark) if ports else body
        return substitute(body, self._folder, self._mark) if self._marks else body

    def local_reply(self, body: bytes, ports: Sequence[str]) -> bytes:
        def port(match: re.Match[bytes]) -> bytes:
            index = int(match[2]) - 1
            return match[1] + ports[index].encode() if 0 <= index < len(ports) else b""

        for mark, path in self._folders.items():
            body = body.replace(mark.encode(), json.dumps(path)[1:-1].encode())
        return _MARK.sub(port, body)

    def _mark(self, match: re.Match[str]) -> str:
        return self._marks[match[0]]
