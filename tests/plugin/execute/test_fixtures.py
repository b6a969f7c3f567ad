import pytest

from pytest_webagent.browser.pages.discovery import find_browser
from tests.support.site import Site

PAGE = """<button onclick="cart.textContent++; localStorage.seen = 1">Add</button> <b id=cart>0</b>
<p id=seen></p>
<script>seen.textContent = `${localStorage.seen ?? "new"} ${navigator.language}`</script>"""
AGENTS = """
class Adder:
    def __init__(self, model=None):
        self.model = model

    def act(self, observation):
        if observation.step:
            return f"send_msg_to_user({getattr(self.model, 'name', 'added')!r})"
        return f"click({next(e.id for e in observation.elements if e.name == 'Add')!r})"

class Crasher:
    async def act(self, observation):
        raise RuntimeError("broken")
"""
HEADER = """
import asyncio, os, pytest, pytest_asyncio
from agents import Adder, Crasher
from pytest_webagent import Task

TASK = Task(goal="Add one", url=os.environ["SHOP"])
"""


@pytest.fixture
def shop(project, monkeypatch):
    with Site() as site:
        monkeypatch.setenv("SHOP", site.page("/", PAGE))
        project.write(agents=AGENTS)

        def write(**modules):
            for name, source in modules.items():
                body = "\n".join(line.removeprefix(" " * 8) for line in source.splitlines())
                (project.path / f"{name}.py").write_text(HEADER + body)

        yield write


def outcomes(result):
    return {episode["case"].partition("::")[2]: episode["outcome"] for episode in result.episodes}


def test_sync_tests(project, shop):
    shop(
        test_shop="""
        def test_twice(webagent):
            for _ in range(2):
                episode = webagent.run(TASK)
                assert "Add 1" in episode.text and "new en-US" in episode.text
                assert (episode.answer, episode.ending) == ("added", "answered")
                assert episode.url == TASK.url

        def test_page(webagent, webagent_page, webagent_browser):
            webagent.run(TASK, page=webagent_page)
            assert webagent_page.locator("#cart").inner_text() == "1"
            assert webagent_browser.version[0].isdigit()
            with webagent_page.expect_popup() as popup:
                webagent_page.evaluate("open()")
            assert popup.value.url == "about:blank"

        def test_wrong(webagent):
            assert "Add 2" in webagent.run(TASK, agent=Adder()).text

        def test_a_failed_check_stays_failed(webagent):
            assert not webagent.run(Task("Add two", TASK.url, check=lambda e: "2" in e.text)).passed

        @pytest.mark.xfail
        def test_an_error_cannot_be_expected(webagent):
            webagent.run(TASK, agent=Crasher)

        def test_an_error_cannot_be_caught(webagent):
            with pytest.raises(Exception):
                webagent.run(TASK, agent=Crasher)
        """
    )
    result = project.run("--webagent-agent=agents:Adder")
    result.assert_outcomes(passed=3, failed=3)
    assert outcomes(result) == {
        "test_twice": "passed",
        "test_twice#2": "passed",
        "test_page": "passed",
        "test_wrong": "failed",
        "test_a_failed_check_stays_failed": "failed",
        "test_an_error_cannot_be_expected": "error",
        "test_an_error_cannot_be_caught": "error",
    }
    assert "assert 'Add 2' in" in result.text
    assert "rerun    pytest test_shop.py::test_wrong --webagent-agent=agents:Adder" in result.text


@pytest.mark.parametrize(
    "ini",
    [
        "asyncio_mode = strict",
        "asyncio_mode = auto\nasyncio_default_fixture_loop_scope = session",
    ],
)
def test_async_tests_beside_pytest_playwright(project, shop, ini):
    project.pytester.makeini(f"[pytest]\n{ini}")
    shop(
        test_a_playwright=f"""
        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            return {{"executable_path": {find_browser(headed=False).address!r}}}

        def test_theirs(page):
            page.goto(TASK.url)

        def test_both(page, webagent, webagent_page):
            webagent.run(TASK, page=webagent_page)
            page.goto(TASK.url)
            assert (page.inner_text("#cart"), webagent_page.inner_text("#cart")) == ("0", "1")
        """,
        test_b_ours="""
        from playwright.async_api import expect

        @pytest.mark.asyncio
        async def test_page(webagent, webagent_page):
            await webagent.arun(TASK, page=webagent_page)
            await expect(webagent_page.locator("#cart")).to_have_text("1")

        @pytest.mark.asyncio(loop_scope="module")
        async def test_together_on_the_tests_loop(webagent):
            loop = asyncio.get_running_loop()

            class Here(Adder):
                async def act(self, observation):
                    assert asyncio.get_running_loop() is loop
                    return super().act(observation)

            episodes = await asyncio.gather(*(webagent.arun(TASK, agent=Here) for _ in range(2)))
            assert episodes[0].digest == episodes[1].digest
        """,
    )
    result = project.miniwob(
        "click-test",
        ".",
        "--webagent-agent=agents:Adder",
        "-k",
        "not miniwob",
        plugins=["playwright"],
    )
    result.assert_outcomes(passed=4)


def test_overrides_in_the_root_conftest_reach_every_test(project, shop):
    project.pytester.mkdir("tests").joinpath("conftest.py").write_text(
        "import pytest\n@pytest.fixture\ndef webagent_model(): ..."
    )
    shop(
        conftest="""
        @pytest.fixture
        def webagent_agent(request):
            return "reference" if "miniwob" in request.node.nodeid else Adder

        @pytest.fixture
        def webagent_model():
            return "openai/mine"

        @pytest.fixture
        def webagent_context_args():
            return {"locale": "fr-FR"}

        @pytest_asyncio.fixture
        async def webagent_page(webagent_browser, webagent_context_args):
            page = await webagent_browser.new_page(**webagent_context_args)
            yield page
            print("LEFT AT", page.url)
            await page.close()
        """,
        test_shop="""
        def test_sync(webagent):
            episode = webagent.run(TASK)
            assert (episode.answer, "new fr-FR" in episode.text) == ("openai/mine", True)

        @pytest.mark.asyncio
        async def test_async(webagent, webagent_page):
            await webagent.arun(TASK)
            assert await webagent_page.inner_text("#cart") == "1"
        """,
    )
    result = project.miniwob("click-test", ".", "-s")
    result.assert_outcomes(passed=3)
    assert "LEFT AT http://miniwob.localhost/miniwob/click-test.html" in result.text
    assert (
        "conftest.py overrides webagent_model, but the tests of --webagent-benchmark" in result.text
    )


def test_an_overridden_browser_is_the_one_used(project, shop):
    shop(
        test_shop=f"""
        from playwright.async_api import async_playwright

        @pytest_asyncio.fixture
        async def webagent_browser():
            async with async_playwright() as playwright:
                yield await playwright.chromium.launch(
                    executable_path={find_browser().address!r}, args=["--user-agent=mine"]
                )

        def test_it(webagent):
            check = {{"script": "navigator.userAgent == 'mine'"}}
            task = Task("Add", TASK.url, check=check, passes_at_start=True)
            assert webagent.run(task, agent=Adder).passed
        """
    )
    project.run("--webagent-browser=/not/needed").assert_outcomes(passed=1)
