"""Log in to a hosted site. Workers and runs share the cookies for as long as they work."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from filelock import AsyncFileLock
from playwright.async_api import BrowserContext, Error, Page

from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.folders import cache_folder

LOGIN_SECONDS = 60.0
_PASSWORD_BOX = "input[type=password]:visible"
_PASSWORD_MARKUP = re.compile(r"""<input[^>]{0,500}type=["']?password""", re.IGNORECASE)


@dataclass(frozen=True)
class Account:
    """A login that is built into a benchmark's public site images, and how to use its form."""

    user: str
    password: str
    form: str
    user_box: str
    """The user name field's label, or its selector if the text starts with #."""
    password_box: str
    button: str
    private_page: str
    keyword: str = ""
    """A word that the private page shows only when logged in. If empty, guests are redirected."""


# fmt: off
ACCOUNTS = {
    "classifieds": Account(
        "blake.sullivan@gmail.com", "Password.123", "/index.php?page=login",
        "#email", "#password", "Log in", "/index.php?page=user&action=items", "My listings",
    ),
    "gitlab": Account(
        "byteblaze", "hello1234", "/users/sign_in",
        "Username or email", "Password", "Sign in", "/-/profile",
    ),
    "reddit": Account(
        "MarvelsGrantMan136", "test1234", "/login",
        "Username", "Password", "Log in", "/user/MarvelsGrantMan136/account", "Delete",
    ),
    "shopping": Account(
        "emma.lopez@gmail.com", "Password.123", "/customer/account/login/",
        "Email", "Password", "Sign In", "/wishlist/",
    ),
    "shopping_admin": Account(
        "admin", "admin1234", "",
        "Username", "Password", "Sign in", "/dashboard", "Dashboard",
    ),
}
# fmt: on


async def log_in(context: BrowserContext, site: str, address: str) -> None:
    """Log a browser context in to a site, with cached cookies if they still work."""
    account = ACCOUNTS[site]
    jar = cache_folder() / "logins" / f"{hashlib.sha256(address.encode()).hexdigest()[:16]}.json"
    jar.parent.mkdir(parents=True, exist_ok=True)
    try:
        async with AsyncFileLock(jar.with_suffix(".lock")):
            others = await context.cookies()
            with contextlib.suppress(OSError, ValueError, Error):  # None yet, or a damaged one.
                await context.add_cookies(json.loads(jar.read_bytes()))
            if not (jar.exists() and await _is_logged_in(context, account, address)):
                await _submit_form(context, account, site, address)
            own = [cookie for cookie in await context.cookies() if cookie not in others]
            write_atomically(jar, json.dumps(own).encode(), private=True)
    except Error as error:
        message = f"could not log in to {site} ({address}): {cause_of(error)}"
        raise EpisodeStop(Ending.SITE, message) from None


async def _is_logged_in(context: BrowserContext, account: Account, address: str) -> bool:
    url = address + account.private_page
    response = await context.request.get(url, timeout=LOGIN_SECONDS * 1000)
    text = (await response.body()).decode(errors="replace")
    if account.keyword:
        return response.ok and account.keyword in text
    return response.ok and response.url == url and not _PASSWORD_MARKUP.search(text)


async def _submit_form(context: BrowserContext, account: Account, site: str, address: str) -> None:
    page = await context.new_page()
    try:
        page.set_default_timeout(LOGIN_SECONDS * 1000)
        response = await page.goto(address + account.form)
        if response is not None and not response.ok:
            raise Error(f"its login page answered with status {response.status}")
        if not await page.locator("input[type=password]").count():
            return  # The site has sent a user whom it knows on to another page.
        await _box(page, account.user_box).fill(account.user)
        await _box(page, account.password_box).fill(account.password)
        form = page.locator("form", has=page.locator(_PASSWORD_BOX))
        async with page.expect_navigation() as arrival:
            await form.get_by_role("button", name=account.button).first.click()
        response = await arrival.value
        if (response and not response.ok) or await page.locator(_PASSWORD_BOX).count():
            message = f"{site} ({address}) refused the login of {account.user}"
            raise EpisodeStop(Ending.SITE, message)
    finally:
        await page.close()


def _box(page: Page, name: str) -> Any:
    """Locate a field of the login form by its label or selector."""
    label = re.compile(rf"^\W*{re.escape(name)}\b", re.IGNORECASE)
    found = page.locator(name) if name.startswith("#") else page.get_by_label(label)
    in_form = page.locator("form:has(input[type=password]) input:not([type=checkbox]):visible")
    return found.and_(in_form).first
