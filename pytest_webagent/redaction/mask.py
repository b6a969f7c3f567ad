"""Show the agent one text in place of another: a placeholder for a secret, an alias for a site."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import urljoin

from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.redaction.credentials import SHORTEST_DISTINCT, Credential, is_plain, origin_of
from pytest_webagent.redaction.search import Finding, SecretSearch

SECRET = "<secret>"
"""The stand-in for a secret that is stored with no name."""
ANY_PLACEHOLDER = r"\{\{[\w.-]+\}\}"
_TYPED = {"fill": "value", "keyboard_type": "text", "keyboard_insert_text": "text"}
_ADDRESSED = {"goto": "url", "send_msg_to_user": "text"}
_SHORTEST_ENTRY = 4
_PLACEHOLDER = "placeholder"
_ALIAS = "alias"


def placeholder(name: str) -> str:
    """Return the text that stands for a secret: `{{name}}`."""
    return f"{{{{{name}}}}}"


def numbered(values: Iterable[str]) -> dict[str, str]:
    """Give names to secrets that have none, so that a `Mask` can take them."""
    return {f"secret.{number}": value for number, value in enumerate(values)}


def distinct_secrets(secrets: Mapping[str, str]) -> dict[str, str]:
    """Return the secrets that can be masked in any text, such as JSON, without harming it.

    A short declared value or a plain word is left out. An undeclared one needs its label anyway.
    """
    return {
        name: value
        for name, value in secrets.items()
        if isinstance(value, Credential) or not is_plain(value, SHORTEST_DISTINCT)
    }


class Mask:
    """Replaces a task's secrets and real addresses in text, and puts them back into actions."""

    def __init__(self, secrets: Mapping[str, str], aliases: Mapping[str, str]) -> None:
        """Take secrets by name, and `aliases` that give the shown address for each real one."""
        self._secrets = dict(secrets)
        self._search = SecretSearch(secrets)
        self._placeholders = _any_of(re.escape(placeholder(name)) for name in secrets)
        self._typed = {
            placeholder(name): value
            for name, value in _longest_first(secrets, 1)
            if not isinstance(value, Credential) or value.typed
        }
        self._aliases = {real.lower(): shown for real, shown in aliases.items()}
        self._addresses = _any_of(_address(real) for real, _ in _longest_first(aliases, 0))
        self._real_addresses = {shown: real for real, shown in aliases.items()}

    def __bool__(self) -> bool:
        return bool(self._secrets or self._aliases)

    @property
    def has_secrets(self) -> bool:
        return bool(self._secrets)

    @property
    def has_typed_secrets(self) -> bool:
        """Whether the agent may type any of the secrets."""
        return bool(self._typed)

    def hide(self, text: str) -> str:
        """Return a text with a placeholder for each secret, and an alias for each real address."""
        if not (self and text):
            return text
        aliases = [
            Finding(*found.span(), self._aliases.get(found[0].lower(), found[0]), form=_ALIAS)
            for found in (self._addresses.finditer(text) if self._aliases else ())
        ]
        return replaced(text, self._findings(text, aliases), _stand_in)

    def hide_split(self, text: str) -> str:
        """Mask a text as `hide` does, and also a secret that is spread over boxes, like a code."""
        if self._secrets:
            places = [index for index, character in enumerate(text) if not character.isspace()]
            found = [each for each in self.findings("".join(text.split())) if each.whole]
            spread = (f._replace(start=places[f.start], end=places[f.end - 1] + 1) for f in found)
            text = replaced(text, spread, _stand_in)
        return self.hide(text)

    def hide_as(self, text: str, stand_in: str) -> str:
        """Return the text with one fixed stand-in for every secret, in place of placeholders."""
        return replaced(text, self.findings(text), lambda _: stand_in)

    def hide_stream(self, chunks: Iterable[str]) -> Iterator[str]:
        """Hide the secrets in a text of any size, holding only a chunk of it at a time."""
        # No spelling of a secret, with the text that decides about it, is longer than this.
        reach = 512 + 32 * max(map(len, self._secrets.values()), default=0)
        text, done, source = "", 0, iter(chunks)
        while True:
            chunk = next(source, None)
            text += chunk or ""
            limit = len(text) if chunk is None else len(text) - reach
            for found in self.findings(text) if limit > done else ():
                if found.end > done and found.start < limit:
                    yield text[done : found.start] + placeholder(found.name)
                    done = found.end
            if limit > done:
                yield text[done:limit]
                done = limit
            if chunk is None:
                return
            text, done = text[max(done - reach, 0) :], min(done, reach)

    def hide_entry(self, text: str, *, full: bool = False) -> str:
        """Mask a field's value or a selection.

        Either can hold most of a secret, and a `full` field just the start of one.
        """
        for name, value in self._typed.items() if len(text) >= _SHORTEST_ENTRY else ():
            most = text in value and 3 * len(text) >= 2 * len(value)
            if most or (full and value.startswith(text)):
                return name
        return self.hide(text)

    def findings(self, text: str) -> list[Finding]:
        """Return where a text holds a secret or a telling part of one, in order and disjoint."""
        return self._findings(text, []) if self._secrets and text else []

    def shows_secret(self, text: str) -> bool:
        """Whether `hide` would mask a secret in the text, or a part of one."""
        return bool(self.findings(text))

    def carried_secrets(self, text: str) -> list[str]:
        """Return the names of the secrets that a text holds whole, in any encoding.

        Secrets that the browser may send to any host, such as stored cookies, are left out.
        """
        whole = {found.name for found in self._findings(text, [], whole=True)}
        return [
            name
            for name, value in self._secrets.items()
            if name in whole and (not isinstance(value, Credential) or value.confined)
        ]

    def has_placeholder(self, text: str) -> bool:
        """Whether a secret has been masked in the text."""
        return bool(self._placeholders.search(text))

    def types_secret(self, revealed: Action) -> bool:
        """Whether an action, with its placeholders already revealed, types a whole secret."""
        text = revealed.arguments.get(_TYPED.get(revealed.name, ""), "")
        return bool(self._findings(text, [], whole=True))

    def reveal(self, action: Action, here: str = "") -> Action:
        """Return an action with real values for its placeholders and aliases, for the page.

        `here` is the URL of the agent's page. A secret is only ever typed, or put back where the
        start URL has it. Typing the placeholder of any other credential is an ActionError.
        """
        typing = action.arguments.get(_TYPED.get(action.name, ""), "")
        for shown in map(placeholder, self._secrets):
            if shown in typing and shown not in self._typed:
                raise ActionError(f"{shown} cannot be typed: it is not among the task's secrets")
        for names, table in ((_TYPED, self._typed), (_ADDRESSED, self._real_addresses)):
            if name := names.get(action.name):
                text = _substituted(action.arguments[name], table)
                if action.name == "goto":
                    text = self._with_credentials(text, here)
                return Action(action.name, **{**action.arguments, name: text})
        return action

    def _with_credentials(self, url: str, here: str) -> str:
        """Put the start address's credentials back, if `url` is on the same origin."""
        for value in self._secrets.values():
            if isinstance(value, Credential) and value.written:
                shown = re.escape(self.hide(value.written))
                before = "(?<=://)" if value.written.endswith("@") else "(?<=[?&#;])"
                if found := re.search(before + shown, url):
                    real = url[: found.start()] + value.written + url[found.end() :]
                    url = real if _leads_to(value.origin, real, here) else url
        return url

    def _findings(self, text: str, more: list[Finding], *, whole: bool = False) -> list[Finding]:
        """Return the secrets in a text merged with `more`, in order and outside placeholders."""
        found = [each for each in self._search.find(text) if each.whole or not whole] + more
        if not found:
            return found
        # A placeholder stands for itself, so that hiding twice changes nothing.
        kept = [
            Finding(*p.span(), "", form=_PLACEHOLDER) for p in self._placeholders.finditer(text)
        ]
        apart, end = [], 0
        for each in sorted(kept + found, key=lambda f: (f.start, -f.end, not f.whole)):
            if each.end > end:
                apart.append(each._replace(start=max(each.start, end)))
                end = each.end
        return [each for each in apart if each.form != _PLACEHOLDER]


def replaced(text: str, findings: Iterable[Finding], stand_in: Callable[[Finding], str]) -> str:
    """Return a text with a stand-in for each finding. The findings are in order and disjoint."""
    pieces, done = [], 0
    for found in findings:
        pieces += [text[done : found.start], stand_in(found)]
        done = found.end
    return "".join([*pieces, text[done:]])


def _stand_in(found: Finding) -> str:
    return found.name if found.form == _ALIAS else placeholder(found.name)


def _leads_to(origin: str, url: str, here: str) -> bool:
    """Whether a URL, resolved against the page at `here`, is on the given origin."""
    try:
        return "\\" not in url and origin_of(urljoin(here, url.strip())) == origin
    except ValueError:
        return False


def _longest_first(table: Mapping[str, str], column: int) -> list[tuple[str, str]]:
    return sorted(table.items(), key=lambda row: -len(row[column]))


def _address(text: str) -> str:
    """Return a pattern for an address that does not take port 80 for the start of port 8023."""
    return re.escape(text) + (r"(?!\d)" if text[-1:].isdigit() else "")


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def _substituted(text: str, table: Mapping[str, str]) -> str:
    """Replace each key of a table in a text with its value, longest key first."""
    pattern = "|".join(_address(key) for key, _ in _longest_first(table, 0))
    return re.sub(pattern, lambda found: table[found[0]], text) if table else text
