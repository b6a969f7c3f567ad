"""Start a browser or connect to one, and open the pages that episodes run in."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Error, Page, Playwright, async_playwright

from pytest_webagent.browser.pages import launch
from pytest_webagent.browser.pages.discovery import Location
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.folders import cache_folder

_FLAGS = (
    # The last setting stops a middle click on Linux from pasting what another episode selected.
    # The others are Playwright's own, which this flag replaces: they say that there is a mouse.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,"
    "availablePointerTypes=4,selectionClipboardBufferAvailable=false",
    "--disable-background-networking",
    # With it, an element that brings itself to the front on mouseover can never be clicked.
    "--disable-blink-features=BoundaryEventDispatchTracksNodeRemoval",
    "--disable-component-update",
    "--disable-quic",
    "--disable-smooth-scrolling",
    "--disable-sync",
)
# Fixed, so that a page reads the same on every machine.
CONTEXT_DEFAULTS = {
    "viewport": {"width": 1280, "height": 720},
    "locale": "en-US",
    "timezone_id": "UTC",
}
CLOSE_SECONDS = 10
# Two processes fewer. The first feature is Playwright's own, which this flag replaces.
_HEADLESS_FLAGS = (
    "--in-process-gpu",
    "--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2",
)


def cause_of(error: Error) -> str:
    """Return a Playwright error's message without the name of its method and its call log."""
    line = error.message.partition("\n")[0]
    method, separator, rest = line.partition(": ")
    return rest if separator and " " not in method else line


async def start_driver() -> Playwright:
    """Start Playwright's driver in less time and memory, unless the user has set Node up."""
    wanted = {
        "NODE_COMPILE_CACHE": str(cache_folder() / "node"),
        "NODE_OPTIONS": "--max-semi-space-size=4",  # It only passes messages on.
        "MALLOC_MMAP_THRESHOLD_": "131072",  # Or glibc keeps what loading the driver took.
    }
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)  # Playwright takes no variables for its driver.
    try:
        return await async_playwright().start()
    finally:
        for name in added:
            os.environ.pop(name, None)


def launch_options(location: Location, *flags: str, headed: bool) -> dict[str, Any]:
    """Return the options of Playwright's `launch` that every browser is started with."""
    return {
        "executable_path": location.address,
        "headless": not headed,
        "handle_sigint": False,  # Its own handler can leave the profile behind.
        "args": [*_FLAGS, *flags],
        # A person sees scroll bars, and they take up room in the layout.
        "ignore_default_args": ["--hide-scrollbars"],
    }


def explain_start(location: Location, error: Error) -> str:
    """Word the error for a browser that did not start or could not be reached."""
    address = location.address
    if location.is_remote:  # The rest of such a URL often holds a token.
        host = urlsplit(address).netloc.rpartition("@")[2]
        return f"no browser answers at {host}: {cause_of(error).replace(address, host)}"
    said = [line.partition("[err] ")[2] for line in error.message.splitlines()]
    cause = next((line for line in said if line), cause_of(error))
    return (
        f"the browser {address} did not start: {cause}\n"
        "Run `webagent doctor` to see what is missing, or `webagent setup` to get a browser."
    )


class Launcher:
    """Owns one browser, and starts it on demand. It belongs to the first event loop to use it."""

    def __init__(self, location: Location, *, headed: bool = False) -> None:
        self.location = location
        self.headed = headed
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._lock = asyncio.Lock()

    async def browser(self) -> Browser:
        """Return the running browser, starting a new one if there is none."""
        async with self._lock:
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._start()
            return self._browser

    async def close(self) -> None:
        async with self._lock:  # One that is starting would be left running.
            browser, playwright = self._browser, self._playwright
            self._browser = self._playwright = None
        if browser is not None:
            with contextlib.suppress(Exception):  # It may be dead already, its driver too.
                await asyncio.wait_for(browser.close(), CLOSE_SECONDS)
        if playwright is not None:
            await playwright.stop()

    async def _start(self) -> Browser:
        self._playwright = self._playwright or await start_driver()
        chromium, address = self._playwright.chromium, self.location.address
        try:
            if not self.location.is_remote:
                flags = () if self.headed else _HEADLESS_FLAGS
                options = launch_options(self.location, *flags, headed=self.headed)
                return await chromium.launch(**options, timeout=60_000)
            if address.startswith("http") or "/devtools/" in address:
                return await chromium.connect_over_cdp(address)
            return await chromium.connect(address, timeout=30_000)
        except Error as error:
            why = explain_start(self.location, error)
            raise EpisodeStop(Ending.BROWSER, why, fatal=True) from None


@contextlib.asynccontextmanager
async def fresh_page(browser: Browser, context_args: Mapping[str, Any]) -> AsyncIterator[Page]:
    """Yield a page in a new context, so that no cookie, cache or copied text outlives it."""
    page = await empty_page(browser, context_args)
    try:
        yield page
    finally:
        await close_context(page.context)


async def empty_page(browser: Browser, context_args: Mapping[str, Any]) -> Page:
    """Open a page in a new context and clear the clipboard. The caller closes the context."""
    try:
        context = await browser.new_context(**{**CONTEXT_DEFAULTS, **context_args})
    except (TypeError, OSError, ValueError) as error:
        raise InputError(f"the browser context's options are wrong: {error}") from None
    try:
        page = await context.new_page()
        await page.evaluate(script("clipboard"))
        return page
    except BaseException:
        await close_context(context)
        raise


async def close_context(context: BrowserContext) -> None:
    await best_effort(context.close())


async def best_effort(call: Awaitable[object], seconds: float = CLOSE_SECONDS) -> None:
    """Await a call to a browser that may have closed or hung, and ignore its failure."""
    with contextlib.suppress(Error, TimeoutError):
        await asyncio.wait_for(call, seconds)


@contextlib.asynccontextmanager
async def debuggable_page(
    launcher: launch.Launcher, context_args: Mapping[str, Any]
) -> AsyncIterator[EpisodePage]:
    """Start a browser that listens for DevTools clients on a loopback port, and yield its page.

    A CDP client sees every context of a browser, and opens its tabs in the default one. So only
    here do the episode's cookies and allowed hosts cover all that such a client does.
    """
    if launcher.location.is_remote:
        raise InputError("a CDP URL needs a browser on this machine: name one by its path")
    chromium = (await launcher.browser()).browser_type
    options: dict[str, Any] = {**launch.CONTEXT_DEFAULTS, **context_args}
    state = options.pop("storage_state", None)
    usual = launch.launch_options(
        launcher.location, "--remote-debugging-port=0", headed=launcher.headed
    )
    with tempfile.TemporaryDirectory(prefix="webagent-", ignore_cleanup_errors=True) as profile:
        try:
            context = await chromium.launch_persistent_context(profile, **usual, **options)
        except (TypeError, OSError, ValueError) as error:
            raise InputError(f"the browser context's options are wrong: {error}") from None
        try:
            if state is not None:
                await context.set_storage_state(state)
            cdp_url = await _address(Path(profile, "DevToolsActivePort"))
            yield EpisodePage(context.pages[0], cdp_url=cdp_url)
        finally:
            await launch.close_context(context)


async def _address(file: Path) -> str:
    """Read the browser's DevTools URL from the file that Chromium writes at start-up."""
    # Chromium gives no event for it.
    for _ in range(1000):
        with contextlib.suppress(OSError, ValueError):
            port, path = file.read_text().split()
            return f"ws://127.0.0.1:{port}{path}"
        await asyncio.sleep(0.01)
    raise EpisodeStop(Ending.BROWSER, "the browser opened no debugging port")
