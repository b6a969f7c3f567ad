"""An agent's step on the test's own page, in real pytest runs beside pytest-playwright."""

import re
import textwrap

import pytest

from pytest_webagent.browser.pages.discovery import find_browser
from tests.support.model_server import ModelServer
from tests.support.site import Reply

CART = """<h1>Cart</h1> <p id=stock></p>
<button onclick="document.querySelector('h1').textContent = 'Thank you'">Check out</button>
<button onclick="document.title = confirm('Sure?')">Empty</button>
<a href=/cart target=_blank>Again</a>
<script>
  const builtins = () => [setTimeout, clearTimeout, fetch, WebSocketStream, Worker, Date];
  const atFirst = builtins();
  fetch('/stock').then(r => r.text()).then(text => stock.textContent = text);
</script>"""
HEADER = """
import asyncio, dataclasses, os, pytest, pytest_asyncio
from playwright.sync_api import expect
from pytest_webagent import Task

SHOP = os.environ["SHOP"]

class Doing:
    '''Clicks each named element, and returns any other step as it is.'''

    def __init__(self, *steps):
        self.steps = [*steps, "send_msg_to_user('Done')"]

    def act(self, observation):
        step = self.steps[observation.step]
        named = [each.id for each in observation.elements if each.name == step]
        return f"click({named[0]!r})" if named else step
"""
CONFTEST = """
import pytest

@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {"executable_path": %r}
"""
PLUGINS = ["playwright"]


@pytest.fixture
def write(project, site, monkeypatch):
    site.page("/cart", CART)
    site.page("/stock", lambda request: Reply("In stock"))
    monkeypatch.setenv("SHOP", site.origin)
    project.write(conftest=CONFTEST % find_browser(headed=False).address)
    return lambda source: project.write(test_shop=HEADER + textwrap.dedent(source))


def test_the_page_of_pytest_playwright_stays_the_tests_own(project, site, write):
    site.page("/slow", site.late("Late stock", 0.7))
    site.page("/spa", CART.replace("/stock", "/slow"))
    write("""
        def test_state(page, webagent):
            page.set_viewport_size({"width": 500, "height": 400})
            page.route("**/stock", lambda route: route.fulfill(body=f"Routed {page.title()}"))
            page.goto("/cart")
            page.evaluate("document.title = 'Not reloaded'")
            names = "Reflect.ownKeys(window).map(String).filter(name => /webagent/.test(name))"
            untouched = "builtins().every((each, i) => each === atFirst[i])"
            guarded = Task("Buy", allowed_hosts="127.0.0.1", clock="2031-01-01")
            for task in ("Buy", guarded, Task("Buy", secrets={"pin": "s3cr3t-pin"})):
                episode = webagent.run(task, page=page, agent=Doing("Check out"))
                assert episode.final.title == "Not reloaded" and "Routed" in episode.text
                expect(page.get_by_role("heading")).to_have_text("Thank you")
                assert page.evaluate(f"[{names}, {untouched}, innerWidth]") == [[], True, 500]
                assert page.evaluate("new Date().getFullYear()") != 2031
            page.get_by_text("Empty").click()
            assert page.title() == "false"
            assert page.goto(SHOP.replace("127.0.0.1", "localhost") + "/cart").ok
            assert page.evaluate(names) == []

        def test_a_relative_url_is_opened_and_a_check_can_use_the_page(page, webagent):
            check = lambda episode: page.inner_text("h1") == "Thank you"
            task = Task("Buy", "/cart", check=check, setup=lambda: page.goto("/stock"))
            assert webagent.run(task, page=page, agent=Doing("Check out")).passed

        def test_what_the_page_is_loading_is_waited_for(page, webagent):
            page.goto("/spa")
            episode = webagent.run("Look", page=page, agent=Doing())
            assert "Late stock" in episode.steps[0].observation.tree

        def test_dialogs_and_popups(page, webagent):
            page.goto("/cart")
            webagent.run("Empty", page=page, agent=Doing("Empty", "click('ok')", "Again"))
            assert page.title() == "true"
            expect(page.context.pages[1].get_by_role("heading")).to_have_text("Cart")
            page.once("dialog", lambda dialog: dialog.dismiss())
            assert webagent.run("Empty", page=page, agent=Doing("Empty")).final.title == "false"

        def test_an_agent_that_drives_gets_an_async_page(page, webagent):
            class Driver:
                async def run(self, task, page):
                    await page.get_by_text("Check out").click()
                    return "Done"

            page.goto("/cart")
            webagent.run("Buy", page=page, agent=Driver)
            assert page.inner_text("h1") == "Thank you"

        def test_returns(page, webagent):
            Item = dataclasses.make_dataclass("Item", [("name", str), ("count", int)])
            page.goto("/cart")
            agent = Doing('''send_msg_to_user('[{"name": "Mug", "count": 2}]')''')
            episode = webagent.run("List", page=page, agent=agent, returns=list[Item])
            assert episode.value == [Item("Mug", 2)]
            assert '"count": {' in episode.steps[0].observation.goal and episode.goal == "List"

        def test_expect_takes_our_page(webagent, webagent_page):
            webagent_page.goto(f"{SHOP}/cart")
            webagent.run("Buy", page=webagent_page, agent=Doing("Check out"))
            expect(webagent_page.locator("h1")).to_have_text("Thank you")
            expect(webagent_page).to_have_url(f"{SHOP}/cart")
            expect(webagent_page.request.get(f"{SHOP}/cart")).to_be_ok()
            with pytest.raises(AssertionError, match="my words"):
                expect(webagent_page.locator("h1"), "my words").to_have_text("Cart", timeout=1)

        def test_fails_by_a_crash_and_leaves_no_dialog(page, webagent):
            page.goto("/cart")
            agent = Doing("Empty")
            del agent.steps[1:]
            with pytest.raises(Exception, match="agent_crash"):
                webagent.run("Empty", page=page, agent=agent)
            print("TITLE", page.title())

        def test_fails_softly(webagent_page):
            expect.soft(webagent_page).to_have_title("Soft", timeout=1)

        def test_fails_by_giving_up(page, webagent):
            page.goto("/cart")
            webagent.run("Buy", page=page, agent=Doing("click('99')", "report_infeasible('Shut')"))
            print("WENT" + " ON")

        def test_fails_by_its_answer(page, webagent):
            webagent.run(Task("Count", "/cart", check={"answer": "Done"}), page=page, agent=Doing(), returns=int)

        def test_fails_with_no_page(webagent):
            webagent.run("Buy", agent=Doing())

        def test_fails_in_firefox(page, webagent, monkeypatch):
            from playwright.async_api import BrowserType

            monkeypatch.setattr(BrowserType, "name", "firefox")
            webagent.run("Buy", page=page, agent=Doing())
    """)  # noqa: E501
    result = project.run(f"--base-url={site.origin}", "-rfp", plugins=PLUGINS)
    result.assert_outcomes(passed=7, failed=6)
    assert len(re.findall(r"^FAILED \S+test_fails_", result.text, re.MULTILINE)) == 6
    for text in (
        "TITLE false",
        "Page title expected to be 'Soft'",
        '>       webagent.run("Buy", page=page, agent=Doing("click(\'99\')"',
        "AssertionError: the agent did not finish (infeasible): the agent gave up",
        "step 0: click('99') -> ",
        "step 1: report_infeasible('Shut')",
        "the agent's answer is not a valid int: Done",
        "webagent: the agent has no page to start on",
        "webagent: page is of firefox, and an agent can work only in Chromium",
    ):
        assert text in result.text
    assert "WENT ON" not in result.text
    failed = {e["case"].partition("::")[2] for e in result.episodes if e["outcome"] == "failed"}
    assert failed == {"test_fails_by_giving_up[chromium]", "test_fails_by_its_answer[chromium]"}


def buyer(request):
    if "Thank you" in request.text:
        return "<action>send_msg_to_user('Done')</action>"
    return "<action>click('{}')</action>".format(
        *re.findall(r"\[(\d+)\] button 'Check", request.text)
    )


MIXED = """
    @pytest_asyncio.fixture(scope="session", loop_scope="session")
    async def lasting():
        yield await asyncio.sleep(0, "here")
        await asyncio.sleep(0)

    @pytest.mark.asyncio
    async def test_async_before(lasting):
        assert lasting == "here"

    def test_checkout(page, webagent):
        for _ in range(2):
            page.goto(f"{SHOP}/cart")
            webagent.run("Check out with standard delivery", page=page)
            expect(page.get_by_role("heading")).to_have_text("Thank you")

    @pytest.mark.asyncio
    @pytest.mark.webagent_after("test_checkout")
    async def test_async_after(webagent, webagent_page, lasting):
        await webagent_page.goto(f"{SHOP}/cart")
        await webagent.arun("Check out", page=webagent_page)
        assert await webagent_page.inner_text("h1") == "Thank you"

    @pytest.mark.webagent_after("test_async_after")
    def test_sync_again(page):
        assert page.goto(f"{SHOP}/cart").ok
"""


@pytest.mark.parametrize("workers", ["-n1", pytest.param("-n2", marks=pytest.mark.slow)])
def test_goals_record_and_replay_among_async_tests(project, write, monkeypatch, workers):
    write(MIXED)
    options = "--webagent-model=openai/small", "--webagent-agent=basic", "--webagent-cassettes=kept"
    with ModelServer(buyer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        project.run(*options, "--webagent-record=once", plugins=PLUGINS).assert_outcomes(passed=4)
        assert len(server.requests) == 6
        project.run(*options, workers, plugins=PLUGINS).assert_outcomes(passed=4)
        assert len(server.requests) == 6
