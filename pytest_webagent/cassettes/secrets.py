"""Find the credentials in an episode's calls, and keep them out of what is stored."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from pytest_webagent.cassettes.content import map_text
from pytest_webagent.cassettes.messages import Headers, Recording, Request, Response
from pytest_webagent.cassettes.replies import substitute
from pytest_webagent.core.portable import without_ports
from pytest_webagent.redaction.credentials import (
    Credential,
    basic_login,
    is_credential_name,
    is_plain,
)
from pytest_webagent.redaction.mask import Mask, distinct_secrets, replaced

SECRET = "<secret>"
_REQUEST_HEADERS = {"content-type", "anthropic-version", "anthropic-beta"}
_RESPONSE_HEADERS = {"content-type", "location"}
_QUERY_BESIDE_A_BODY = {"api-version", "alt", "beta"}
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
_ACCOUNT_IN_PATH = re.compile(r"(/(?:projects|organizations|accounts)/)([^/]+)(?=/)")
_SIGN_IN_URL = re.compile(
    r"^https?://(?:login\.microsoftonline\.\w+|(?:sts|oidc|portal\.sso)\.[\w.-]*amazonaws\.com"
    r"|(?:oauth2|sts|iamcredentials)\.googleapis\.com|metadata\.google\.internal|169\.254\.[\d.]+)"
    r"[:/]|/\.well-known/openid-configuration"
)


def asks_for_token(request: Request, content: Any) -> bool:
    """Whether this is an OAuth 2 token request."""
    in_body = isinstance(content, dict) and "grant_type" in content
    parts = urlsplit(request.url)
    return in_body or "grant_type=" in parts.query or parts.path.endswith("/oauth2/token")


def signs_in(request: Request, content: Any) -> bool:
    return asks_for_token(request, content) or bool(_SIGN_IN_URL.search(request.url))


def stand_in_token() -> Response:
    """It expires at once, so that a client which outlives the replay does not use it live."""
    token = {"access_token": "replayed", "token_type": "Bearer", "expires_in": 1}
    return Response(200, [("content-type", "application/json")], json.dumps(token).encode())


class Secrets:
    """The values to keep out of a cassette: the task's own, and those learned from its calls."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.spellings: frozenset[str] = frozenset()
        self._pattern = re.compile("(?!)")
        given = list(values)
        # An agent that reads the page itself can send a secret in any form that the page has.
        self._mask = Mask(distinct_secrets({f"secret.{n}": v for n, v in enumerate(given)}), {})
        for value in given:
            if not isinstance(value, Credential) or value.distinct:
                self.add(value)

    def add(self, value: str) -> None:
        if value and value not in self.spellings:
            self.spellings |= {value, json.dumps(value)[1:-1], quote_plus(value, errors="replace")}
            self.spellings |= {quote(value, safe="", errors="replace")}
            known = sorted(self.spellings | {SECRET}, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, known)))

    def learn_request(self, request: Request, content: Any) -> None:
        parts = urlsplit(request.url)
        self._suspect(unquote(parts.username or ""), unquote(parts.password or ""))
        self._suspect(*(match[2] for match in _ACCOUNT_IN_PATH.finditer(parts.path)))
        self._learn([*request.headers, *parse_qsl(parts.query)], content)

    def learn_response(self, response: Response) -> None:
        content = None
        with suppress(ValueError, RecursionError):
            content = json.loads(response.body)
        self._learn(response.headers, content)

    def _learn(self, named: Headers, content: Any) -> None:
        for name, value in named:
            name = name.lower()
            if name.endswith("cookie"):
                cookies = value.split(";")[: 1 if name == "set-cookie" else None]
                self._suspect(*(cookie.partition("=")[2].strip(' "') for cookie in cookies))
            elif _is_private(name):
                scheme, _, token = value.partition(" ")
                self._suspect(token or value)
                if name.endswith(("authorization", "key")) and _SHORT_KEY.fullmatch(token or value):
                    self.add(token or value)
                if scheme.lower() == "basic":
                    self._suspect(*basic_login(token) or ())
        # Only the top level: deeper down, a "password" is what the agent is to type into a page.
        for name, value in content.items() if isinstance(content, dict) else ():
            if isinstance(value, str) and _CREDENTIAL_FIELD.fullmatch(name):
                self._suspect(value)

    def _suspect(self, *values: str) -> None:
        for value in values:
            # Keyless servers take any word, such as "test". Scrubbing it would change the replies.
            if not is_plain(value):
                self.add(value)

    def text(self, text: str) -> str:
        text = self._pattern.sub(SECRET, text) if self.spellings else text
        return replaced(text, self._mask.findings(text), lambda _: SECRET)

    def body(self, body: bytes) -> bytes:
        if not self.spellings:
            return body
        body = substitute(body, self._pattern, lambda match: SECRET)
        for value in self.spellings:  # In a JSON key, or among bytes that are not text.
            if len(value) >= 12 and not value.isdigit():
                body = body.replace(value.encode(errors="replace"), SECRET.encode())
        return body

    def recording(self, recording: Recording) -> Recording:
        response = recording.response
        headers = [(name, self.text(value)) for name, value in response.headers]
        return replace(
            recording,
            url=self.text(recording.url),
            headers=map_text(dict(recording.headers), self.text),
            content=map_text(recording.content, self.text),
            response=Response(response.status, headers, self.body(response.body)),
        )


def _is_private(name: str) -> bool:
    return is_credential_name(name) or bool(_PRIVATE_NAME.search(name))


def without_credential_fields(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    return {
        name: SECRET if isinstance(value, str) and _CREDENTIAL_FIELD.fullmatch(name) else value
        for name, value in content.items()
    }


def public_url(url: str, *, has_body: bool = False) -> str:
    parts = urlsplit(url)
    query = [
        (name, without_ports(value))
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
        if (name in _QUERY_BESIDE_A_BODY if has_body else not _is_private(name))
    ]
    return parts._replace(
        netloc=without_ports(parts.netloc.rpartition("@")[2]),
        path=_ACCOUNT_IN_PATH.sub(rf"\1{SECRET}", parts.path),
        query=urlencode(query),
        fragment="",
    ).geturl()


def public_request_headers(headers: Headers) -> dict[str, str]:
    kept = {name.lower(): value for name, value in headers if name.lower() in _REQUEST_HEADERS}
    return {name: re.sub(r";\s*boundary=[^;]*", "", kept[name]) for name in sorted(kept)}


def public_response_headers(headers: Headers) -> Headers:
    kept = {name.lower(): value for name, value in headers if name.lower() in _RESPONSE_HEADERS}
    if "location" in kept:
        kept["location"] = public_url(kept["location"])
    return sorted(kept.items())
