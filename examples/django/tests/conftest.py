import os
import shutil
from pathlib import Path

import pytest
from agent import StoreAgent
from django.conf import settings
from factories import CustomerFactory, ProductFactory

# pytest-playwright runs an event loop in the main thread, where Django would refuse queries.
os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")


@pytest.fixture
def webagent_site_url(live_server):
    return live_server.url


@pytest.fixture
def mug(transactional_db):
    return ProductFactory()


@pytest.fixture
def customer(transactional_db, client, context, live_server):
    """A customer who is signed in on pytest-playwright's page."""
    client.force_login(customer := CustomerFactory())
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
    return customer


@pytest.fixture
def webagent_agent():
    return StoreAgent


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, browser_type):
    """Let pytest-playwright use the system's Chromium where it has not downloaded its own."""
    if Path(browser_type.executable_path).exists():
        return browser_type_launch_args
    system = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return {**browser_type_launch_args, "executable_path": system}
