"""Escape the control codes in page text and model replies, for a terminal or a prompt."""

import re
import unicodedata

_ESCAPE = re.compile(r"\\(?:\\|u([0-9a-f]{4})|U([0-9a-f]{8}))")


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
