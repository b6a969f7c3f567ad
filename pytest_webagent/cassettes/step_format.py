"""The shape of a step in a cassette, by which a damaged one is refused when the file is read."""

from typing import Any

_TEXTS = [str]
_SCOPE = {"role?": str, "levels?": int, "texts": _TEXTS, "without?": _TEXTS, "order?": _TEXTS}
_FINGERPRINT = {
    "role": str,
    "name": str,
    "url?": str,
    "frame?": _TEXTS,
    "within?": [_SCOPE],
    "before?": _TEXTS,
    "after?": _TEXTS,
    "column?": str,
    "heading?": {str: str},
    "attributes?": {str: str},
    "state?": dict,
    "among?": int,
    "section?": str,
    "position?": int,
    "options?": _TEXTS,
    "at?": [float],
}
_ACTION = {"call": str, "targets?": {str: _FINGERPRINT}, "error?": str}
_COUNTS = {str: int}
_EFFECT = {"added?": _COUNTS, "removed?": _COUNTS, "fields?": _COUNTS, "messages?": _TEXTS}
_MEANWHILE = {"expired?": _TEXTS, "appeared?": _TEXTS, "seconds?": int}
STEP = {
    "url": str,
    "title": str,
    "tabs?": [{"url": str, "title": str, "active": bool}],
    "tree": str,
    "volatile?": {int: str},
    "layout?": str,
    "html?": str,
    "picture?": str,
    "error?": str,
    "meanwhile?": _MEANWHILE,
    "actions?": [_ACTION],
    "effect?": _EFFECT,
}


def has_shape(value: Any, shape: Any) -> bool:
    """Whether data fits a type, `[item]`, `{key type: value}` or `{"optional?": value}`."""
    if isinstance(shape, type):
        return isinstance(value, shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(each, shape[0]) for each in value)
    if not isinstance(value, dict):
        return False
    if isinstance(kind := next(iter(shape)), type):
        return all(isinstance(k, kind) and has_shape(v, shape[kind]) for k, v in value.items())
    return all(
        has_shape(value[name], each) if (name := key.rstrip("?")) in value else key != name
        for key, each in shape.items()
    )
