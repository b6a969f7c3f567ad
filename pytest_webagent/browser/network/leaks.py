"""Tell whether a request or a message carries one of a task's secrets."""

import contextlib
import re
import zlib
from collections.abc import Iterator, Mapping
from urllib.parse import unquote_plus, urlsplit

from pytest_webagent.redaction.credentials import Credential, is_plain
from pytest_webagent.redaction.mask import Mask

_SHORTEST_UNCOMMON = 6
_SHORTEST_IN_PATH = 8
_MOST_INFLATED = 50_000_000
_PART_OF_NAME_BEFORE = re.compile(r"[\w/.-]")
_PART_OF_NAME_AFTER = re.compile(r'[\w/=-]|\.\w|":')
_OWN_HEADER = re.compile(r"x-|authorization$")


class LeakDetector:
    """Searches what a page sends for secrets, in every encoding that `Mask` knows.

    A common secret, such as `admin` or a PIN, is in many requests by chance. It counts only after
    it has been typed, and only as a value of its own: not as part of a path or a name.
    """

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.typed = False
        self._common = {name: value for name, value in secrets.items() if _is_common(value)}
        self._common_mask = Mask(self._common, {})
        rest = {name: value for name, value in secrets.items() if name not in self._common}
        self._mask = Mask(rest, {})
        self._active = any(not isinstance(v, Credential) or v.confined for v in secrets.values())

    def __bool__(self) -> bool:
        return self._active

    def in_request(
        self, url: str, headers: Mapping[str, str], body: bytes, *, static: bool = False
    ) -> bool:
        """Whether a request's address, headers or body hold a secret.

        `headers` have lower-case names. A `static` request is for a script, style or font.
        """
        if any(self._mask.carried_secrets(text) for text in (url, *headers.values())):
            return True
        if self.typed and not static:
            last = unquote_plus(urlsplit(url).path.rpartition("/")[2])
            if len(last) >= _SHORTEST_IN_PATH and last in self._common.values():
                return True
            own = (value for name, value in headers.items() if _OWN_HEADER.match(name))
            if any(map(self._has_common, (url, *own))):
                return True
        return self.in_body(body)

    def in_body(self, body: bytes) -> bool:
        return any(map(self.in_text, _readings(body)))

    def in_text(self, text: str) -> bool:
        return bool(self._mask.carried_secrets(text)) or (self.typed and self._has_common(text))

    def _has_common(self, text: str) -> bool:
        """Whether a text holds a common secret as a value of its own, and not inside a name."""
        for reading in dict.fromkeys((text, unquote_plus(text))) if self._common else ():
            for found in self._common_mask.findings(reading):
                joined = _PART_OF_NAME_AFTER.match(reading, found.end) or (
                    found.start and _PART_OF_NAME_BEFORE.match(reading, found.start - 1)
                )
                if found.whole and (found.form or not joined):
                    return True
        return False


def _is_common(value: str) -> bool:
    """Whether a secret is a word, a number or very short. A `Credential` has its own rule."""
    plain = is_plain(value, _SHORTEST_UNCOMMON) or value.isdecimal()
    return plain and not isinstance(value, Credential)


def _readings(body: bytes) -> Iterator[str]:
    """Yield the texts that a body may stand for: UTF-8, UTF-16, or either of them compressed."""
    forms = [body]
    with contextlib.suppress(zlib.error):  # The 32 accepts a header of gzip or of zlib.
        forms.append(zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, _MOST_INFLATED))
    for data in filter(None, forms):
        yield data.decode(errors="replace")
        if b"\0" in data:
            yield data.replace(b"\0", b"").decode("latin-1")
