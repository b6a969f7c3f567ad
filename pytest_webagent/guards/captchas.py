"""Hand a captcha over to a person. Nothing here solves one, or gets around one."""

import asyncio
import contextlib
import html
import inspect
import os
import sys
import time
from collections.abc import Callable
from subprocess import DEVNULL
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Error, Frame

from pytest_webagent.browser.scripts import script
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import ENDING_ACTIONS, Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.text import printable

_POLL_SECONDS = 0.25
_LOOKS = 3
_TITLE = "webagent"
_LONGEST_SECONDS = 10
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"
    "$icon = New-Object System.Windows.Forms.NotifyIcon;"
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    f"$icon.ShowBalloonTip(5000, '{_TITLE}', $env:WEBAGENT_NOTICE, 'Info');"
    "Start-Sleep -Seconds 5; $icon.Dispose()"
)


class Captchas(Guard):
    """The guard that keeps a page from the agent until a person has cleared its captcha."""

    def __init__(
        self,
        limit: float = 300,
        tell: Callable[[str], object] | None = None,
        *,
        desktop: bool = True,
    ) -> None:
        """Wait up to `limit` seconds for a person. `tell`, sync or async, announces each wait."""
        if not limit >= 0:
            raise InputError(f"the wait for a captcha must be at least 0 seconds, not {limit:g}")
        self._limit, self._tell, self._desktop = limit, tell, desktop
        self._session: BrowserSession | None = None

    async def start(self, environment: Environment) -> None:
        self._session = environment if isinstance(environment, BrowserSession) else None

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        if action.name in ENDING_ACTIONS:
            self._session = None  # The agent has done, and a captcha must not cost its answer.

    async def before_observation(self, page: Any) -> None:
        if not (session := self._session) or not (kind := await _on_page(session)):
            return
        found = f"{kind} on {urlsplit(session.page.url).hostname or 'the page'}"
        if not self._limit:
            raise EpisodeStop(Ending.CAPTCHA, f"{found} needs a person, and none can be asked")
        message = f"Please clear {found}. The agent waits for up to {self._limit:g} s."
        notice = asyncio.create_task(notify(message)) if self._desktop else None
        try:
            await session.run_with_hang_limit(session.page.bring_to_front())
            if self._tell and inspect.isawaitable(told := self._tell(message)):
                await told
            await self._wait(session, found)
        finally:
            if notice:
                await notice

    async def _wait(self, session: BrowserSession, found: str) -> None:
        """Wait until the captcha is cleared, or end the episode when the limit is reached."""
        deadline = time.monotonic() + self._limit
        while True:
            with contextlib.suppress(ActionError):  # Such as a link out of the allowed sites.
                await session.run_as_action(asyncio.sleep(_POLL_SECONDS))
            if not await _on_page(session):
                with contextlib.suppress(ActionError):  # It may just now have set the page going.
                    await session.run_as_action(asyncio.sleep(0))
                if not await _on_page(session):
                    return
            if time.monotonic() >= deadline:
                raise EpisodeStop(Ending.CAPTCHA, f"nobody cleared {found} in {self._limit:g} s")


async def _on_page(session: BrowserSession) -> str | None:
    """Return the name of the captcha that is waiting in the active tab, if there is one."""

    async def look() -> str | None:
        for _ in range(_LOOKS):
            with contextlib.suppress(Error):  # The document went away; look at the next one.
                return await captcha_in(session.page.main_frame)
        return None

    return None if session.frozen else await session.run_with_hang_limit(look())


async def captcha_in(frame: Frame) -> str | None:
    """Return the name of an unsolved captcha in a frame or its visible inner frames, if any."""
    source = script("captcha", __package__)
    kind: str | None = await frame.evaluate(source)
    for inner in frame.child_frames:
        if not kind and inner.url:
            with contextlib.suppress(Error):
                if await frame.evaluate(source, await inner.frame_element()):
                    kind = await captcha_in(inner)
    return kind


async def notify(text: str) -> None:
    """Show a desktop notification. Do nothing on a machine with no desktop."""
    text = printable(text, keep="")
    with contextlib.suppress(OSError, NotImplementedError, TimeoutError):
        process = await asyncio.create_subprocess_exec(
            *command_for(sys.platform, text),
            env={**os.environ, "WEBAGENT_NOTICE": text},
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=DEVNULL,
        )
        try:
            await asyncio.wait_for(process.wait(), _LONGEST_SECONDS)
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()


def command_for(platform: str, text: str) -> list[str]:
    """Return the command that shows a notification. The text is never part of a program."""
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, _TITLE, text]
    if platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
    # The body is markup, and notify-send reads backslash escapes in it.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--urgency=critical", "--", _TITLE, body]
