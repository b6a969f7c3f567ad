import inspect
from pathlib import Path

import pytest

from pytest_webagent.browser.act.execute import Executor
from pytest_webagent.core.actions import DEFINITIONS, ENDING_ACTIONS, SUBSETS
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError
from tests.support.browsing import on
from tests.support.site import Reply

MANUAL = Path(__file__).parents[3] / "docs" / "actions.md"
PAD = """<button style="position:fixed; left:100px; top:100px; width:99px; height:99px">Pad</button>
<input aria-label=Field value=old>
<script>
log = [];
for (const type of ['mousedown', 'mouseup', 'dblclick', 'mouseover'])
  document.querySelector('button').addEventListener(type, e =>
    log.push(`${type} ${e.button}${e.shiftKey ? ' shift' : ''}`));
for (const type of ['keydown', 'keyup']) addEventListener(type, e => log.push(`${type} ${e.key}`));
</script>"""


async def heard(v):
    return await v.page.evaluate("log.splice(0)")


@pytest.mark.parametrize("name", [name for name in DEFINITIONS if name not in ENDING_ACTIONS])
def test_each_definition_has_a_method_with_its_parameters(name):
    parameters = list(inspect.signature(getattr(Executor, name)).parameters)[1:]
    assert parameters == list(DEFINITIONS[name].signature.parameters)


def test_the_manual_has_each_action_and_subset():
    manual = MANUAL.read_text()
    assert [d.usage for d in DEFINITIONS.values() if f" `{d.usage}`" not in manual] == []
    assert [name for name in SUBSETS if f"| `{name}` |" not in manual] == []


async def test_pointer_actions_on_an_element(visit):
    v = await visit(PAD)
    await v.on("Pad", "hover")
    assert await heard(v) == ["mouseover 0"]
    await v.on("Pad", "click", modifiers=["Shift"])
    assert await heard(v) == [
        "keydown Shift",
        "mousedown 0 shift",
        "mouseup 0 shift",
        "keyup Shift",
    ]
    await v.on("Pad", "click", button="right")
    assert (await heard(v))[0] == "mousedown 2"
    await v.on("Pad", "dblclick")
    assert await heard(v) == ["mousedown 0", "mouseup 0"] * 2 + ["dblclick 0"]


async def test_pointer_actions_at_a_point(visit):
    v = await visit(PAD)
    await v.do("mouse_move", 150, 150)
    assert await heard(v) == ["mouseover 0"]
    await v.do("mouse_down", 150, 150, "middle")
    assert await heard(v) == ["mousedown 1"]
    await v.do("mouse_up", 160, 150, "middle")
    assert await heard(v) == ["mouseup 1"]
    await v.do("mouse_click", 150, 150)
    assert await heard(v) == ["mousedown 0", "mouseup 0"]
    await v.do("mouse_dblclick", 150, 150)
    assert (await heard(v))[-1] == "dblclick 0"


async def test_keyboard_actions(visit):
    v = await visit(PAD)
    await v.on("Field", "focus")
    assert v.find("Field").properties["focused"]
    await v.on("Field", "press", "Control+a")
    await heard(v)
    await v.do("keyboard_type", "a")
    await v.do("keyboard_insert_text", "é😀")
    assert await heard(v) == ["keydown a", "keyup a"]
    assert v.find("Field").value == "aé😀"
    await v.do("keyboard_down", "Shift")
    await v.do("keyboard_press", "Home")
    await v.do("keyboard_up", "Shift")
    await v.do("keyboard_press", "Delete")
    assert v.find("Field").value is None

    with pytest.raises(ActionError, match="Unknown key"):
        await v.do("keyboard_press", "Shift+Nonsense")
    assert (await heard(v))[-1] == "keyup Shift"


async def test_fill_replaces_text_and_clear_empties(visit):
    v = await visit(
        PAD + "<textarea aria-label=Note>old</textarea><p contenteditable aria-label=Rich>old</p>"
    )
    text = "a # 'b' \"c\" [d] 😀\nsecond"
    for name, value in [("Field", "new"), ("Note", text), ("Rich", "new")]:
        await v.on(name, "fill", value)
        assert v.find(name).value == value
        await v.on(name, "clear")
        assert not (v.find(name).value or "").strip()
    await heard(v)
    await v.on("Field", "fill", "abc", enable_autocomplete_menu=True)
    assert (v.find("Field").value, await heard(v)) == ("abc", ["keydown c", "keyup c"])
    with pytest.raises(ActionError, match="not a text field"):
        await v.on("Pad", "fill", "x")


async def test_check_and_uncheck_set_a_state_and_do_not_flip_it(visit):
    v = await visit(
        "<label><input type=checkbox>Box</label><button>Go</button>"
        "<input type=radio aria-label=Dot checked>"
    )
    for action, state in [("check", "true")] * 2 + [("uncheck", "false")] * 2:
        await v.on("Box", action)
        assert v.find("Box").properties["checked"] == state
    with pytest.raises(ActionError, match="not a checkbox"):
        await v.on("Go", "check")
    with pytest.raises(ActionError, match="radio button"):
        await v.on("Dot", "uncheck")


async def test_drag_and_drop_by_id_and_by_point(visit):
    v = await visit("""<p draggable=true>Card</p><p style="margin-top:200px"
        ondragover="event.preventDefault()" ondrop="drops++" role=region aria-label=Bin>Drop</p>
        <script>drops = 0</script>""")
    await v.do("drag_and_drop", v.id("Card"), v.id("Bin"))
    await v.do("mouse_drag_and_drop", *v.find("Card").box.center, *v.find("Bin").box.center)
    assert await v.page.evaluate("drops") == 2


async def test_the_wheel_scrolls_what_is_under_the_pointer(visit):
    v = await visit("""<body style="height:3000px"><div id=box style="position:fixed; left:400px;
        top:0; width:200px; height:200px; overflow:auto"><p style="height:900px">Long</p></div>""")
    await v.do("scroll", 0, 300)
    assert await v.page.evaluate("[scrollY, box.scrollTop]") == [300, 0]
    await v.do("scroll_at", 450, 50, 0, 120)
    assert await v.page.evaluate("[scrollY, box.scrollTop]") == [300, 120]


async def test_history_is_walked_and_ends(visit, site):
    v = await visit("<title>One</title>")
    with pytest.raises(ActionError, match="no earlier page"):
        await v.do("go_back")
    site.page("/two", "<title>Two</title>")
    assert (await v.do("goto", "/two")).title == "Two"
    assert (await v.do("go_back")).title == "One"
    assert (await v.do("go_forward")).title == "Two"
    with pytest.raises(ActionError, match="no later page"):
        await v.do("go_forward")


async def test_tabs_are_opened_chosen_and_closed(visit, site):
    v = await visit("<title>One</title>")
    assert (await v.do("new_tab")).url == "about:blank"
    await v.do("goto", site.page("/two", "<title>Two</title>"))
    await v.do("tab_focus", 0)
    assert [(tab.title, tab.active) for tab in v.seen.tabs] == [("One", True), ("Two", False)]
    with pytest.raises(ActionError, match="no tab 2"):
        await v.do("tab_focus", 2)
    assert (await v.do("tab_close")).title == "Two"
    assert [tab.url for tab in (await v.do("tab_close")).tabs] == ["about:blank"]


async def test_noop_lets_time_pass(visit):
    v = await visit("<p>Hello")
    before = await v.page.evaluate("Date.now()")
    await v.do("noop", 200)
    assert await v.page.evaluate("Date.now()") - before >= 200
    with pytest.raises(ActionError, match="wait_ms"):
        await v.do("noop", 10**9)


async def test_the_two_endings(play):
    episode = await play("<p>Hello", "send_msg_to_user('42')")
    assert (episode.ending, episode.answer) == (Ending.ANSWERED, "42")
    assert (await play("<p>Hello", "report_infeasible('no')")).ending is Ending.INFEASIBLE


async def test_an_element_keeps_its_id_and_no_other_gets_it(play):
    episode = await play(
        """<button id=old>Old</button><button onclick="old.remove();
        document.body.insertAdjacentHTML('afterbegin', '<button>New</button>')">Swap</button>""",
        on("Swap"),
    )
    before = {e.name: e.id for e in episode.steps[0].observation.elements}
    after = {e.name: e.id for e in episode.final.elements}
    assert after["Swap"] == before["Swap"]
    assert after["New"] not in before.values()


async def test_the_browsers_errors_reach_the_agent_in_fixed_words(visit, site):
    v = await visit("<p>Home")
    with pytest.raises(ActionError, match=r'^Unknown key: "Nope"$'):
        await v.do("keyboard_press", "Control+Nope")
    url = site.page("/loop", Reply(status=302, headers={"Location": "/loop"}))
    with pytest.raises(ActionError, match=f"^net::ERR_TOO_MANY_REDIRECTS at {url}$"):
        await v.do("goto", url)
