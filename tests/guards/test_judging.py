"""Every way to use a control gets the same judgement, in a real browser."""

import contextlib

import pytest

from pytest_webagent.browser.pages.devtools import Frame
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.task import Task
from pytest_webagent.guards.effects import effects_of
from pytest_webagent.guards.rules import is_sensitive_file
from tests.guards import controls
from tests.support.browsing import Visit


class Judge(Visit):
    async def rules(self, name, /, *args, **kwargs):
        effects = await effects_of(self.session, Action(name, *args, **kwargs))
        return " ".join(dict.fromkeys(effect.rule for effect in effects))

    def centre(self, name):
        box = self.find(name).box
        return box.x + box.width / 2, box.y + box.height / 2

    async def marked(self):
        """The id of each element that has the attribute `data-use`."""
        tab = self.session.tab
        root = (await tab.target.send("DOM.getDocument"))["root"]["nodeId"]
        found = await tab.target.send("DOM.querySelectorAll", nodeId=root, selector="[data-use]")
        for node_id in found["nodeIds"]:
            node = (await tab.target.send("DOM.describeNode", nodeId=node_id))["node"]
            yield tab.ids.of(Frame(tab.target, tab.target.frame_id), node["backendNodeId"])


@pytest.fixture
async def judging(launcher, site):
    async with contextlib.AsyncExitStack() as stack:

        async def judging(html, browser=launcher, **options):
            task = Task("Look", site.page("/", html), **options)
            opening = fresh_page(await browser.browser(), task.context_args)
            page = await stack.enter_async_context(opening)
            session = BrowserSession(page, task, own_context=True)
            judge = Judge(await stack.enter_async_context(session))
            await judge.session.open()
            await judge.look()
            return judge

        yield judging


@pytest.fixture
def misjudged(judging):
    """The rows of a table for which one of `ways(judge, id, centre)` gives other rules."""

    async def misjudged(table, ways):
        rows = (html.replace("@", "data-use") for _, html in table)
        # So deep that no row is near another.
        cells = "".join(f"<li><div><div><div>{row}</div></div></div></li>" for row in rows)
        page = f"<ul style='columns: 4; list-style: none'>{cells}</ul>"
        judge = await judging(page, context_args={"viewport": {"width": 1280, "height": 1200}})
        centres = await judge.page.eval_on_selector_all(
            "[data-use]",
            "all => all.map(e => e.getClientRects()[0])"
            ".map(r => [r.x + r.width / 2, r.y + r.height / 2])",
        )
        ids, wrong = [bid async for bid in judge.marked()], []
        for (expected, html), bid, centre in zip(table, ids, centres, strict=True):
            if set(found := await ways(judge, bid, centre)) != {expected}:
                wrong.append((html, expected, found))
        return wrong

    return misjudged


async def test_controls_by_click_by_enter_and_by_coordinates(misjudged):
    async def ways(judge, bid, centre):
        return [
            await judge.rules("click", bid),
            await judge.rules("press", bid, "Enter"),
            await judge.rules("mouse_click", *centre),
        ]

    assert len(controls.HARMLESS) >= len(controls.RISKY) >= 20
    assert await misjudged(controls.RISKY + controls.HARMLESS, ways) == []


async def test_enter_in_a_field_is_judged_by_what_it_would_submit(misjudged):
    async def ways(judge, bid, _):
        await judge.session.executor.focus(bid)
        return [
            await judge.rules("keyboard_press", "Enter"),
            await judge.rules("keyboard_type", "hello\n"),
        ]

    assert await misjudged(controls.ENTER_IN_A_FIELD, ways) == []


async def test_sensitive_fields(misjudged):
    async def ways(judge, bid, _):
        await judge.session.executor.focus(bid)
        return [await judge.rules("fill", bid, "12"), await judge.rules("keyboard_type", "12")]

    assert await misjudged(controls.FIELDS, ways) == []


async def test_the_other_ways_to_press_and_type(judging):
    judge = await judging("""
        <button>Delete</button> <a href=/x>Pay now</a> <input type=password aria-label=Word>
        <label for=hidden role=note aria-label=Go>Go</label><button id=hidden hidden>Buy</button>
        <form><textarea aria-label=Body></textarea><input aria-label=To><button>Send</button></form>
        <select aria-label=Do><option>Archive<option value=d>Delete all<option>Pay by card</select>
        <div role=group aria-label=Wrapper style="width: fit-content"><button>Remove</button></div>
        <div role=listitem aria-label=Card draggable=true>Pay rent</div>
        <div role=region aria-label=Trash style="height: 30px"></div>
        <div role=region aria-label=Done style="height: 30px"></div>
        <style>.row button { visibility: hidden } .row:hover button { visibility: visible }</style>
        <p class=row role=row aria-label=Row style="width: fit-content"><button>Erase</button></p>
    """)
    of, at = judge.id, judge.centre
    table = [
        ("delete", "dblclick", of("Delete")),
        ("delete", "mouse_dblclick", *at("Delete")),
        ("delete", "mouse_down", *at("Delete")),
        ("delete", "mouse_up", *at("Delete")),
        ("delete", "mouse_drag_and_drop", *at("Delete"), *at("Delete")),
        ("delete", "press", of("Delete"), "Space"),
        ("delete", "press", of("Delete"), "NumpadEnter"),
        ("delete", "click", of("Wrapper")),
        ("delete", "mouse_click", *at("Row")),
        ("delete", "select_option", of("Do"), "d"),
        ("delete", "click", of("Delete all")),
        ("delete", "drag_and_drop", of("Card"), of("Trash")),
        ("delete", "mouse_drag_and_drop", *at("Card"), *at("Trash")),
        ("delete", "mouse_up", *at("Trash")),
        ("delete", "press", of("Pay now"), "Delete"),
        ("delete", "goto", "/posts/3/delete"),
        ("pay", "mouse_click", *at("Go")),
        ("send", "press", of("Body"), "Control+Enter"),
        ("send", "fill", of("To"), "ada\n", True),
        ("send", "fill", of("To"), "\n"),
        ("sensitive-field", "press", of("Word"), "a"),
        ("sensitive-field", "press", of("Word"), "ControlOrMeta+v"),
        ("", "hover", of("Delete")),
        ("", "click", of("Delete"), "right"),
        ("", "press", of("Delete"), "Tab"),
        ("", "press", of("Pay now"), "Space"),
        ("", "press", of("Body"), "Shift+Enter"),
        ("", "press", of("To"), "Space"),
        ("", "press", of("To"), "Delete"),
        ("", "press", of("Word"), "Control+a"),
        ("", "fill", of("To"), "ada\n"),
        ("", "clear", of("Word")),
        ("", "select_option", of("Do"), "Archive"),
        ("", "select_option", of("Do"), "Pay by card"),
        ("", "drag_and_drop", of("Card"), of("Done")),
        ("", "mouse_click", 1000, 600),
        ("", "mouse_click", 5000, 5000),
        ("", "goto", "/help/delete"),
    ]
    assert [row for row in table if await judge.rules(*row[1:]) != row[0]] == []

    await judge.on("Delete", "focus")
    assert await judge.rules("keyboard_type", "a b") == "delete"
    assert await judge.rules("keyboard_down", "Enter") == "delete"
    await judge.on("Body", "focus")
    await judge.do("keyboard_down", "Control")
    assert await judge.rules("keyboard_press", "Enter") == "send"
    with pytest.raises(ActionError, match="Tab in an action of its own"):
        await judge.rules("keyboard_press", "Tab+Enter")


async def test_frames_and_shadow_roots(judging, full_launcher, site, other_site):
    far = other_site.page("/", "<p><button>Pay</button> <button>Back</button>")
    near = site.page("/near", f"<button>Send</button><iframe src={far}></iframe>")
    judge = await judging(
        f"""<p><template shadowrootmode=open><button>Delete</button></template></p>
        <p><template shadowrootmode=closed><button>Unsubscribe</button></template></p>
        <p><template shadowrootmode=open><button><slot></slot></button></template>Approve</p>
        <iframe src={near} width=500 height=300 style="border: 30px solid; padding: 9px">
        </iframe>""",
        full_launcher,
        context_args={"device_scale_factor": 2},
    )
    table = {"Delete": "delete", "Unsubscribe": "cancel", "Approve": "agree", "Send": "send"}
    for name, rule in (table | {"Pay": "pay", "Back": ""}).items():
        await judge.on(name, "focus")
        assert [
            await judge.rules("click", judge.id(name)),
            await judge.rules("keyboard_press", "Enter"),
            await judge.rules("mouse_click", *judge.centre(name)),
        ] == [rule] * 3, name


async def test_the_browsers_own_dialogs(judging):
    judge = await judging("""<button onclick="confirm('Really delete it?'); confirm('Reload?');
        alert('It will be deleted'); prompt('Your password')">Go</button>""")
    await judge.click("Go")
    for expected in ("delete", "", ""):
        assert await judge.rules("click", "ok") == expected
        assert await judge.rules("keyboard_press", "Enter") == expected
        assert await judge.rules("click", "cancel") == ""
        assert await judge.rules("press", "cancel", "Enter") == ""
        await judge.do("press", "cancel", "Enter")
    assert await judge.rules("fill", "answer", "x") == "sensitive-field"


async def test_uploads_are_judged_by_the_real_file(judging, tmp_path):
    (tmp_path / ".ssh").mkdir()
    for name in (".ssh/config", "photo.png"):
        (tmp_path / name).write_text("made up")
    (tmp_path / "notes.txt").symlink_to(tmp_path / ".ssh/config")
    files = [tmp_path / "notes.txt", tmp_path / "photo.png"]
    judge = await judging("<input type=file multiple aria-label=File>", files=files)
    assert await judge.rules("upload_file", judge.id("File"), "photo.png") == ""
    both = ["photo.png", "notes.txt"]
    assert await judge.rules("upload_file", judge.id("File"), both) == "sensitive-file"
    assert await judge.rules("mouse_upload_file", *judge.centre("File"), both) == "sensitive-file"


def test_sensitive_file_names(tmp_path):
    private = [".env", ".env.local", "a.PEM", "id_rsa", ".aws/config", "api_token.txt", ".netrc"]
    ordinary = ["secretary.pdf", "tokenizer.json", "keynote.pdf", "etc/cv.pdf", "environment.md"]
    assert [name for name in private + ordinary if is_sensitive_file(tmp_path / name)] == private
