"""Recognise the credentials in a URL, in headers and in a browser context's options."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|passcode|credentials?|authori[sz]ation|signature"
    r"|(?:api|access|private|secret|auth|subscription)[-_]?key|authentication|jwt|[cx]srf"
    r"|sess(?:ion)?[-_]?(?:id|key)|(?:\b|_)(?:auth|sig|sid|pwd|pw|pass|otp|pin))"
    r"(?:[-_]?(?:confirm\w*|\d))?\]?$",
    re.IGNORECASE,
)
_CERTAIN_NAME = re.compile(r"(?:token|secret|passw(?:or)?d|key|id)$", re.IGNORECASE)
_AMBIGUOUS_NAME = re.compile(r"(?:key|code|session|ticket|nonce|bypass)$", re.IGNORECASE)
_PUBLIC_HEADER = re.compile(r"(?:id|version|agent|host|date|match|parent)$", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)\S{16,}|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])\S{12,}")
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{20,}", re.ASCII)
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_WORD = re.compile(r"[A-Za-z][a-z]{0,11}")
_SWITCH = re.compile(r"[01]|true|false|yes|no|on|off|none|null", re.IGNORECASE)
_SCHEME = re.compile(r"([A-Za-z][\w-]*) +(\S.*)")
_PARAMETER = re.compile(r"(?<=[?&#;])([\w.%\[\]-]{1,80})=([^&#]*)")
_PATH_PARAMETER = re.compile(r"(?<=;)([\w.-]{1,80})=([^;/]*)")
_USER = re.compile(r"^(\s*(?:[\w+.-]*:?/+)?).*@", re.DOTALL)
_URL_IN_TEXT = re.compile(
    r"(\b(?:https?|wss?|socks5)://)(?:[^/\s?,]*@|[^/\s@]*@)?([^\s?,]*)(?:\?[^\s,]*)?"
)
SHORTEST_DISTINCT = 6
_SOURCES = ("url.", "header.", "cookie.", "storage.", "http.", "proxy.")


class Credential(str):
    """A secret that a task holds without declaring it, such as the password in its address."""

    label: str
    """What stands before the value where it is used: a parameter's name, a user or a scheme."""
    distinct: bool
    """Whether the value is masked wherever it appears. If not, as `admin`, only after its label."""
    written: str = ""
    """The label and value as the start URL writes them, if the credential is from there."""
    origin: str = ""
    """The origin of the start URL, if the credential is from there."""
    confined: bool = True
    """Whether sending the value to another host is a leak. For a stored cookie it is not."""
    typed: bool = False
    """Whether the goal states the value, so that the agent may type its placeholder."""

    def __new__(cls, value: str, label: str = "", *, distinct: bool = True) -> Self:
        self = super().__new__(cls, value)
        self.label, self.distinct = label, distinct
        return self


def is_credential_name(name: str) -> bool:
    """Whether a parameter, header, cookie or field of this name always holds a credential."""
    return bool(_NAME.search(name))


def is_credential(name: str, value: str) -> bool:
    """Whether a named value is a credential. A `key` or `code` is one only if it looks random."""
    ambiguous = _AMBIGUOUS_NAME.search(name) and _OPAQUE.match(value)
    return bool(value and (_NAME.search(name) or ambiguous))


def is_credential_cookie(name: str, value: str) -> bool:
    """Whether a cookie that is sent in a header may sign its holder in."""
    return bool(_NAME.search(name) or _AMBIGUOUS_NAME.search(name) or _OPAQUE.fullmatch(value))


def is_plain(value: str, shortest: int = 8) -> bool:
    """Whether a value is so short, or so like a word, that a text may hold it by chance."""
    return len(value.strip()) < shortest or bool(_WORD.fullmatch(value))


def is_undeclared(name: str) -> bool:
    """Whether a secret's name, such as `url.token`, is that of a found credential."""
    return name.startswith(_SOURCES)


def credentials_of(url: str, *contexts: Mapping[str, Any]) -> dict[str, Credential]:
    """Return the credentials in a start URL and in options of Playwright's `new_context`.

    Each is named after its place, such as `url.token`, so another value gets the same name.
    """
    named: dict[str, Credential] = {}
    for place, value in (*_in_url(url), *(each for c in contexts for each in _in_context(c))):
        name = stem = re.sub(r"[^\w.-]+", "_", place.lower(), flags=re.ASCII)
        number = 1
        while name in named:
            name = f"{stem}.{(number := number + 1)}"
        if value.strip():
            named[name] = value
    return named


def redacted(url: object) -> str:
    """Return a URL for an error message, without its credentials even if it is malformed."""
    return redacted_parameters(_USER.sub(r"\1***@", str(url)))


def without_credentials(text: str) -> str:
    """Return a text with the user, password and query removed from each URL in it."""
    return _URL_IN_TEXT.sub(lambda url: url[1] + redacted_parameters(url[2]), text)


def redacted_parameters(url: str) -> str:
    """Return a URL, or its end, with `***` for each parameter's value that is a credential."""
    return _PARAMETER.sub(lambda p: f"{p[1]}=***" if any(_in_parameter(p)) else p[0], url)


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and port (unless default), or nothing if it has no host."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        return ""
    if not host or "\\" in parts.netloc:  # A browser ends the host at a backslash.
        return ""
    usual = port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{'' if usual else f':{port}'}"


def cookies_in(header: str, value: str) -> list[tuple[str, str]]:
    """Return the name and value of each cookie in a `cookie` or `set-cookie` header."""
    cookies = value.split(";")[: 1 if header == "set-cookie" else None]
    return [cookie.strip().partition("=")[::2] for cookie in cookies]


def basic_login(token: str) -> tuple[str, str] | None:
    """Return the user and password in the token of a Basic `Authorization` header, if valid."""
    try:
        user, colon, password = base64.b64decode(token).decode().partition(":")
    except ValueError:
        return None
    return (user, password) if colon else None


def _in_url(url: str) -> Iterator[tuple[str, Credential]]:
    """Yield the named credentials in a URL's login, path parameters, query and fragment."""
    parts = urlsplit(url)
    user, password = parts.username or "", parts.password or ""
    found = []
    for name, value in _in_login(unquote(user), unquote(password)):
        value.written = f"{user}:{password}@" if parts.password is not None else f"{user}@"
        found.append((name, value))
    rest = f"?{parts.query}#{parts.fragment}"
    for parameter in (*_PATH_PARAMETER.finditer(parts.path), *_PARAMETER.finditer(rest)):
        for name, value in _in_parameter(parameter):
            value.written = parameter[0]
            found.append((name, value))
    for name, value in found:
        value.origin = origin_of(url)
        yield f"url.{name}", value


def _in_parameter(parameter: re.Match[str]) -> Iterator[tuple[str, Credential]]:
    """Yield the credential that a URL parameter is, or those in a URL that it holds."""
    name, value = unquote(parameter[1]), unquote(parameter[2])
    if is_credential(name, value) or _JWT.fullmatch(value):
        if not _SWITCH.fullmatch(value):
            yield name, _named(name, value)
    else:  # It may be another address, as in `?next=`, or the route of a single-page app.
        for inner in _PARAMETER.finditer(value[:2000]):
            if is_credential(inner[1], inner[2]) and not _SWITCH.fullmatch(inner[2]):
                yield inner[1], _named(inner[1], unquote(inner[2]))


def _in_login(user: str, password: str) -> Iterator[tuple[str, Credential]]:
    """Yield a login's password, and its user name if that looks like an API key."""
    if _GENERATED.fullmatch(user) or (not password and _OPAQUE.fullmatch(user) and "@" not in user):
        yield "user", Credential(user)  # Some sites take an API key in the user's place.
    if password:
        yield "password", _certain(user, password)


def _in_context(options: Mapping[str, Any]) -> Iterator[tuple[str, Credential]]:
    """Yield the named credentials in a browser context's headers, logins and storage state."""
    for name, value in _mapping(options.get("extra_http_headers")).items():
        yield from _in_header(str(name), str(value).strip())
    for source, key in (("http", "http_credentials"), ("proxy", "proxy")):
        login = _mapping(options.get(key))
        for name, value in _in_login(*(str(login.get(k) or "") for k in ("username", "password"))):
            value.confined = source == "http"
            yield f"{source}.{name}", value
    for name, value in _in_storage(options.get("storage_state")):
        if value.distinct:
            value.confined = False
            yield name, value


def _in_header(name: str, value: str) -> Iterator[tuple[str, Credential]]:
    """Yield the named credentials in one of the extra headers that a browser context sends."""
    place, scheme = f"header.{name}", _SCHEME.fullmatch(value)
    label, token = scheme.groups() if scheme else (name, value)
    if name.lower() == "cookie":
        for key, text in cookies_in("cookie", value):
            if is_credential_cookie(key, text) and not _SWITCH.fullmatch(text):
                yield f"cookie.{key}", _named(key, unquote(text.strip('"')))
    elif label.lower() == "basic" and (login := basic_login(token)):
        for part, each in _in_login(*login):
            yield (place if part == "password" else f"{place}.{part}"), each
    elif label.lower() == "bearer" or name.lower().endswith("authorization"):
        yield place, _certain(label, token)
    elif _SWITCH.fullmatch(value):
        return
    elif is_credential_name(name):
        yield place, _certain(name, value)
    elif not (is_plain(value) or _PUBLIC_HEADER.search(name)) and (
        _AMBIGUOUS_NAME.search(name) or _GENERATED.fullmatch(value)
    ):
        yield place, _named(name, value)


def _in_storage(state: object) -> Iterator[tuple[str, Credential]]:
    """Yield the named credentials in the cookies and local storage of a storage state."""
    if isinstance(state, str | os.PathLike):
        with suppress(OSError, ValueError, RecursionError):  # Playwright reports a bad file.
            state = json.loads(Path(state).read_bytes())
    for cookie in _mappings(_mapping(state).get("cookies")):
        name, value = str(cookie.get("name")), unquote(str(cookie.get("value", "")).strip('"'))
        private = cookie.get("httpOnly") or name.lower().endswith("session")
        if (private and is_credential_cookie(name, value)) or _is_stored_credential(name, value):
            yield f"cookie.{name}", _named(name, value)
    for origin in _mappings(_mapping(state).get("origins")):
        for item in _mappings(origin.get("localStorage")):
            for name, value in _fields(str(item.get("name")), item.get("value")):
                if _is_stored_credential(name, value):
                    yield f"storage.{name}", _named(name, value)


def _fields(name: str, value: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield the named texts in a local storage value, which is often JSON."""
    if isinstance(value, str) and value.startswith(("{", '"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str):
        yield name, value
    for key, each in _mapping(value).items() if depth < 5 else ():
        yield from _fields(key, each, depth + 1)


def _is_stored_credential(name: str, value: str) -> bool:
    return is_credential(name, value) or bool(_JWT.fullmatch(value))


def _named(label: str, value: str) -> Credential:
    """Make a credential that only its name marks as one. It may be a word, as in `auth=google`."""
    if _CERTAIN_NAME.search(label):
        return _certain(label, value)
    return Credential(value, label, distinct=not is_plain(value, SHORTEST_DISTINCT))


def _certain(label: str, value: str) -> Credential:
    """Make a credential of a value that surely is one, even if it is a word."""
    common = value.lower() == label.lower() or (value.isalpha() and _NAME.fullmatch(value))
    return Credential(value, label, distinct=len(value) >= SHORTEST_DISTINCT and not common)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _mappings(values: object) -> Iterable[Mapping[str, Any]]:
    return map(_mapping, values) if isinstance(values, list | tuple) else ()
