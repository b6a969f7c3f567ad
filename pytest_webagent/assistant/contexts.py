"""Open the assistant's browser context: in a running browser, a kept profile, or a new one."""

import contextlib
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from playwright.async_api import BrowserContext, Error, Playwright

from pytest_webagent.browser.pages import launch
from pytest_webagent.browser.pages.discovery import Location
from pytest_webagent.core.errors import InputError
from pytest_webagent.redaction import without_credentials

_LOGIN_SECONDS = 30 * 24 * 3600


def cdp_address(given: str) -> str:
    """Return the URL of a running browser, given as a URL, a host and port, or a port alone."""
    text = given.strip()
    text = f"127.0.0.1:{text}" if text.isdecimal() else text
    text = f"http://{text}" if re.fullmatch(r"[\w.-]+:\d+", text) else text
    if not Location(text, "").is_remote:
        raise InputError(
            f"--cdp must be like http://127.0.0.1:9222, not {without_credentials(given)!r}"
        )
    return text


@contextlib.asynccontextmanager
async def attached(address: str) -> AsyncIterator[BrowserContext]:
    """Connect to a person's running browser, and yield the context that holds their logins."""
    async with _driver() as playwright:
        try:
            # Playwright's defaults would take over the downloads and colours of every tab.
            browser = await playwright.chromium.connect_over_cdp(address, no_defaults=True)
        except Error as error:
            shown, cause = map(without_credentials, (address, launch.cause_of(error)))
            raise InputError(
                f"no browser answers at {shown!r}: {cause}\n"
                "Start Chrome with --remote-debugging-port and --user-data-dir, "
                "or use --profile in place of --cdp."
            ) from None
        if not browser.contexts:
            raise InputError(f"the browser at {without_credentials(address)!r} has no profile open")
        try:
            yield browser.contexts[0]
        finally:
            # This only disconnects. Stopping Playwright first would dismiss the person's dialogs.
            await launch.best_effort(browser.close())


@contextlib.asynccontextmanager
async def lasting(
    location: Location,
    folder: Path,
    *,
    headed: bool,
    options: Mapping[str, Any],
    flags: Sequence[str] = (),
) -> AsyncIterator[BrowserContext]:
    """Start a browser whose profile is kept in `folder`, and yield its context."""
    if location.is_remote:
        raise InputError("a profile needs a browser on this machine: give its name or path")
    with _locked(folder):
        async with _driver() as playwright:

            async def start(*, sandbox: bool) -> BrowserContext:
                return await playwright.chromium.launch_persistent_context(
                    folder,
                    **launch.launch_options(location, *flags, headed=headed),
                    handle_sigterm=False,
                    chromium_sandbox=sandbox,
                    no_viewport=headed,
                    **options,
                )

            try:
                try:
                    context = await start(sandbox=True)
                except Error as error:  # There is none for root, or in most containers.
                    if not re.search(r"sandboxing failed|usable sandbox", error.message, re.I):
                        raise
                    context = await start(sandbox=False)
            except Error as error:
                raise InputError(launch.explain_start(location, error)) from None
            try:
                yield context
            finally:
                await launch.best_effort(_keep_logins(context))
                await launch.close_context(context)


@contextlib.asynccontextmanager
async def passing(
    location: Location, *, headed: bool, options: Mapping[str, Any]
) -> AsyncIterator[BrowserContext]:
    """Start a browser, and yield a context of which nothing is kept, as in a test."""
    launcher = launch.Launcher(location, headed=headed)
    try:
        async with launch.fresh_page(await launcher.browser(), options) as page:
            yield page.context
    finally:
        await launcher.close()


@contextlib.asynccontextmanager
async def _driver() -> AsyncIterator[Playwright]:
    playwright = await launch.start_driver()
    try:
        yield playwright
    finally:
        await playwright.stop()


async def _keep_logins(context: BrowserContext) -> None:
    """Give session cookies an expiry date, so that logins survive the browser's closing."""
    until = time.time() + _LOGIN_SECONDS
    cookies: list[Any] = await context.cookies()
    if undated := [cookie | {"expires": until} for cookie in cookies if cookie["expires"] < 0]:
        await context.add_cookies(undated)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Create a profile's folder, and keep other runs out of it during a block."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "webagent.lock", blocking=False, thread_local=False).acquire()
    except Timeout:
        raise InputError(f"the profile {str(folder)!r} is in use by another run") from None
    except OSError as error:
        raise InputError(f"the profile {str(folder)!r} cannot be used: {error.strerror}") from None
    with lock:
        yield
