"""Keep a site's credentials out of a stored HAR or Playwright trace."""

import html
import json
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote, unquote, unquote_plus

from pytest_webagent.redaction import traffic
from pytest_webagent.redaction.credentials import is_credential, is_plain, is_undeclared
from pytest_webagent.redaction.mask import Mask, replaced
from pytest_webagent.redaction.search import Finding, KnownValues, spelled

REMOVED = "REDACTED"
Headers = list[dict[str, str]]

_KEPT_HEADER = re.compile(
    r"content-(?!length|encoding|md5|digest).*|location|refresh|link|accept-ranges|x-frame-options"
    r"|access-control-allow-.*|access-control-expose-headers|cross-origin-.*|x-content-type-options"
    r"|referrer-policy|hx-.*|x-inertia.*|turbo-.*|x-total-.*",
    re.IGNORECASE,
)

_MARK = re.compile(r"WEBAGENT~([\w.-]+)~(\w+)~")
_FORMS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "url": lambda value: quote(value, safe=""),
    "html": html.escape,
    "json": lambda value: json.dumps(value)[1:-1],
}


class Credentials:
    """Scrubs one episode's traffic of the task's secrets and the credentials that it learns.

    A task's secret becomes a mark that a replay fills in again. Any other is removed for good.
    """

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets, self._mask = secrets, Mask(secrets, {})
        self._learned = KnownValues(REMOVED)

    def learn(self, *values: str) -> None:
        """Add credentials to remove. A short value or plain word is ignored: a page may need it."""
        for value in set(values) - self._learned.values - {REMOVED}:
            if not (is_plain(value) or self._mask.shows_secret(value)):
                self._learned.add(value)

    def learn_field(self, name: str, value: str) -> None:
        """Add a field's value if the field's name marks it as a credential."""
        if is_credential(name, value):
            self.learn(value)

    def learn_headers(self, headers: Iterable[Mapping[str, str]]) -> None:
        """Add the credentials in a HAR's list of headers."""
        for header in headers:
            self.learn(*traffic.in_site_header(header["name"], header["value"]))

    def learn_request(self, text: str) -> None:
        """Add the credentials in a URL or in the body of a request."""
        self.learn(*traffic.in_site_request(text))

    def learn_response(self, text: str, content_type: str) -> None:
        """Add the credentials in the body of a JSON or HTML response."""
        if "json" in content_type or "html" in content_type:
            self.learn(*traffic.in_site_response(text))

    def text(self, text: str) -> str:
        """Return a text with a mark for each of the task's secrets, and no learned credential."""

        def mark(found: Finding) -> str:
            form = found.form or _form(text[found.start : found.end], self._secrets[found.name])
            return f"WEBAGENT~{found.name}~{form}~"

        return self._learned.hide(replaced(text, self._mask.findings(text), mark))

    def request(self, text: str) -> str:
        """Scrub a URL or request body, where a field's name marks a credential of any length."""
        text = self.text(traffic.without_logins(text))
        return traffic.without_named_values(text, REMOVED, _MARK.fullmatch)

    def response(self, text: str) -> str:
        """Scrub a response's body, including any password that the page fills in."""
        return self.text(traffic.without_filled_passwords(text, self._mask.shows_secret))

    def headers(self, headers: Iterable[Mapping[str, str]]) -> Headers:
        """Return the allow-listed headers, scrubbed. A cookie that scripts read keeps its name."""
        kept = []
        for name, value in ((header["name"].lower(), header["value"]) for header in headers):
            if name == "set-cookie" and "httponly" not in value.lower():
                value = re.sub(r"(?m)^([^=;]*=)[^;\n]+", rf"\1{REMOVED}", value)
            elif not _KEPT_HEADER.fullmatch(name):
                continue
            kept.append({"name": name, "value": self.request(value)})
        return kept

    def restore(self, text: str) -> str:
        """Return a stored text with the task's current secrets in place of their marks."""

        def value(mark: re.Match[str]) -> str:
            if (secret := self._secrets.get(mark[1])) is None:
                return REMOVED if is_undeclared(mark[1]) else mark[0]
            return (
                _FORMS[mark[2]](secret)
                if mark[2] in _FORMS
                else spelled(mark[2], secret) or mark[0]
            )

        return _MARK.sub(value, text)


def comparable(text: str) -> str:
    """Return a stored or live request without what depends on the values of its credentials.

    How a secret was escaped depends on its value, which a replay need not know. A HAR may also
    have lost a credential for good where a live request has a mark.
    """
    text = _MARK.sub(lambda m: REMOVED if is_undeclared(m[1]) else f"WEBAGENT~{m[1]}~plain~", text)
    return traffic.without_named_values(text, REMOVED, _MARK.fullmatch)


def _form(found: str, value: str) -> str:
    """Return how a found text escapes a secret: "plain", "url", "html" or "json"."""
    if found.lower() == value.lower():
        return "plain"
    if unquote_plus(found) == value or unquote(found) == value:
        return "url"
    return "html" if html.unescape(found) == value else "json" if "\\" in found else "url"
