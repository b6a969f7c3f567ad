"""A desktop notification. Its text is an argument or a variable, never part of a program."""

import asyncio
import contextlib
import html
import os
import sys
from subprocess import DEVNULL

from pytest_webagent.core.printable import printable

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


async def notify(text: str) -> None:
    """Does nothing on a machine with no desktop."""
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
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, _TITLE, text]
    if platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
    # The body is markup, and notify-send reads backslash escapes in it.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--urgency=critical", "--", _TITLE, body]
