"""Make text the same on every machine, and safe to print or to put in a prompt."""

import hashlib
import re
import unicodedata

_LOOPBACK_PORT = re.compile(
    # Each word's boundary is checked behind it, as a pattern that begins with \b is slow to search.
    r"(127(?<!\w127)(?:\.\d{1,3}){3}|localhost(?<!\wlocalhost)|\[::1\]"
    r"|%2F127\.0\.0\.1|%2Flocalhost)(?::|%3A)\d{1,5}\b"
)
_ESCAPE = re.compile(r"\\(?:\\|u([0-9a-f]{4})|U([0-9a-f]{8}))")


def without_ports(text: str) -> str:
    """Drop the port of each loopback address: a test server gets a new one on every run."""
    return _LOOPBACK_PORT.sub(r"\1", text)


def file_name(identity: str) -> str:
    """Return a readable file name for `identity` that is distinct and valid on any file system."""
    readable = re.sub(r"[^a-z0-9]+", "-", identity.lower()).strip("-")[:70].rstrip("-")
    checksum = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable}-{checksum}" if readable else checksum


def printable(text: str, keep: str = "\n\t") -> str:
    """Return a text for a terminal, with each control code escaped but for those in `keep`."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def literal(value: object) -> str:
    """Return `repr(value)` for a prompt, which must be the same on every version of Python.

    `repr` escapes a character that is newer than its Python's Unicode tables, such as a recent
    emoji. Here it is left as it is.
    """
    return _ESCAPE.sub(_unescaped_if_new, repr(value))


def _unescaped_if_new(escape: re.Match[str]) -> str:
    """Return the character of an escape if this Python does not know it yet, or else the escape."""
    if not escape.lastindex or (code := int(escape[escape.lastindex], 16)) > 0x10FFFF:
        return escape[0]
    never_assigned = code & 0xFFFE == 0xFFFE or 0xFDD0 <= code <= 0xFDEF
    is_new = unicodedata.category(chr(code)) == "Cn" and not never_assigned
    return chr(code) if is_new else escape[0]
