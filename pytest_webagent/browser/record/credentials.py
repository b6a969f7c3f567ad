"""Find the credentials in a site's traffic, and keep them out of what is stored."""

import html
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote, unquote_plus

from pytest_webagent.redaction.credentials import (
    basic_login,
    is_credential,
    is_credential_cookie,
    is_credential_name,
    is_plain,
    is_undeclared,
)
from pytest_webagent.redaction.mask import Mask, replaced
from pytest_webagent.redaction.search import Finding, spelled, spellings

REMOVED = "REDACTED"
Headers = list[dict[str, str]]

_KEPT_HEADER = re.compile(
    r"content-(?!length|encoding|md5|digest).*|location|refresh|link|accept-ranges|x-frame-options"
    r"|access-control-allow-.*|access-control-expose-headers|cross-origin-.*|x-content-type-options"
    r"|referrer-policy|hx-.*|x-inertia.*|turbo-.*|x-total-.*",
    re.IGNORECASE,
)
_JSON_FIELD = re.compile(r'(?P<head>"(?P<name>[\w.-]{1,60})"\s*:\s*")(?P<value>(?:[^"\\]|\\.)*+)')
_FORM_FIELD = re.compile(
    r"(?P<head>(?:^|[?&#;])(?P<name>[\w.%\[\]-]{1,80})=)(?P<value>[^&#\s\"'<>]*)"
)
_PART = re.compile(r'(?P<head>; name="(?P<name>[^"\r]{1,80})"\r\n\r\n)(?P<value>[^\r]*)')
_TAG = re.compile(r"<(?:input|meta)\b[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(name|type|value|content)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""", re.I)
_USER = re.compile(r"(?<=://)[^/@\s\"'<>:]*:[^/@\s\"'<>]*@")

_MARK = re.compile(r"WEBAGENT~([\w.-]+)~(\w+)~")
_FORMS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "url": lambda value: quote(value, safe=""),
    "html": html.escape,
    "json": lambda value: json.dumps(value)[1:-1],
}


class Credentials:
    """A task's secret becomes a mark that a replay fills in again. Any other is gone for good."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets, self._mask = secrets, Mask(secrets, {})
        self._values: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def learn(self, value: str) -> None:
        """A short value or a plain word stays where it is part of a page: it may mean anything."""
        if not (
            is_plain(value) or value == REMOVED or value in self._values or self._is_secret(value)
        ):
            self._values.add(value)
            self._pattern = None

    def learn_field(self, name: str, value: str) -> None:
        if is_credential(name, value):
            self.learn(value)

    def learn_headers(self, headers: Iterable[Mapping[str, str]]) -> None:
        for header in headers:
            name, value = header["name"].lower(), header["value"]
            if name.endswith("cookie"):
                cookies = value.split(";")[: 1 if name == "set-cookie" else None]
                for key, _, text in (cookie.strip().partition("=") for cookie in cookies):
                    if is_credential_cookie(key, text):
                        self.learn(unquote(text.strip('"')))
            elif name in ("location", "referer"):
                self.learn_request(value)
            else:
                scheme, _, token = value.partition(" ")
                self.learn_field(name, token or value)
                if scheme.lower() == "basic" and (login := basic_login(token)):
                    self.learn(login[1])

    def learn_request(self, text: str) -> None:
        """From an address, or the body of a request."""
        for pattern in (_JSON_FIELD, _FORM_FIELD, _PART):
            for field in pattern.finditer(text):
                self.learn_field(unquote(field["name"]), _decoded(field))

    def learn_response(self, text: str, content_type: str) -> None:
        if "json" in content_type or "html" in content_type:
            for field in _JSON_FIELD.finditer(text):
                if " " not in field["value"] and is_credential_name(field["name"]):
                    self.learn(_decoded(field))
            for tag in map(_attributes, _TAG.findall(text)):
                name = "password" if tag.get("type") == "password" else tag.get("name", "")
                self.learn_field(name, html.unescape(tag.get("value") or tag.get("content", "")))

    def text(self, text: str) -> str:
        def mark(found: Finding) -> str:
            form = found.form or _form(text[found.start : found.end], self._secrets[found.name])
            return f"WEBAGENT~{found.name}~{form}~"

        text = replaced(text, self._mask.findings(text), mark)
        if self._values and self._pattern is None:
            known = sorted(self._values, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(spellings, known)), re.IGNORECASE)
        return self._pattern.sub(REMOVED, text) if self._pattern else text

    def request(self, text: str) -> str:
        """An address or a request's body. There a credential goes by its name, however short."""
        return _without_named(self.text(_USER.sub("", text)))

    def response(self, text: str) -> str:
        def blank(tag: re.Match[str]) -> str:
            """A password that the page fills in keeps its length, which the tree shows."""
            found = _attributes(tag[0])
            if found.get("type") != "password" or self._is_secret(value := found.get("value", "")):
                return tag[0]
            stars = f'value="{"*" * len(html.unescape(value))}"'
            return _ATTRIBUTE.sub(lambda a: stars if a[1].lower() == "value" else a[0], tag[0])

        return self.text(_TAG.sub(blank, text))

    def headers(self, headers: Iterable[Mapping[str, str]]) -> Headers:
        """By allow-list. A cookie that scripts can read keeps its name: they may look for it."""
        kept = []
        for name, value in ((header["name"].lower(), header["value"]) for header in headers):
            if name == "set-cookie" and "httponly" not in value.lower():
                value = re.sub(r"(?m)^([^=;]*=)[^;\n]+", rf"\1{REMOVED}", value)
            elif not _KEPT_HEADER.fullmatch(name):
                continue
            kept.append({"name": name, "value": self.request(value)})
        return kept

    def restore(self, text: str) -> str:
        def value(mark: re.Match[str]) -> str:
            if (secret := self._secrets.get(mark[1])) is None:
                return REMOVED if is_undeclared(mark[1]) else mark[0]
            return (
                _FORMS[mark[2]](secret)
                if mark[2] in _FORMS
                else spelled(mark[2], secret) or mark[0]
            )

        return _MARK.sub(value, text)

    def _is_secret(self, value: str) -> bool:
        return self._mask.shows_secret(value)


def comparable(text: str) -> str:
    """A stored or live request, without what depends on the values of its credentials.

    How a secret was escaped depends on its value, which a replay need not know. A HAR may also
    have lost a credential for good where a live request has a mark.
    """
    text = _MARK.sub(lambda m: REMOVED if is_undeclared(m[1]) else f"WEBAGENT~{m[1]}~plain~", text)
    return _without_named(text)


def _without_named(text: str) -> str:
    """A request without the values of its parameters and fields that are named like credentials."""

    def blank(field: re.Match[str]) -> str:
        value = field["value"]
        goes = is_credential(unquote(field["name"]), value) and not _MARK.fullmatch(value)
        return field["head"] + (REMOVED if goes else value)

    for pattern in (_JSON_FIELD, _FORM_FIELD, _PART):
        text = pattern.sub(blank, text)
    return text


def _form(found: str, value: str) -> str:
    if found.lower() == value.lower():
        return "plain"
    if unquote_plus(found) == value or unquote(found) == value:
        return "url"
    return "html" if html.unescape(found) == value else "json" if "\\" in found else "url"


def _decoded(field: re.Match[str]) -> str:
    with suppress(ValueError):
        if field.re is _JSON_FIELD:
            return str(json.loads(f'"{field["value"]}"'))
    return unquote_plus(field["value"]) if field.re is _FORM_FIELD else field["value"]


def _attributes(tag: str) -> dict[str, str]:
    return {name.lower(): value.strip("\"'") for name, value in _ATTRIBUTE.findall(tag)}
