"""A page that may outlive the episode that it is lent to."""

from dataclasses import dataclass

from playwright.async_api import Page

from pytest_webagent.browser.pages.tab import Tab


@dataclass
class PooledPage:
    page: Page
    tab: Tab | None = None
    """A session takes the one of an earlier episode, and puts it back if it left no mark."""
    goal: str | None = None
    """Set when the episode's task has been opened in the page, and has come to rest."""
