"""The addresses of one copy of a benchmark's sites, from the variables that upstream reads."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.task import is_address

ALIASES = {
    "classifieds": "http://classifieds.com",
    "gitlab": "http://gitlab.com",
    "homepage": "http://homepage.com",
    "map": "http://openstreetmap.org",
    "reddit": "http://reddit.com",
    "shopping": "http://onestopmarket.com",
    "shopping_admin": "http://luma.com/admin",
    "wikipedia": "http://wikipedia.org",
}
RESET_URL = "full_reset"
RESET_TOKEN = "classifieds_reset_token"
_SHAREABLE = ("homepage", "map", "wikipedia", "wiki", "news", RESET_TOKEN)
_WIKIPEDIA_PAGE = re.compile(r"/wikipedia_en_all_maxi_[^/]*(?:/.*)?$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def host_of(url: str) -> str:
    """Return a URL's `host:port`, with the scheme's default port if it names none."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return host if parts.port else f"{host}:{443 if parts.scheme == 'https' else 80}"


@dataclass(frozen=True)
class Sites:
    """The addresses of one copy of a benchmark's sites, read from environment variables.

    Nothing is checked until it is used, so that collecting tests needs no variable.
    """

    patterns: tuple[str, ...]
    """The patterns of the variables' names, such as `WA_{}`. The first that is set is used."""
    names: tuple[str, ...]
    environment: Mapping[str, str] = field(repr=False, compare=False)
    instance: int = 0
    wikipedia_root: bool = False
    """Whether Wikipedia's address is its server's, even if the variable names a page on it."""

    @classmethod
    def from_environment(
        cls, patterns: Iterable[str], names: Iterable[str], *, wikipedia_root: bool = False
    ) -> Self:
        return cls(tuple(patterns), tuple(names), dict(os.environ), wikipedia_root=wikipedia_root)

    def variable(self, name: str) -> str:
        """Return the name of the environment variable that holds a site's address."""
        variables = [pattern.format(name.upper()) for pattern in self.patterns]
        return next((each for each in variables if self._listed(each)), variables[0])

    @property
    def instances(self) -> int:
        """The number of copies of the sites. A variable lists one value per copy, with commas."""
        return max(1, *(len(self._listed(self.variable(name))) for name in self.names))

    def value(self, name: str) -> str | None:
        """Return a variable's value for this copy of the sites, or None if it is not set."""
        values = self._listed(self.variable(name))
        return values[min(self.instance, len(values) - 1)].rstrip("/") if values else None

    @property
    def addresses(self) -> dict[str, str]:
        """The address of each site whose variable is set and well formed."""
        values = {name: self.value(name) or "" for name in self.names}
        if self.wikipedia_root and "wikipedia" in values:
            values["wikipedia"] = _WIKIPEDIA_PAGE.sub("", values["wikipedia"])
        return {n: url for n, url in values.items() if is_address(url) and "@" not in url}

    def require(self, names: Iterable[str]) -> None:
        """Raise one InputError that names each of these variables that cannot be used."""
        unset, problems = [], []
        for name in sorted(set(names)):
            variable, value = self.variable(name), self.value(name)
            count = len(self._listed(variable))
            if value is None:
                unset.append(variable)
            elif name != RESET_TOKEN and not is_address(value):
                shown = value.rpartition("@")[2]
                problems.append(f"{variable} must be like http://host:port, not {shown!r}")
            elif name in self.names and "@" in value:
                problems.append(f"{variable} holds a password: send that with PW_EXTRA_HEADERS")
            elif count != self.instances and not (count == 1 and name in _SHAREABLE):
                problems.append(
                    f"{variable} lists {count} where there are {self.instances} copies of the sites"
                )
        if unset:
            problems.insert(0, f"the selected tasks need {', '.join(unset)} to be set")
        if problems:
            raise InputError("; ".join(problems))

    @property
    def headers(self) -> dict[str, str]:
        """The extra HTTP headers for the sites, from the JSON file that PW_EXTRA_HEADERS names."""
        if not (path := self.environment.get("PW_EXTRA_HEADERS")):
            return {}
        try:
            headers = json.loads(user_path(path).read_bytes())
        except OSError as error:
            raise InputError(f"PW_EXTRA_HEADERS must name a JSON file: {error.strerror}") from None
        except (ValueError, RecursionError):
            headers = None
        if not isinstance(headers, dict) or not all(
            _HEADER_NAME.fullmatch(name) and isinstance(v, str) and v.isascii() and v.isprintable()
            for name, v in headers.items()
        ):
            raise InputError(f"PW_EXTRA_HEADERS: {path} is not a JSON object of headers and values")
        return headers

    def _listed(self, variable: str) -> list[str]:
        values = (value.strip() for value in self.environment.get(variable, "").split(","))
        return [value for value in values if value and value != "todo"]  # BrowserGym's "unset".
