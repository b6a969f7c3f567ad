"""How the browser appears to a site: through a proxy, and with playwright-stealth's patches."""

from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.hooks import Instrument

_FORM = "http://, https:// or socks5://, then [user:password@]host:port"


class Proxy(Instrument):
    """Sends an episode's traffic through the proxy at a URL, which it checks first."""

    def __init__(self, url: str) -> None:
        url = url.strip()
        scheme, separator, rest = url.partition("://") if "://" in url else ("", "", url)
        shown = scheme + separator + rest.rpartition("@")[2]
        try:
            parts = urlsplit(url)
            usable = parts.hostname and parts.port != 0 and parts.path in ("", "/")
        except ValueError:
            usable = False
        if not usable or parts.scheme not in ("http", "https", "socks5") or parts.query:
            raise InputError(f"the proxy {shown!r} must be {_FORM}")
        self.settings = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
        if parts.username:
            if parts.scheme == "socks5":
                raise InputError(f"the proxy {shown!r}: Chromium cannot log in to a SOCKS proxy")
            self.settings["username"] = unquote(parts.username)
            self.settings["password"] = unquote(parts.password or "")

    def context_options(self) -> Mapping[str, Any]:
        return {"proxy": self.settings}


class Stealth(Instrument):
    """Applies playwright-stealth's patches, which hide signs of automation from a page."""

    def __init__(self, *, own_context: bool = True) -> None:
        """Load the patches. Without `own_context`, only the episode's first tab gets them."""
        try:
            import playwright_stealth
        except ImportError:
            raise InputError(
                "playwright-stealth is missing. Run `pip install 'pytest-webagent[stealth]'`."
            ) from None
        # Its defaults would claim Windows and English, against the browser's own headers.
        patches = playwright_stealth.Stealth(
            navigator_languages=False,
            navigator_languages_override=None,
            navigator_platform=False,
            navigator_platform_override=None,
        )
        self._script, self._own_context = patches.script_payload, own_context
        self._undo = AsyncExitStack()

    async def start(self, page: Any) -> None:
        scope = page.context if self._own_context else page
        await self._undo.enter_async_context(await scope.add_init_script(self._script))

    async def stop(self, page: Any) -> None:
        """Take the patches off, since a test may go on using its page."""
        with suppress(Error):
            await self._undo.aclose()
