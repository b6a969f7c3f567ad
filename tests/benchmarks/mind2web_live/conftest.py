from tests.browser.conftest import launcher, site  # noqa: F401
