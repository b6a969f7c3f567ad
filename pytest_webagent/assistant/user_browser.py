"""The browser in which the assistant carries out a person's goals, one after another."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Dialog, Error, Page

from pytest_webagent.assistant import contexts
from pytest_webagent.browser.pages.discovery import BRANDS, find_everyday_browser
from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.launch import best_effort, fresh_page
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import data_folder, user_path
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.task import Task
from pytest_webagent.settings import Settings, has_screen


class UserBrowser(Guard):
    """Owns the assistant's browser context, and keeps the agent's tab from goal to goal.

    It is also a guard of each episode, which is how it learns the tab that the agent ends in.
    """

    def __init__(self, settings: Settings, options: Mapping[str, Any]) -> None:
        """Check the settings and find the browser. `options` go to Playwright's `new_context`."""
        self.context: BrowserContext | None = None
        self._settings, self._options = settings, options
        self._stack = AsyncExitStack()
        self._page: Page | None = None
        self._agent_pages: set[Page] = set()
        self._dialogs: list[Dialog] = []
        if settings.cdp:
            self._address = contexts.cdp_address(settings.cdp)
            for name in ("profile", "proxy"):
                if getattr(settings, name):
                    raise InputError(f"--{name} cannot be given to a running browser (--cdp)")
        elif settings.headed and not has_screen():
            raise InputError("--headed needs a screen, and DISPLAY is not set")
        else:
            self._location = find_everyday_browser(
                settings.browser, headed=settings.visible, lasting=bool(settings.profile)
            )

    @property
    def url(self) -> str:
        """The address of the agent's tab, or an empty string if there is none."""
        return self._page.url if self._page and not self._page.is_closed() else ""

    def admit(self, task: Task) -> None:
        """Raise InputError if a task needs something that a person's own browser cannot give."""
        settings = self._settings
        if task.context_options and (settings.cdp or settings.profile):
            raise InputError(
                f"{task.id or 'the task'} sets {', '.join(task.context_options)}, which your own "
                "browser cannot be given. Leave out --cdp and --profile."
            )
        if task.allowed_hosts is not None and settings.cdp:
            raise InputError(
                f"{task.id or 'the task'} sets allowed_hosts, which would fence in your own tabs "
                "too. Use --profile in place of --cdp."
            )

    async def open(self) -> None:
        """Start or attach to the browser, unless it is open. One that was closed is reopened."""
        if self.context and self.context.browser and not self.context.browser.is_connected():
            await self.close()
        if self.context is None:
            context = await self._stack.enter_async_context(self._opening())
            if not self._settings.cdp:
                self._page = next(iter(context.pages), None)
            self._agent_pages = {self._page} if self._page else set()
            # With no listener, Playwright would dismiss the dialogs of the person's tabs.
            context.on("dialog", lambda dialog: self._dialogs.append(dialog))
            self.context = context

    @contextlib.asynccontextmanager
    async def episode_page(self, task: Task) -> AsyncIterator[EpisodePage]:
        """Yield a task's page: the last goal's tab, or one in a new context if need be."""
        assert self.context is not None
        if task.context_options:
            assert self.context.browser is not None
            options = {**self._options, **task.context_options}
            async with fresh_page(self.context.browser, options) as page:
                yield EpisodePage(page)
        else:
            async with self.page() as page:
                shared = self._settings.visible  # Then the person may open tabs of their own.
                yield EpisodePage(page, agent_pages=self._agent_pages if shared else None)

    @contextlib.asynccontextmanager
    async def page(self) -> AsyncIterator[Page]:
        """Yield the tab in which the last goal ended, or a new one if that has been closed."""
        context = self.context
        assert context is not None
        while self._dialogs:
            if (dialog := self._dialogs.pop()).page is self._page:  # A stopped goal left it open.
                with contextlib.suppress(Error):
                    await dialog.dismiss()
        if self._page is None or self._page.is_closed():
            self._page = await context.new_page()
            self._agent_pages.add(self._page)
        yield self._page

    async def before_observation(self, page: Any) -> None:
        if page is not None and page.context is self.context:
            self._page = page

    async def close(self) -> None:
        """Close the browser. Of a person's running browser, close only the agent's tabs."""
        context, self.context, self._page = self.context, None, None
        try:
            if context and self._settings.cdp and not self._settings.keep_tabs:
                await self._close_our_tabs(context)
        finally:
            await self._stack.aclose()

    async def _close_our_tabs(self, context: BrowserContext) -> None:
        ours = self._agent_pages
        # A browser ends with its last tab.
        spared = 0 if set(context.pages) - ours else 1
        for page in [page for page in context.pages if page in ours][spared:]:
            await best_effort(page.close())

    def _opening(self) -> AbstractAsyncContextManager[BrowserContext]:
        settings, options = self._settings, self._options
        if settings.cdp:
            return contexts.attached(self._address)
        if settings.profile:
            folder = profile_folder(settings.profile, self._location.origin)
            return contexts.lasting(
                self._location, folder, headed=settings.visible, options=options
            )
        return contexts.passing(self._location, headed=settings.visible, options=options)


def profile_folder(profile: str, brand: str) -> Path:
    """Return the folder of a profile, given as a path or a name. Each brand has its own names."""
    if Path(profile).name != profile or profile.startswith((".", "~")):
        return user_path(profile).absolute()
    return data_folder() / "profiles" / (brand if brand in BRANDS else "other") / profile
