"""Check and reset a benchmark's hosted sites, with requests from outside the browser."""

import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx2

from pytest_webagent.benchmarks.hosted.sites import RESET_TOKEN, RESET_URL, Sites
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

REQUEST_SECONDS = 60.0
RESET_SECONDS = 900.0
_CHECK_SECONDS = 20.0
_LONGEST_PAUSE = 10.0
_READY = "Ready for duty!"
_ALREADY_RESETTING = 418


def request(method: str, url: str, what: str, **options: Any) -> httpx2.Response:
    """Send a request and return any response. No response is a `site` error naming `what`."""
    try:
        return httpx2.request(method, url, **{"timeout": REQUEST_SECONDS, **options})
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        raise EpisodeStop(Ending.SITE, f"{what} is not reachable: {cause}") from None


def expect(method: str, url: str, what: str, **options: Any) -> httpx2.Response:
    """Send a request, follow redirects, and raise a `site` error unless the status is 200."""
    response = request(method, url, what, follow_redirects=True, **options)
    if response.status_code != 200:
        raise EpisodeStop(Ending.SITE, f"{what} answered with status {response.status_code}")
    return response


def check(sites: Sites, names: Iterable[str]) -> None:
    """Raise an InputError that names each of these sites that is down."""
    if problems := _outages(sites, names, _CHECK_SECONDS):
        raise InputError("; ".join(problems))


def reset_all(sites: Sites, wanted: Iterable[str]) -> None:
    """Reset the sites through BrowserGym's reset server, and wait until `wanted` answer."""
    server, what = sites.value(RESET_URL), f"the reset server ({sites.variable(RESET_URL)})"
    if server is None:
        return
    status = request("GET", f"{server}/reset", what).status_code
    if status not in (200, _ALREADY_RESETTING):
        raise EpisodeStop(Ending.SITE, f"{what} answered /reset with status {status}")
    deadline, pause = time.monotonic() + RESET_SECONDS, 0.05
    while True:  # The server can only be polled.
        ready = expect("GET", f"{server}/status", what).text.strip() == _READY
        problems = _outages(sites, wanted, REQUEST_SECONDS) if ready else [f"{what} is not ready"]
        if not problems:
            return
        if time.monotonic() > deadline:
            raise EpisodeStop(Ending.SITE, f"{RESET_SECONDS:.0f} s after a reset, {problems[0]}")
        time.sleep(pause := min(pause * 2, _LONGEST_PAUSE))


def reset_classifieds(sites: Sites) -> None:
    url = f"{sites.addresses['classifieds']}/index.php?page=reset"
    what = f"the reset of classifieds (with {sites.variable(RESET_TOKEN)})"
    expect("POST", url, what, data={"token": sites.value(RESET_TOKEN)}, headers=sites.headers)


def _outages(sites: Sites, names: Iterable[str], seconds: float) -> list[str]:
    """Request these sites in parallel, and describe each one that is down."""
    addresses, headers = sites.addresses, sites.headers
    wanted = {
        f"{sites.variable(n)} ({addresses[n]})": addresses[n] for n in names if n in addresses
    }
    with ThreadPoolExecutor() as pool:
        found = pool.map(lambda what: _outage(wanted[what], what, headers, seconds), sorted(wanted))
        return [problem for problem in found if problem]


def _outage(url: str, what: str, headers: Mapping[str, str], seconds: float) -> str | None:
    """Describe why a site cannot be used, or return None if it answers."""
    try:
        status = request("GET", url, what, headers=headers, timeout=seconds).status_code
    except EpisodeStop as stop:
        return str(stop)
    if status == 401:
        return f"{what} answered with status 401: see PW_EXTRA_HEADERS"
    return f"{what} answered with status {status}" if status >= 500 else None
