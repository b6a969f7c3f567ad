import socket

import pytest

from pytest_webagent import arun_goal
from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.browser.pages.launch import Launcher, debuggable_page
from pytest_webagent.core.errors import InputError
from tests.support.browsing import on, scripted
from tests.support.site import Reply


@pytest.fixture
def bank(shop):
    shop.page("/login", Reply("Signed in", headers={"Set-Cookie": "user=ada; HttpOnly"}))
    shop.page(
        "/me",
        lambda request: f"<p>{request.headers['Cookie']}</p><a href=/cart target=_blank>More</a>",
    )
    return shop


async def test_attached_it_acts_as_the_person_and_leaves_their_tabs(folder, bank):
    launcher = Launcher(find_browser())
    async with debuggable_page(launcher, {}) as opened:
        theirs = opened.page
        context, dialogs, tabs = theirs.context, [], []
        await theirs.goto(bank.url("/login"))
        context.on("dialog", lambda dialog: dialogs.append(dialog))

        class Agent(scripted([on("More"), "new_tab()", "tab_close()", "noop(0)", "tab_close()"])):
            async def act(self, observation):
                tabs.append([tab.url.rpartition("/")[2] for tab in observation.tabs])
                if observation.step == 3:  # Meanwhile the person opens a tab, and gets a question.
                    await (await context.new_page()).goto(bank.url("/order"))
                    async with theirs.expect_event("dialog"):
                        await theirs.evaluate("setTimeout(() => window.said = confirm('Sure?'))")
                if observation.step == 5:
                    await dialogs[0].accept()
                return await super().act(observation)

        result = await arun_goal("Look", bank.url("/me"), agent=Agent, cdp=opened.cdp_url)
        assert result.finished, result.detail
        assert "user=ada" in result.episode.text
        both = ["me", "cart"]
        assert tabs == [["me"], both, [*both, "about:blank"], both, both, ["me"]]
        assert await theirs.evaluate("said") is True
        assert [page.url for page in context.pages] == [bank.url("/login"), bank.url("/order")]
    await launcher.close()


async def test_an_address_with_nothing_behind_it_is_quoted(folder):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no browser answers at '{address}'") as refusal:
            await arun_goal("Look", agent=scripted([]), cdp=f"{address}?token=hunter2")
    assert "hunter2" not in str(refusal.value)
    assert not [*folder.iterdir()]


async def test_a_login_lasts_in_a_profile_that_one_run_holds(folder, bank):
    settings = {"agent": scripted([]), "profile": "work", "headed": False}
    settings["browser"] = find_browser().address  # The headless shell starts sooner.

    async def intrude(step):
        with pytest.raises(InputError, match="in use by another run"):
            await arun_goal("Look", **settings)

    await arun_goal("Sign in", bank.url("/login"), on_step=intrude, **settings)
    assert "user=ada" in (await arun_goal("Look", bank.url("/me"), **settings)).episode.text
