"""Keep credentials out of a cassette: what is stored of a call, and how sign-ins are replayed."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pytest_webagent.cassettes.content import map_text
from pytest_webagent.cassettes.messages import Headers, Recording, Request, Response
from pytest_webagent.cassettes.replies import substitute
from pytest_webagent.core.text import without_ports
from pytest_webagent.redaction import traffic
from pytest_webagent.redaction.credentials import Credential
from pytest_webagent.redaction.mask import SECRET, Mask, distinct_secrets, numbered
from pytest_webagent.redaction.search import KnownValues

_REQUEST_HEADERS = {"content-type", "anthropic-version", "anthropic-beta"}
_RESPONSE_HEADERS = {"content-type", "location"}
_QUERY_BESIDE_A_BODY = {"api-version", "alt", "beta"}
_SIGN_IN_URL = re.compile(
    r"^https?://(?:login\.microsoftonline\.\w+|(?:sts|oidc|portal\.sso)\.[\w.-]*amazonaws\.com"
    r"|(?:oauth2|sts|iamcredentials)\.googleapis\.com|metadata\.google\.internal|169\.254\.[\d.]+)"
    r"[:/]|/\.well-known/openid-configuration"
)


def asks_for_token(request: Request, content: Any) -> bool:
    """Whether a request asks for an OAuth 2 token."""
    in_body = isinstance(content, dict) and "grant_type" in content
    parts = urlsplit(request.url)
    return in_body or "grant_type=" in parts.query or parts.path.endswith("/oauth2/token")


def signs_in(request: Request, content: Any) -> bool:
    """Whether a request is part of signing in to a provider, and so is never recorded."""
    return asks_for_token(request, content) or bool(_SIGN_IN_URL.search(request.url))


def stand_in_token() -> Response:
    """Return a dummy token response. It expires at once, so no client goes on to use it live."""
    token = {"access_token": "replayed", "token_type": "Bearer", "expires_in": 1}
    return Response(200, [("content-type", "application/json")], json.dumps(token).encode())


class Secrets:
    """The values to keep out of a cassette: the task's own, and those learned from its calls."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        given = list(values)
        distinct = (each for each in given if not isinstance(each, Credential) or each.distinct)
        self._known = KnownValues(SECRET, distinct, exact=True)
        # An agent that reads the page itself can send a secret in any form that the page has.
        self._mask = Mask(distinct_secrets(numbered(given)), {})

    @property
    def spellings(self) -> frozenset[str]:
        """Every value known so far, plain and escaped."""
        return self._known.values

    def learn_request(self, request: Request, content: Any) -> None:
        """Add the credentials of a request, whose parsed body is `content`."""
        self._known.add(*traffic.in_api_message(request.url, request.headers, content))

    def learn_response(self, response: Response) -> None:
        """Add the credentials of a response, such as a new token or a cookie."""
        content = None
        with suppress(ValueError, RecursionError):
            content = json.loads(response.body)
        self._known.add(*traffic.in_api_message("", response.headers, content))

    def text(self, text: str) -> str:
        """Return a text with `<secret>` for each known value."""
        return self._mask.hide_as(self._known.hide(text), SECRET)

    def body(self, body: bytes) -> bytes:
        """Return a response's body with `<secret>` for each known value, even a streamed one."""
        if not self.spellings:
            return body
        body = substitute(body, self._known.pattern, lambda match: SECRET)
        for value in self.spellings:  # In a JSON key, or among bytes that are not text.
            if len(value) >= 12 and not value.isdigit():
                body = body.replace(value.encode(errors="replace"), SECRET.encode())
        return body

    def recording(self, recording: Recording) -> Recording:
        """Return a recorded call with `<secret>` for each known value in it."""
        response = recording.response
        headers = [(name, self.text(value)) for name, value in response.headers]
        return replace(
            recording,
            url=self.text(recording.url),
            headers=map_text(dict(recording.headers), self.text),
            content=map_text(recording.content, self.text),
            response=Response(response.status, headers, self.body(response.body)),
        )


def without_credential_fields(content: Any) -> Any:
    """Return a request's JSON body with `<secret>` for each top-level credential field."""
    fields = traffic.credential_fields(content)
    return {**content, **dict.fromkeys(fields, SECRET)} if fields else content


def public_url(url: str, *, has_body: bool = False) -> str:
    """Return a URL as a cassette stores it: without credentials, account ids or a local port."""
    parts = urlsplit(url)
    query = [
        (name, without_ports(value))
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
        if (name in _QUERY_BESIDE_A_BODY if has_body else not traffic.is_private_api_name(name))
    ]
    return parts._replace(
        netloc=without_ports(parts.netloc.rpartition("@")[2]),
        path=traffic.ACCOUNT_IN_PATH.sub(rf"\1{SECRET}", parts.path),
        query=urlencode(query),
        fragment="",
    ).geturl()


def public_request_headers(headers: Headers) -> dict[str, str]:
    """Return the few request headers that a cassette stores, without a multipart boundary."""
    kept = {name.lower(): value for name, value in headers if name.lower() in _REQUEST_HEADERS}
    return {name: re.sub(r";\s*boundary=[^;]*", "", kept[name]) for name in sorted(kept)}


def public_response_headers(headers: Headers) -> Headers:
    """Return the few response headers that a cassette stores."""
    kept = {name.lower(): value for name, value in headers if name.lower() in _RESPONSE_HEADERS}
    if "location" in kept:
        kept["location"] = public_url(kept["location"])
    return sorted(kept.items())
