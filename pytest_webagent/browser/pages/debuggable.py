"""A page that other programs can reach over the DevTools protocol."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from pytest_webagent.browser.pages import launch
from pytest_webagent.browser.pages.pooled_page import PooledPage
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError


@contextlib.asynccontextmanager
async def debuggable_page(
    launcher: launch.Launcher, context_args: Mapping[str, Any]
) -> AsyncIterator[PooledPage]:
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
            yield PooledPage(context.pages[0], cdp_url=cdp_url)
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
