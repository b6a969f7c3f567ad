"""Open a report in Chromium, with everything outside it blocked."""

import contextlib

from pytest_webagent.browser.pages.launch import fresh_page

HOSTILE = "</script><img src=x onerror=window.hacked=1><b>bold</b> $data ${style} \u2028"


@contextlib.asynccontextmanager
async def reader(browser, home, **options):
    """A page that can load only addresses under `home`. It lists `blocked` and `errors`."""
    async with fresh_page(browser, options) as page:
        page.blocked, page.errors = [], []

        async def block(route):
            page.blocked.append(route.request.url)
            await route.abort()

        await page.context.route(lambda url: not url.startswith(home), block)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.set_default_timeout(60_000)
        yield page
