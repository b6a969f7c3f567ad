import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError
from tests.support.browsing import on


def asking(script):
    return f"""<button onclick="document.title = {script}">Ask</button>"""


@pytest.mark.parametrize(("button", "result"), [("OK", "true"), ("Cancel", "false")])
async def test_a_confirmation_is_shown_and_answered(visit, button, result):
    v = await visit(asking("confirm('Sure?')"))
    ask = v.id("Ask")
    await v.click("Ask")
    assert v.find(role="dialog").name == "Sure?"
    with pytest.raises(ActionError, match="a dialog is open"):
        await v.do("click", ask)
    assert (await v.click(button)).title == result


async def test_a_prompt_takes_text(visit):
    v = await visit(asking("prompt('Name?', 'Ada')"))
    await v.click("Ask")
    assert v.find(role="textbox").value == "Ada"
    await v.do("fill", v.id(role="textbox"), "Grace")
    assert (await v.do("keyboard_press", "Enter")).title == "Grace"


async def test_dialogs_in_a_row_are_answered_one_by_one(visit):
    v = await visit(asking("[alert('1'), alert('2'), confirm('3')][2]"))
    await v.click("Ask")
    for text in "123":
        assert v.find(role="dialog").name == text
        await v.click("OK")
    assert v.seen.title == "true"


async def test_a_dialog_while_the_page_loads(visit):
    v = await visit("<script>alert('Welcome')</script><h1>Shop</h1>")
    assert v.find(role="dialog").name == "Welcome"
    assert "Shop" in (await v.click("OK")).tree


async def test_dialogs_of_frames_and_popups(visit, site, other_site):
    site.page("/popup", "<script>alert('Popup')</script><title>New</title>")
    frame = other_site.page("/", asking("alert('Frame')"))
    v = await visit(f"<iframe src={frame}></iframe><a href=/popup target=_blank>Go</a>")
    for name, text in [("Ask", "Frame"), ("Go", "Popup")]:
        await v.click(name)
        assert v.find(role="dialog").name == text
        await v.click("OK")
    assert v.seen.title == "New"


@pytest.mark.parametrize("by_link", [True, False])
async def test_leaving_a_page_can_be_cancelled_or_confirmed(visit, site, by_link):
    site.page("/next", "<title>Next</title>")
    v = await visit("""<title>Form</title><button>Edit</button><a href=/next>Leave</a>
        <script>onbeforeunload = e => e.preventDefault()</script>""")
    await v.click("Edit")
    for button, title in [("Cancel", "Form"), ("OK", "Next")]:
        await (v.click("Leave") if by_link else v.do("goto", "/next"))
        assert v.find(role="dialog").properties["type"] == "beforeunload"
        assert (await v.click(button)).title == title


@pytest.mark.parametrize("script", ["alert('Hi')", "(() => { for (;;) alert('Hi') })()"])
async def test_an_episode_can_end_with_a_dialog_open(play, script):
    episode = await play(asking(script), on("Ask"), screenshots=True)
    assert episode.ending is Ending.ANSWERED
    assert "dialog 'Hi'" in episode.final.tree
