"""Read what a task's checks ask of the live pages. The agent's own page is never moved."""

import contextlib
import time
from collections.abc import AsyncIterator
from importlib.resources import files
from typing import Any

from playwright.async_api import Error, Page

from pytest_webagent.benchmarks.hosted.sites import Sites
from pytest_webagent.benchmarks.webarena.checks import PageCheck
from pytest_webagent.benchmarks.webarena.helpers import Call
from pytest_webagent.benchmarks.webarena.scoring import page_findings
from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.browser.probes import settling
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop

PATIENCE_SECONDS = 3.0
"""How long upstream waits before it reads a loaded page. We stop once the check passes."""
_CHANGE = files(__package__).joinpath("change.js").read_text(encoding="utf-8")
_LOAD_SECONDS = 60.0
_SETTLE_SECONDS = 5.0
_GATEWAY_ERRORS = (502, 503, 504)


@contextlib.asynccontextmanager
async def page_to_check(page: Page, url: str | Call, sites: Sites) -> AsyncIterator[Page]:
    """Yield the page that a check reads: the agent's for `last`, or else a new, settled tab."""
    address = await url(page, sites) if isinstance(url, Call) else url
    if address == "last":
        yield page
        return
    opened = await page.context.new_page()
    try:
        opened.on("dialog", lambda dialog: dialog.dismiss())
        async with settling(opened, _SETTLE_SECONDS):
            await _load(opened, address)
        yield opened
    finally:
        with contextlib.suppress(Error):
            await opened.close()


async def _load(page: Page, address: str) -> None:
    """Open an address for a check. A site that is down ends the episode."""
    try:
        # A helper hands back the agent's own address, which may be a browser's error page.
        loads = address.startswith("http")
        response = await page.goto(address, timeout=_LOAD_SECONDS * 1000) if loads else None
    except Error as error:
        raise EpisodeStop(Ending.SITE, f"a check could not load: {cause_of(error)}") from None
    if response is not None and response.status in _GATEWAY_ERRORS:
        raise EpisodeStop(Ending.SITE, f"{address} answered with status {response.status}")


async def read_pages(
    page: Page, checks: tuple[PageCheck, ...], sites: Sites, readings: dict[str, Any], visual: bool
) -> None:
    """Read what each page check asks for into `readings`, giving a slow page time to change."""
    patience = PATIENCE_SECONDS
    for check in checks:
        if check.key in readings:
            continue
        alike = [each for each in checks if each.key == check.key]
        async with page_to_check(page, check.url, sites) as target:
            # A preparation is a click, which a second reading would undo.
            waits = target is not page and not check.preparations
            deadline = time.monotonic() + (patience if waits else 0)
            while True:
                value = await _read(target, check, sites)
                found = [f.passed for each in alike for f in page_findings(each, value, visual)]
                left = deadline - time.monotonic()
                if all(map(all, found)) or left <= 0:
                    break
                with contextlib.suppress(Error):  # It has gone on to another document.
                    await target.evaluate(_CHANGE, left * 1000)
        readings[check.key] = value
        if not all(map(any, found)):
            patience = 0  # The episode has failed.


async def _read(page: Page, check: PageCheck, sites: Sites) -> Any:
    """Evaluate a check's locator on a page, after its preparations."""
    locator = check.locator
    if isinstance(locator, Call):
        return await locator(page, sites)
    if not locator.strip():
        return await page.content()
    if locator.startswith("lambda:"):
        value = await _evaluate(page, locator.removeprefix("lambda:"), None) or None
        return value if isinstance(value, int | float | None) else str(value)
    for preparation in check.preparations:
        if await _evaluate(page, f"() => {preparation}", Error) is Error:
            break
    return str(await _evaluate(page, f"() => {locator}", ""))


async def _evaluate(page: Page, source: str, on_failure: object) -> Any:
    """Run a check's script, and return `on_failure` if it throws. A dead browser is an error."""
    try:
        return await page.evaluate(source)
    except Error as error:
        if page.is_closed() or "crashed" in error.message.partition("\n")[0]:
            raise EpisodeStop(Ending.BROWSER, cause_of(error)) from None
        return on_failure
