"""The page that an episode starts in, with what the code that opened the page knows about it."""

from dataclasses import dataclass

from playwright.async_api import Page

from pytest_webagent.browser.pages.tab import Tab


@dataclass
class EpisodePage:
    """An episode's first page. It may be new, reused from a pool, or in a person's own browser."""

    page: Page
    tab: Tab | None = None
    """The tab of an earlier episode in this page. A session puts it back if it can be reused."""
    goal: str | None = None
    """The task's goal, if the task has already been opened in the page."""
    cdp_url: str | None = None
    """The DevTools address at which another program can reach the page's browser."""
    agent_pages: set[Page] | None = None
    """The pages that are the agent's, if a person has tabs of their own in the same context."""
    of_test: bool = False
    """Whether the page is a test's own, so that the test may have dialog handlers on it."""

    @classmethod
    def of(cls, opened: "Page | EpisodePage") -> "EpisodePage":
        """Wrap a plain Playwright page. A page that is wrapped already is returned as it is."""
        return opened if isinstance(opened, EpisodePage) else cls(opened)
