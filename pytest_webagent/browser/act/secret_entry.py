"""Keep an agent from typing or pasting a task's secrets into another site's page."""

import re
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext

from pytest_webagent.browser.act.elements import Handle
from pytest_webagent.browser.network.hosts import secret_hosts
from pytest_webagent.browser.network.leaks import LeakDetector
from pytest_webagent.browser.pages.launch import close_context
from pytest_webagent.browser.pages.tabs import Tabs
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.task import Task

_COMMAND_KEY = re.compile("Control|Meta")


class SecretEntry:
    """Checks that the frame which would receive a secret is on one of the task's own sites."""

    def __init__(self, task: Task, tabs: Tabs, leaks: LeakDetector) -> None:
        self._tabs, self._trusted, self._leaks = tabs, secret_hosts(task), leaks

    async def check_typing(self, action: Action) -> None:
        """Raise ActionError unless the frame that an action types a secret into may have it."""
        if host := await self._untrusted_host(action):
            raise ActionError(f"a secret may be typed only on the task's own sites, not {host}")
        self._leaks.typed = True

    async def check_pasting(self, action: Action, held: set[str]) -> None:
        """Raise ActionError if an action would paste a secret into another site's frame."""
        if self._leaks and not self._tabs.dialogs and pastes(action, held):
            host = await self._untrusted_host(action)
            if host and self._leaks.in_text(await read_clipboard(self._tabs.active.page.context)):
                raise ActionError(
                    f"a secret may be pasted only on the task's own sites, not {host}"
                )

    async def _untrusted_host(self, typing: Action) -> str | None:
        """Return the host of the frame that gets an action's keys, unless it may have secrets."""
        tab = self._tabs.active
        if self._tabs.dialogs:
            # A dialog does not tell which frame opened it.
            page = self._tabs.dialogs[0].dialog.page or tab.page
            places = [frame.url for frame in page.frames if frame.url.startswith("http")]
        elif "bid" in typing.arguments:
            places = [await Handle(tab, typing.arguments["bid"]).origin()]
        else:
            places = [await self._focused()]
        for place in places:
            if not self._trusted.allows(place):
                return urlsplit(place).netloc or "this page"
        return None

    async def _focused(self) -> str:
        """Return the address of the frame that has the focus, or of an untrusted one above it."""
        # Only a trusted frame is asked where the focus is, for a page can lie.
        frame = self._tabs.active.page.main_frame
        place = frame.url
        while self._trusted.allows(place):
            element = (await frame.evaluate_handle(script("focused"))).as_element()
            if not (inner := await element.content_frame() if element else None):
                break
            frame, place = inner, place if inner.url.startswith("about:") else inner.url
        return place


def pastes(action: Action, held: set[str]) -> bool:
    """Whether the action's keys, with those that are `held` down, are a shortcut for pasting."""
    given = action.arguments
    if action.name == "keyboard_type":
        keys = held | set(given["text"])
    elif action.name in ("press", "keyboard_press", "keyboard_down"):
        keys = held | set((given.get("key_comb") or given.get("key", "")).split("+"))
    else:
        return False
    if any(map(_COMMAND_KEY.match, keys)) and keys & {"v", "V", "KeyV"}:
        return True
    return any(key.startswith("Shift") for key in keys) and bool(keys & {"Insert", "Numpad0"})


async def read_clipboard(context: BrowserContext) -> str:
    """Return the browser's copied text, by pasting it into an empty page of another context."""
    assert context.browser is not None
    scratch = await context.browser.new_context()
    try:
        page = await scratch.new_page()
        await page.set_content("<textarea></textarea>")
        await page.press("textarea", "ControlOrMeta+v")
        return await page.input_value("textarea")
    finally:
        await close_context(scratch)
