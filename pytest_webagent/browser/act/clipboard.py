"""Tell whether an action pastes, and what it would paste."""

import re

from playwright.async_api import BrowserContext

from pytest_webagent.browser.pages.launch import close_context
from pytest_webagent.core.action import Action

_COMMAND_KEY = re.compile("Control|Meta")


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
    """Paste into an empty page of another context, as all of a browser's share one clipboard."""
    assert context.browser is not None
    scratch = await context.browser.new_context()
    try:
        page = await scratch.new_page()
        await page.set_content("<textarea></textarea>")
        await page.press("textarea", "ControlOrMeta+v")
        return await page.input_value("textarea")
    finally:
        await close_context(scratch)
