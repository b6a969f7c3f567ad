"""Find the browser that a run would use, and try it."""

import argparse
import asyncio
import os

from pytest_webagent.browser.pages.discovery import Location, find_browser
from pytest_webagent.browser.pages.launch import Launcher, fresh_page
from pytest_webagent.redaction import without_credentials


def add_browser_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--browser",
        metavar="PATH|URL",
        default=os.environ.get("PYTEST_WEBAGENT_BROWSER"),
        help="as --webagent-browser",
    )
    parser.add_argument("--headed", action="store_true", help="a browser that can show a window")


def working_browser(arguments: argparse.Namespace) -> str:
    """Start the browser, and return its version and place. A failure's error says what is wrong."""
    location = find_browser(arguments.browser, headed=arguments.headed)
    version = asyncio.run(_version(location))
    return f"Chromium {version} at {without_credentials(location.address)} (from {location.origin})"


async def _version(location: Location) -> str:
    launcher = Launcher(location)
    try:
        browser = await launcher.browser()
        async with fresh_page(browser, {}):
            return browser.version
    finally:
        await launcher.close()
