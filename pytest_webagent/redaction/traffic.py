"""Recognise the credentials in HTTP messages: a model provider's API calls, and a site's traffic.

The rules differ. To a provider every `key` is secret, and so is the id of an account. On a site
such names mostly hold data that the page needs.
"""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

from pytest_webagent.redaction.credentials import (
    basic_login,
    cookies_in,
    is_credential,
    is_credential_cookie,
    is_credential_name,
    is_plain,
)

# A provider's requests name no other kind of key, and the ids of an account are private too.
_PRIVATE_NAME = re.compile(
    r"(?:key|assertion|cookie"
    r"|(?:organi[sz]ation|(?:\b|_)org|project|account|tenant|workspace|session)(?:[-_]?id)?"
    r"|(?:client|app)[-_]?id)$",
    re.IGNORECASE,
)
_CREDENTIAL_FIELD = re.compile(
    r"(?:(?:access|refresh|id|session|auth|subject)_?)?token|(?:client_?)?(?:secret|assertion)"
    r"|api_?key|password|secret_?access_?key|organization|(?:organization|org|project)_?id",
    re.IGNORECASE,
)
# A short key such as sk-1234 is no placeholder word, and no text holds it by chance.
_SHORT_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,7}")
ACCOUNT_IN_PATH = re.compile(r"(/(?:projects|organizations|accounts)/)([^/]+)(?=/)")

_JSON_FIELD = re.compile(r'(?P<head>"(?P<name>[\w.-]{1,60})"\s*:\s*")(?P<value>(?:[^"\\]|\\.)*+)')
_FORM_FIELD = re.compile(
    r"(?P<head>(?:^|[?&#;])(?P<name>[\w.%\[\]-]{1,80})=)(?P<value>[^&#\s\"'<>]*)"
)
_PART = re.compile(r'(?P<head>; name="(?P<name>[^"\r]{1,80})"\r\n\r\n)(?P<value>[^\r]*)')
_TAG = re.compile(r"<(?:input|meta)\b[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(name|type|value|content)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""", re.I)
_USER = re.compile(r"(?<=://)[^/@\s\"'<>:]*:[^/@\s\"'<>]*@")


def is_private_api_name(name: str) -> bool:
    """Whether a header or query parameter of a provider's API holds a key or an account's id."""
    return is_credential_name(name) or bool(_PRIVATE_NAME.search(name))


def api_keys_in(headers: Iterable[tuple[str, str]]) -> list[str]:
    """Return each word of the headers that authorise an API call, however short or plain it is."""
    return [word for name, value in headers if _is_key_header(name) for word in value.split()]


def credential_fields(content: object) -> dict[str, str]:
    """Return the fields of an API call's JSON body that hold a credential."""
    # Only the top level: deeper down, a "password" is what the agent is to type into a page.
    fields = content.items() if isinstance(content, dict) else ()
    return {k: v for k, v in fields if isinstance(v, str) and _CREDENTIAL_FIELD.fullmatch(k)}


def in_api_message(url: str, headers: Iterable[tuple[str, str]], content: object) -> list[str]:
    """Return the credentials in the URL, headers and JSON body of an API request or response."""
    parts, short_keys = urlsplit(url), []
    found = [unquote(parts.username or ""), unquote(parts.password or "")]
    found += [match[2] for match in ACCOUNT_IN_PATH.finditer(parts.path)]
    found += credential_fields(content).values()
    for name, value in [*headers, *parse_qsl(parts.query)]:
        if name.lower().endswith("cookie"):
            found += [text.strip(' "') for _, text in cookies_in(name.lower(), value)]
        elif is_private_api_name(name.lower()):
            token, login = _token_and_login(value)
            found += [token, *login]
            if _is_key_header(name) and _SHORT_KEY.fullmatch(token):
                short_keys.append(token)
    # Keyless servers take any word, such as "test". Scrubbing it would change the replies.
    return [value for value in found if not is_plain(value)] + short_keys


def in_site_header(name: str, value: str) -> Iterator[str]:
    """Yield the credentials in one header of a site's request or response."""
    name = name.lower()
    if name.endswith("cookie"):
        for key, text in cookies_in(name, value):
            if is_credential_cookie(key, text):
                yield unquote(text.strip('"'))
    elif name in ("location", "referer"):
        yield from in_site_request(value)
    else:
        token, login = _token_and_login(value)
        if is_credential(name, token):
            yield token
        yield from login[1:]


def in_site_request(text: str) -> Iterator[str]:
    """Yield the credentials in a URL, or in a request's JSON, form or multipart body."""
    for pattern in (_JSON_FIELD, _FORM_FIELD, _PART):
        for field in pattern.finditer(text):
            if is_credential(unquote(field["name"]), value := _decoded(field)):
                yield value


def in_site_response(text: str) -> Iterator[str]:
    """Yield the credentials in the JSON fields, inputs and meta tags of a response's body."""
    for field in _JSON_FIELD.finditer(text):
        if " " not in field["value"] and is_credential_name(field["name"]):
            yield _decoded(field)
    for tag in map(_attributes, _TAG.findall(text)):
        name = "password" if tag.get("type") == "password" else tag.get("name", "")
        if is_credential(name, value := html.unescape(tag.get("value") or tag.get("content", ""))):
            yield value


def without_logins(text: str) -> str:
    """Return a text without the `user:password@` of each URL in it."""
    return _USER.sub("", text)


def without_named_values(text: str, stand_in: str, keep: Callable[[str], object]) -> str:
    """Replace the value of each field named like a credential in a request, unless it is kept."""

    def blank(field: re.Match[str]) -> str:
        value = field["value"]
        goes = is_credential(unquote(field["name"]), value) and not keep(value)
        return field["head"] + (stand_in if goes else value)

    for pattern in (_JSON_FIELD, _FORM_FIELD, _PART):
        text = pattern.sub(blank, text)
    return text


def without_filled_passwords(page: str, keep: Callable[[str], object]) -> str:
    """Replace the value of each password input in HTML with stars, unless it is kept."""

    def blank(tag: re.Match[str]) -> str:
        found = _attributes(tag[0])
        if found.get("type") != "password" or keep(value := found.get("value", "")):
            return tag[0]
        stars = f'value="{"*" * len(html.unescape(value))}"'  # An observation shows the length.
        return _ATTRIBUTE.sub(lambda a: stars if a[1].lower() == "value" else a[0], tag[0])

    return _TAG.sub(blank, page)


def _is_key_header(name: str) -> bool:
    return name.lower().endswith(("authorization", "key"))


def _token_and_login(value: str) -> tuple[str, tuple[str, ...]]:
    """Return a header's value without its scheme and, for Basic, the user and password in it."""
    scheme, _, token = value.partition(" ")
    return token or value, (scheme.lower() == "basic" and basic_login(token)) or ()


def _decoded(field: re.Match[str]) -> str:
    """Return the value of a matched JSON, form or multipart field, without its escapes."""
    with suppress(ValueError):
        if field.re is _JSON_FIELD:
            return str(json.loads(f'"{field["value"]}"'))
    return unquote_plus(field["value"]) if field.re is _FORM_FIELD else field["value"]


def _attributes(tag: str) -> dict[str, str]:
    return {name.lower(): value.strip("\"'") for name, value in _ATTRIBUTE.findall(tag)}
