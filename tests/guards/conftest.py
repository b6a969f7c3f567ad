from tests.browser.conftest import full_launcher, launcher, other_site, site  # noqa: F401
