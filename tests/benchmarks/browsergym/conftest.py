from tests.browser.conftest import launcher  # noqa: F401
