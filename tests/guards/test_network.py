import sys

import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.errors import InputError
from pytest_webagent.guards.network import Proxy, Stealth


def test_a_proxys_login_is_kept_apart():
    assert Proxy("http://a%40b:p%3Aw@localhost:3128/").settings == {
        "server": "http://localhost:3128",
        "username": "a@b",
        "password": "p:w",
    }


@pytest.mark.parametrize(
    "url",
    [
        "me:hunter22@localhost:1",
        "ftp://me:hunter22@localhost",
        "http://me:hunter22@localhost:port",
        "http://me:hunter22@",
        "socks5://me:hunter22@localhost:1",
    ],
)
def test_a_bad_proxy_is_named_without_its_password(url):
    with pytest.raises(InputError, match="the proxy '") as caught:
        Proxy(url)
    assert "hunter22" not in str(caught.value)


@pytest.mark.filterwarnings("error")
def test_stealth_warns_of_nothing():
    assert "webdriver" in Stealth()._script


async def test_stealth_ends_with_its_episode(chromium, site):
    async with fresh_page(chromium, {}) as page:
        stealth, seen = Stealth(own_context=False), []
        for stage in (stealth.start, stealth.stop):
            await stage(page)
            await page.goto(site.page("/", "Hello"))
            seen.append(await page.evaluate("navigator.webdriver"))
    assert seen == [False, True]


def test_stealth_without_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright_stealth", None)
    with pytest.raises(InputError, match=r"pytest-webagent\[stealth\]"):
        Stealth()
