"""Normalise a request to what decides a match, leaving out what differs from run to run."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_webagent.cassettes.messages import Request, header
from pytest_webagent.core.model_requests import IMAGE

_MAX_DEPTH = 80
_DATA_URL = re.compile(r"data:image/[\w.+-]+(?:;[\w=.-]+)*;base64,[\w+/=-]*", re.ASCII)
IMAGE_START = "iVBORw0KGgo|/9j/|R0lGOD|UklGR.{7}V0VCU"
"""A pattern for how a PNG, JPEG, GIF or WebP file begins in Base64."""
_BASE64_IMAGE = re.compile(rf"(?:{IMAGE_START})[\w+/=-]{{16,}}", re.ASCII)
_IMAGE_BYTES = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_MEDIA_TYPE_KEYS = ("media_type", "mime_type", "mimeType")
_MODEL_ENDPOINT = re.compile(
    r"/(chat/completions|completions|embeddings|responses|messages(?:/count_tokens)?"
    r"|model/.+/(?:invoke|converse)[\w-]*|models/[^/]+:\w+)/?$"
)
_BASE_PATH = re.compile(r"^.*?/v\d+(?:(?:alpha|beta)\d*)?(?=/)")


def endpoint(method: str, url: str, content: Any) -> str:
    """A request's method and path without its base URL, and its query if it has no body."""
    parts = urlsplit(url)
    known = _MODEL_ENDPOINT.search(parts.path)
    path = f"/{known[1]}" if known else _BASE_PATH.sub("", parts.path) or "/"
    query = parse_qsl(parts.query, keep_blank_values=True) if content is None else []
    asked = "&".join(f"{name}={value}" for name, value in sorted(query) if name != "api-version")
    return f"{method} {path}?{asked}" if asked else f"{method} {path}"


def content_of(request: Request) -> Any:
    """A request's body as plain data, with sorted keys and no images."""
    if not request.body:
        return None
    kind = header(request.headers, "content-type")
    boundary = re.match(r'multipart/.*boundary="?([^";]+)', kind, re.IGNORECASE)
    if boundary:
        parts = request.body.split(b"--" + boundary[1].encode())[1:-1]
        return [_part(part) for part in parts]
    try:
        parsed = json.loads(request.body)
        if isinstance(parsed, dict | list):
            return _plain(parsed)
    except (ValueError, RecursionError):
        pass
    text = _text(request.body, kind)
    if "x-www-form-urlencoded" in kind and "=" in text:
        form: dict[str, Any] = {}
        for name, value in parse_qsl(text, keep_blank_values=True):
            form.setdefault(name, []).append(value)
        return _plain({name: got[0] if len(got) == 1 else got for name, got in form.items()})
    return text


def map_text(content: Any, change: Callable[[str], str], *, keys: bool = False) -> Any:
    """A copy of nested data with `change` applied to each string value, or to `keys` too."""
    if isinstance(content, dict):
        names = map_text(list(content), change) if keys else content
        return dict(zip(names, map_text(list(content.values()), change, keys=keys), strict=True))
    if isinstance(content, list):
        return [map_text(value, change, keys=keys) for value in content]
    return change(content) if isinstance(content, str) else content


def as_json(content: Any) -> str:
    return json.dumps(content, ensure_ascii=False, sort_keys=True)


def _plain(value: Any, depth: int = 0) -> Any:
    """Parsed JSON with its keys sorted and its images replaced by a mark."""
    if depth > _MAX_DEPTH:
        raise RecursionError  # A cassette could not hold it as data, so it is kept as text.
    if isinstance(value, dict):
        if "data" in value and any(
            str(value.get(key)).startswith("image/") for key in _MEDIA_TYPE_KEYS
        ):
            value = {k: v for k, v in value.items() if k not in _MEDIA_TYPE_KEYS} | {"data": IMAGE}
        return {_plain(key): _plain(value[key], depth + 1) for key in sorted(value)}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    if _BASE64_IMAGE.fullmatch(value):
        return IMAGE
    # JSON can hold half of a surrogate pair. UTF-8 and YAML cannot.
    return _DATA_URL.sub(IMAGE, value).encode(errors="backslashreplace").decode()


def _part(part: bytes) -> dict[str, str]:
    """One part of a multipart body, as its field name and text."""
    head, _, body = part.partition(b"\r\n\r\n")
    headers = head.decode(errors="replace")
    name = re.search(r'\bname="?([^";\r]*)', headers)
    kind = re.search(r"content-type:\s*(\S+)", headers, re.IGNORECASE)
    return {name[1] if name else "": _text(body.removesuffix(b"\r\n"), kind[1] if kind else "")}


def _text(body: bytes, kind: str) -> str:
    """A body as text. An image becomes a mark, and other binary data its checksum."""
    if kind.startswith("image/") or _IMAGE_BYTES.match(body):
        return IMAGE
    try:
        return _DATA_URL.sub(IMAGE, body.decode())
    except UnicodeDecodeError:
        return f"<{len(body)} bytes, sha256 {hashlib.sha256(body).hexdigest()}>"
