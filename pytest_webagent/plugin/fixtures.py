"""The fixtures. Each imports what it needs when it is first used."""

from __future__ import annotations

import types
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.plugin.activation import activate

if TYPE_CHECKING:
    from pytest_webagent.core.model import Model
    from pytest_webagent.core.task import Task
    from pytest_webagent.plugin.execute.webagent import Webagent


@pytest.fixture
def webagent(
    request: pytest.FixtureRequest,
    webagent_agent: object,
    webagent_model: object,
    webagent_context_args: dict[str, Any],
) -> Webagent:
    """Runs episodes: `webagent.run(task_or_goal)`, or `await webagent.arun(task_or_goal)`."""
    from pytest_webagent.plugin.execute.webagent import Webagent

    parts = activate(request.config)
    return Webagent(
        request,
        webagent_agent,
        webagent_model,
        webagent_context_args,
        matrix=parts.matrix,
        builder=parts.builder,
        reporter=parts.reporter,
        browser=parts.browser,
    )


@pytest.fixture
def webagent_task(request: pytest.FixtureRequest) -> Task:
    """The task of a test that has the `webagent_benchmark` marker."""
    if not hasattr(request, "param"):
        pytest.fail("webagent_task needs the marker webagent_benchmark on its test", pytrace=False)
    task: Task = request.param.task
    return task


@pytest.fixture
def webagent_agent(_webagent_agent: object) -> object:
    """The agent of `--webagent-agent`. An override may return a class, an instance or a name."""
    return _webagent_agent


@pytest.fixture
def webagent_model(request: pytest.FixtureRequest, _webagent_model: object) -> Model | None:
    """The model of `--webagent-model`, or None. An override may return a Model or a name."""
    matrix = activate(request.config).matrix
    return matrix.models.find(_webagent_model, matrix.settings_for(request.node))


@pytest.fixture(scope="session")
def webagent_context_args() -> dict[str, Any]:
    """Options of Playwright's `new_context` for each episode. Override it to set some."""
    return {}


@pytest.fixture
def webagent_site_url(request: pytest.FixtureRequest) -> str | None:
    """The address that a task's relative `url` is resolved against. Override it to name your site.

    The default is the fixture `base_url`, of pytest-base-url or pytest-playwright, if there is one.
    """
    try:
        url: str | None = request.getfixturevalue("base_url")
    except pytest.FixtureLookupError as error:
        if error.argname != "base_url":
            raise
        return None
    return url


@pytest.fixture
def webagent_browser(request: pytest.FixtureRequest) -> Any:
    """A Playwright browser: an async one in an async test, and in a sync test one that blocks."""
    from pytest_webagent.plugin.execute.pages import browser_for

    return browser_for(activate(request.config).browser, request)


@pytest.fixture
def webagent_page(
    request: pytest.FixtureRequest, webagent_browser: Any, webagent_context_args: dict[str, Any]
) -> Iterator[Any]:
    """A page of `webagent_browser` in a new context, to pass to `run` or `arun` and look at."""
    from pytest_webagent.plugin.execute.pages import page_for

    with page_for(request, webagent_browser, webagent_context_args) as page:
        yield page


# A test is run once per named agent and model only if these are among its fixtures, and an
# override that does not ask for the fixture it replaces takes them out.
@pytest.fixture
def _webagent_agent(request: pytest.FixtureRequest) -> object:
    if hasattr(request, "param"):
        return request.param
    return activate(request.config).matrix.pairs_for(request.node)[0].agent


@pytest.fixture
def _webagent_model(request: pytest.FixtureRequest) -> object:
    if hasattr(request, "param"):
        return request.param
    return next(iter(activate(request.config).matrix.models_for(request.node)), None)


def on_test_loops() -> types.ModuleType:
    """A module with a browser launcher fixture for each scope of pytest-asyncio's event loop."""
    import pytest_asyncio

    holder = types.ModuleType(f"{__name__}.on_test_loops")
    for scope in ("function", "class", "module", "package", "session"):

        async def launcher(request: pytest.FixtureRequest) -> AsyncIterator[object]:
            from pytest_webagent.plugin.execute.pages import launcher_on_this_loop

            async with launcher_on_this_loop(activate(request.config).browser) as found:
                yield found

        name = f"_webagent_{scope}_launcher"
        fixture = pytest_asyncio.fixture(launcher, scope=scope, loop_scope=scope, name=name)
        setattr(holder, name, fixture)
    return holder
