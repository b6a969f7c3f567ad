"""The site that a run is filed under, and which stored sites a name or an address stands for."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from pytest_webagent.core.errors import InputError
from pytest_webagent.redaction.credentials import origin_of, redacted

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f.]*:[0-9a-f:.]*")
_DOMAIN = re.compile(r"[^:]+\.[a-z][^.:]*")
_LONGEST_HOST = 253
_SCHEMES = ("http", "https")


def site_of(text: str) -> str:
    """Return the site of a URL, which is its origin. A domain stays one, with any port."""
    name = text.strip().lower()
    with suppress(ValueError):
        parts = urlsplit(name if "://" in name else f"http://{name}")
        host, port = (name, None) if _HOST.fullmatch(name) else (parts.hostname or "", parts.port)
        host = host.encode("idna").decode().removesuffix(".")
        if parts.scheme in _SCHEMES and len(host) <= _LONGEST_HOST and _HOST.fullmatch(host):
            place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
            if "://" in name:
                return origin_of(f"{parts.scheme}://{place}")
            return place if port else _without_www(host)
    shown = redacted(text)[:300]
    raise InputError(f"{shown!r} is not a site. Give a domain or an address: example.com")


def domain_of(site: str) -> str:
    """Return the host of a site, without a leading `www.`."""
    host = site if _HOST.fullmatch(site) else site.rpartition("://")[2]
    if not _HOST.fullmatch(host):
        host = re.sub(r":\d+$", "", host).strip("[]")
    return _without_www(host)


def covers(site: str, stored: str) -> bool:
    """Whether the runs that are filed under `stored` belong to `site`, a result of `site_of`.

    A row with only a host may come from any of its ports. So it counts for an origin only if that
    is a domain on the default port, and never for a local app.
    """
    if _HOST.fullmatch(site):
        return domain_of(stored) == site
    if "://" not in site:
        return any(origin_of(f"{scheme}://{site}") == stored for scheme in _SCHEMES)
    host = site.partition("://")[2]
    return stored == site or bool(_DOMAIN.fullmatch(host) and stored == _without_www(host))


def _without_www(host: str) -> str:
    return host.removeprefix("www.") if host.count(".") > 1 else host
