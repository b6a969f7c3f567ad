"""The former names of the browser sessions, until their callers have moved."""

from pytest_webagent.browser.session import BrowserSession as LendingSession
from pytest_webagent.browser.session import DrivenSession, session_of

__all__ = ["DrivenSession", "LendingSession", "session_of"]
