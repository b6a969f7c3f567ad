"""One observation of a large page: tree, HTML and screenshot."""

import asyncio
import statistics
import time

from benchmark_parts.running import peer, result_of, served

from pytest_webagent.bridge.interpreter import BROWSERGYM
from pytest_webagent.browser.observe.dom import STYLE_NAMES
from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.browser.pages.launch import Launcher, fresh_page
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.core.truncation import DEFAULT_TOKENS

REPEATS = 3


def measure(options):
    """seconds for one observation of a real page, the median of three"""
    if not options.page.is_file():
        raise InputError(f"{options.page} is no file. Install python3.11-doc, or give --page.")
    root = options.page.absolute().parent.parent  # A page's styles are often one folder up.
    with served(root) as address:
        url = f"{address}/{options.page.absolute().relative_to(root).as_posix()}"
        theirs = result_of(
            peer(BROWSERGYM, "observe", browser=options.browser, url=url, repeats=REPEATS)
        )
        slow = statistics.median(theirs["seconds"])
        yield f"{options.page.name}, {theirs['elements']:,} elements"
        yield f"BrowserGym         {slow:5.2f}"
        for name, tokens in (("default budget", DEFAULT_TOKENS), ("no budget", None)):
            ours = statistics.median(asyncio.run(_observe(options.browser, url, tokens)))
            yield f"{name:18} {ours:5.2f} {slow / ours:5.1f}x" + "  (target 8x)" * (not tokens)
        floor = statistics.median(asyncio.run(_read(options.browser, url)))
        yield f"Chromium's answers {floor:5.2f} {slow / floor:5.1f}x  (the limit with no budget)"


async def _observe(browser, url, tokens):
    async def observe(session):
        seen = (await session.observe(screenshot=True, max_tokens=tokens)).observation
        assert seen.tree
        assert seen.html

    return await _timed(browser, url, observe)


async def _read(browser, url):
    """Only the two DevTools calls that an observation is made from."""

    async def read(session):
        send = session.tab.target.send
        await asyncio.gather(
            send("DOMSnapshot.captureSnapshot", computedStyles=STYLE_NAMES, includeDOMRects=True),
            send("Accessibility.getFullAXTree"),
        )

    return await _timed(browser, url, read)


async def _timed(browser, url, work):
    launcher, seconds = Launcher(find_browser(browser)), []
    try:
        async with (
            fresh_page(await launcher.browser(), {}) as page,
            BrowserSession(page, Task("Look", url), own_context=True) as session,
        ):
            await session.open()
            for _ in range(REPEATS):
                started = time.perf_counter()
                await work(session)
                seconds.append(time.perf_counter() - started)
    finally:
        await launcher.close()
    return seconds
