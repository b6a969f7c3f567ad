"""These fail when a release of Playwright moves a private part that the package relies on.

The parts of the sync API are tested in tests/plugin/execute/test_own_page.py, as starting that API
takes a process of its own.
"""

import asyncio
import inspect

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.playwright_internals import (
    creation_options,
    loop_of,
    routed_web_sockets,
    set_http_credentials,
    wrapped_api_calls,
)

LOGIN = {"username": "ada", "password": "first"}


async def test_the_loop_and_the_options_of_a_context_can_be_read(launcher):
    browser = await launcher.browser()
    options = {
        "base_url": "http://127.0.0.1/",
        "extra_http_headers": {"X-Key": "1"},
        "http_credentials": LOGIN,
    }
    async with fresh_page(browser, options) as page:
        assert loop_of(page) is loop_of(browser) is asyncio.get_running_loop()
        read = creation_options(page.context)
        assert read["baseURL"] == "http://127.0.0.1/"
        assert read["extraHTTPHeaders"] == [{"name": "X-Key", "value": "1"}]
        assert read["httpCredentials"] in (LOGIN, [LOGIN])


async def test_credentials_can_be_replaced(launcher):
    """Before Playwright 1.66, which added a public method, this takes a private channel."""
    async with fresh_page(await launcher.browser(), {"http_credentials": LOGIN}) as page:
        await set_http_credentials(page.context, [{**LOGIN, "password": "second"}])


async def test_every_call_of_page_request_is_wrapped_until_the_block_ends(launcher, site):
    async def wrapper(fetch, url, **options):
        return options["method"]

    url = site.page("/", "Hello")
    async with fresh_page(await launcher.browser(), {}) as page:
        before = dict(vars(page.request))
        senders = [
            name
            for name, method in inspect.getmembers(type(page.request), inspect.iscoroutinefunction)
            if {"url", "url_or_request"} & inspect.signature(method).parameters.keys()
        ]
        with wrapped_api_calls(page.context, wrapper):
            sent = [await getattr(page.request, name)(url) for name in senders]
        assert sent == ["GET" if name == "fetch" else name.upper() for name in senders]
        assert "POST" in sent
        assert vars(page.request) == before
        assert (await page.request.get(url)).ok


async def test_a_route_of_web_sockets_ends_with_its_block(launcher, site):
    connect = "url => new Promise(done => new WebSocket(url).onclose = event => done(event.reason))"
    async with fresh_page(await launcher.browser(), {}) as page:
        await page.context.route_web_socket("**/*", lambda route: route.close(reason="theirs"))
        await page.goto(site.page("/", "Hello"))
        async with routed_web_sockets(
            page.context, lambda _: True, lambda route: route.close(reason="ours")
        ):
            assert await page.evaluate(connect, f"ws://{site.host}/a") == "ours"
        assert await page.evaluate(connect, f"ws://{site.host}/a") == "theirs"
