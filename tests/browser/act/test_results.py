"""An action either has its effect or says that it had none, on either clock."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.browser.act.filling import stands_for
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.guards.effects import effects_of
from tests.support.browsing import NOON, on

both_clocks = pytest.mark.parametrize("clock", [None, NOON], ids=["real", "virtual"])


async def told(v, action, *args):
    """Carry out an action without looking again, and return its error, or "" for none."""
    try:
        await v.session.perform(Action(action, *args))
    except ActionError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("wanted", "held", "same"),
    [
        ("5551234567", "(555) 123-4567", True),
        ("555-123-4567", "5551234567", True),
        ("5551234567", "+1 (555) 123-4567", True),
        ("de89370400", "DE89 3704 00", True),
        ("1234.5", "$1,234.50", True),
        ("14032030", "14.03.2030", True),
        ("a\r\n  b", "a\n\n\xa0 b\n", True),
        ("", "__/__/____", True),
        ("5.", "5", True),
        ("a\tb", "a b", True),
        ("1500", "15.00", False),
        ("1,5", "15", False),
        ("-5", "5", False),
        ("01234", "1234", False),
        ("Ada Lovelace", "AdaLovelace", False),
        ("ada@example.com", "adaexamplecom", False),
        ("a\n  b", "a\n    b", False),
        ("ab", "abold", False),
        ("()", "", False),
    ],
)
def test_a_formatted_value_is_the_value_and_a_changed_one_is_not(wanted, held, same):
    assert stands_for(held, wanted) is same


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab19 -.,\n"), st.sampled_from("x7"), st.integers(0, 20))
def test_a_letter_or_digit_too_many_or_too_few_is_never_the_value(text, extra, at):
    longer = text[:at] + extra + text[at:]
    assert stands_for(text, text)
    assert not stands_for(longer, text)
    assert not stands_for(text, longer)


FIELDS = """<input aria-label=Short maxlength=3>
<input aria-label=Digits oninput="value = value.replace(/\\D/g, '')">
<input aria-label=Late value=old oninput="setTimeout(() => value = 'old', 20)">
<input aria-label=Deaf oninput="value = ''">
<input aria-label=Pin type=password maxlength=4>
<input aria-label=Day type=date value=2030-01-01 onchange="value = '2030-01-01'">
<input aria-label=Phone oninput="value = value.replace(/(...)(.*)/, '($1) $2')">
<input aria-label=Tags oninput="tags.append(value); value = ''"><p id=tags></p>
<input aria-label=Town oninput="value = 'Lisbon'; setSelectionRange(3, 6)">
<input aria-label=Code oninput="[value, second.value] = value"><input id=second>
<input aria-label=Decoy onfocus="real.focus()"><input id=real>
<input aria-label=Once oninput="this.remove()">
<form action=/next><input aria-label=Go oninput="form.submit()"></form>"""


async def test_fill_says_what_a_field_holds_unless_that_is_the_value(visit, site):
    site.page("/next", "<title>Next</title>")
    v = await visit(FIELDS, clock=NOON)
    cases = {
        "Short": ("abcdef", 'it holds "abc". It takes at most 3 characters'),
        "Digits": ("1a2", 'it holds "12"'),
        "Late": ("new", 'it holds "old"'),
        "Deaf": ("new", "it is empty"),
        "Pin": ("123456", "it holds something else. It takes at most 4 characters"),
        "Day": ("2031-02-03", 'it holds "2030-01-01"'),
        "Phone": ("5551234", ""),
        "Tags": ("red", ""),
        "Town": ("Lis", ""),
        "Code": ("42", ""),
        "Decoy": ("new", ""),
        "Once": ("new", ""),
        "Go": ("new", ""),
    }
    for name, (value, problem) in cases.items():
        error = await told(v, "fill", v.id(name), value)
        assert error.partition("that value: ")[2] == problem, (name, error)
        assert bool(error) == bool(problem)
    assert (await v.look()).title == "Next"


async def test_what_is_left_of_a_secret_is_not_told(play):
    episode = await play(
        "<input aria-label=Key maxlength=3>",
        on("Key", "fill", "{{KEY}}"),
        secrets={"KEY": "zq7-hunter-22"},
    )
    assert "holds something else" in episode.steps[0].error
    assert "zq7" not in episode.steps[0].error


# Each keeps its text in `models`. The first two indent what is typed, and draw their own text.
EDITORS = """<div><pre id=area></pre>
<textarea aria-label=area style="width: 1px; height: 1px; padding: 0; border: 0"></textarea></div>
<div><pre id=context></pre><div role=textbox aria-label=context></div></div>
<div><pre id=locked></pre><div role=textbox aria-label=locked></div></div>
<div contenteditable role=textbox aria-label=rich id=rich style="white-space: pre"></div>
<script>models = {}
for (const keys of document.querySelectorAll("[aria-label]")) {
  const name = keys.ariaLabel, view = document.getElementById(name)
  let all = false
  const put = (text) => {
    if (name !== "locked") view.textContent = models[name] = text + (all ? "" : models[name])
    all = false
  }
  view.textContent = models[name] = "old"
  keys.onkeydown = (event) => { all = event.key === "a" && (event.ctrlKey || event.metaKey) }
  keys.onbeforeinput = (event) => {
    event.preventDefault()
    put(event.data.replace(/\\n/g, "\\n "))
  }
  keys.onpaste = (event) => { event.preventDefault(); put(event.clipboardData.getData("text")) }
  if (!keys.matches("textarea, #rich")) {
    keys.editContext = new EditContext()
    keys.oncopy = (event) => {
      event.preventDefault()
      event.clipboardData.setData("text/plain", models[name])
    }
  }
}</script>"""


async def test_an_editor_ends_with_exactly_the_value_or_says_what_it_holds(visit):
    v = await visit(EDITORS, clock=NOON)
    text = "a:\n  b: 1\nc: 2"
    for name in ("area", "context", "rich"):
        assert await told(v, "click", v.id(name)) == ""
        assert await told(v, "fill", v.id(name), text) == ""
    assert 'it holds "old"' in await told(v, "fill", v.id("locked"), text)
    wanted = {"area": text, "context": text, "rich": text, "locked": "old"}
    assert await v.page.evaluate("models") == wanted


WIDGETS = """<style>div { position: relative; width: 200px; height: 24px }
.over { position: absolute; inset: 0 } .none { position: absolute; width: 0; height: 0; margin: 0 }
i { display: inline-block; width: 30px; height: 20px; background: gray }</style>
<label for=covered>Covered</label><div onmousedown="hits.push('covered')">
  <input id=covered role=combobox readonly class=over style="opacity: 0"
  ><b class=over>Apple</b></div>
<div onmousedown="hits.push('tiny')"><span>Apple</span><input role=combobox aria-label=Tiny
  style="position: relative; left: -100px; width: 1px; padding: 0; border: 0"></div>
<div><input type=checkbox role=switch aria-label=Switch id=flip class=none>
  <i onclick="flip.checked = !flip.checked"></i></div>
<label><input type=checkbox aria-label=Terms id=terms class=none>I take
  <a href="javascript:hits.push('link')">all of the terms</a> as read</label>
<div><input aria-label=Busy class=over><b class=over style="background: white">Loading</b></div>
<div><input aria-label=Trap class=over><button class=over onclick="hits.push('delete')"
  style="width: 100%; background: none">Delete</button></div>
<div><input type=checkbox aria-label=Plain class=none
  ><b onclick="hits.push('account')">Delete account</b></div>
<script>hits = []</script>"""


async def test_a_field_is_clicked_by_what_is_drawn_for_it_and_by_nothing_else(visit):
    v = await visit(WIDGETS, clock=NOON)
    for name in ("Covered", "Tiny"):
        assert await told(v, "click", v.id(name, "combobox")) == ""
    for name in ("Switch", "Terms"):
        assert await told(v, "check", v.id(name)) == ""
    for name in ("Busy", "Trap"):
        assert "is covered by" in await told(v, "click", v.id(name))
    # Approvals judge what the pointer would really press.
    [effect] = await effects_of(v.session, Action("check", v.id("Plain")))
    assert (effect.rule, effect.label) == ("delete", "Delete account")
    state = await v.page.evaluate("[hits, flip.checked, terms.checked]")
    assert state == [["covered", "tiny"], True, True]


@both_clocks
async def test_check_says_when_the_box_did_not_follow(visit, clock):
    v = await visit(
        """<input type=checkbox aria-label=Stuck checked onclick="return false">
        <b role=switch aria-checked=false aria-label=Late
          onclick="setTimeout(() => this.ariaChecked = true, 20)">On</b>
        <input type=checkbox aria-label=Some id=some><script>some.indeterminate = true</script>
        <p><input type=checkbox aria-label=Done onclick="item.innerText = 'Eggs'; return false">
        <span id=item>Milk</span>""",
        clock=clock,
    )
    assert "was clicked, but is checked" in await told(v, "uncheck", v.id("Stuck"))
    for action, name in [("check", "Late"), ("uncheck", "Some"), ("check", "Done")]:
        assert await told(v, action, v.id(name)) == ""
    assert await v.page.evaluate("[some.checked, some.indeterminate]") == [False, False]


async def test_a_choice_that_is_not_kept_or_not_shown_is_told(visit):
    pets = "<option>Cat<option>Dog</select>"
    v = await visit(
        f"""<select aria-label=Stuck onchange="selectedIndex = 0">{pets}
        <select aria-label=Menu onchange="log.append(value); selectedIndex = 0">{pets}<p id=log></p>
        <div><select aria-label=Deaf id=deaf>{pets}<b>Cat</b></div>
        <div><select aria-label=Heard id=heard onchange="nextSibling.innerText = value"
        >{pets}<b>Cat</b></div>""",
        clock=NOON,
    )
    await v.page.evaluate("""for (const each of [deaf, heard])
        Object.assign(each, {tabIndex: -1, style: "opacity: 0; pointer-events: none"})""")
    assert 'it has "Cat"' in await told(v, "select_option", v.id("Stuck"), "Dog")
    assert 'it has "Cat"' in await told(v, "click", v.id("Dog"))
    assert "click the widget" in await told(v, "select_option", v.id("Deaf"), "Dog")
    for name in ("Menu", "Heard"):
        assert await told(v, "select_option", v.id(name), "Dog") == ""
    assert await v.page.evaluate("[deaf.value, heard.value]") == ["Cat", "Dog"]


SHELL = """<!doctype html><body style="margin: 0; height: 100vh; overflow: hidden; display: flex">
<nav style="width: 100px"><p id=side style="margin-top: 300px; height: 50px; overflow: auto"
  >a<br>b<br>c<br>d<br>e</p><canvas width=90 onwheel="event.preventDefault()"></canvas></nav>{}"""
FEED = "<p style='height: 3000px'>Feed</p>"


@pytest.mark.parametrize(
    ("pane", "top"),
    [
        (f'<main id=pane style="flex: 1; overflow: auto">{FEED}</main>', "pane.scrollTop"),
        (f'<iframe style="flex: 1" srcdoc="{FEED}"></iframe>', "frames[0].scrollY"),
    ],
    ids=["element", "frame"],
)
async def test_scroll_moves_the_main_pane_or_says_that_nothing_moved(visit, pane, top):
    v = await visit(SHELL.format(pane), clock=NOON)
    assert "nothing scrolled" in await told(v, "scroll", 0, -600)
    assert await told(v, "scroll", 0, 600) == ""
    assert "nothing scrolled" in await told(v, "scroll_at", 50, 50, 0, 600)
    assert await told(v, "scroll_at", 50, 400, 0, 600) == ""  # The canvas takes the wheel.
    assert await told(v, "scroll_at", 50, 320, 0, 600) == ""
    assert "nothing scrolled" in await told(v, "scroll", 0, 600)  # The small pane is at its end.
    assert await v.page.evaluate(top) == 600


DRAGS = """<style>p { padding: 20px }</style><p>Plain</p>
<p draggable=true ondragstart="setTimeout(() => window.armed = true)">Card</p>
<p id=held style="user-select: none">Held</p>
<p id=zone ondragover="if (window.armed) event.preventDefault()" ondrop="got.push('card')">Done</p>
<script>got = []
let timer, lifted, over
held.onpointerdown = () => { timer = setTimeout(() => lifted = true, 150) }
onpointermove = ({ target }) => {
  clearTimeout(timer)
  if (lifted) requestAnimationFrame(() => over = target)
}
onpointerup = () => { if (over === zone) got.push('held'), zone.after(held) }</script>"""


@both_clocks
async def test_a_drag_gives_the_page_time_and_says_when_it_changed_nothing(visit, clock):
    v = await visit(DRAGS, clock=clock)
    for name in ("Card", "Held"):
        assert await told(v, "drag_and_drop", v.id(name), v.id("Done")) == ""
    assert await v.page.evaluate("got") == ["card", "held"]
    assert "changed nothing" in await told(v, "drag_and_drop", v.id("Plain"), v.id("Done"))


async def test_a_drag_begins_before_its_destination_is_scrolled_to(visit):
    v = await visit(
        """<style>p { flex: 0 0 400px; height: 80px }</style>
        <div style="display: flex; width: 600px; overflow: auto"
          ondragstart="held = event.target.innerText"><p draggable=true>A<p draggable=true>B
        <p ondragover="event.preventDefault()" ondrop="document.title = held">Closed</div>""",
        clock=NOON,
    )
    assert (await v.do("drag_and_drop", v.id("A"), v.id("Closed"))).title == "A"
