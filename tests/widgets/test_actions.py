"""Use the main controls of each library through the public actions, and read the app's state."""

import re

import pytest

from pytest_webagent.core.actions import Action

CODE = 'def new(a):\n    if a:\n        return ["(", a]\n\n    return None'
LONG_CODE = "\n".join(f"x{number} = {number}" for number in range(300))
PROSE = "First line\n- second, with *stars*\nThird"


def ids(observation, pattern):
    found = [each.id for each in observation.elements if re.search(pattern, str(each))]
    assert found, f"no {pattern!r} in:\n{observation.tree}"
    return found


def do(action, pattern, *args, nth=0):
    """A step that acts on the element whose line in the tree matches the pattern."""
    return lambda observation: Action(action, ids(observation, pattern)[nth], *args)


def click(pattern, nth=0):
    return do("click", pattern, nth=nth)


def fill(label, value):
    return do("fill", rf"(box|spinbutton) '[* ]*{label}", value)


def check(label):
    return do("check", rf"(checkbox|switch|radio) '{label}")


def pick(label, option):
    return click(f"combobox '{label}"), click(f"option '{option}'", -1)


def drag(source, target):
    return lambda seen: Action("drag_and_drop", ids(seen, source)[0], ids(seen, target)[0])


def key(name):
    return Action("keyboard_press", name)


def editing(label, *texts):
    """Replace an editor's text, empty it, fill it with each text, and type on at the end."""
    first = click(f"textbox '{label}"), fill(label, "ab"), do("clear", f"textbox '{label}")
    return [*first, *(fill(label, text) for text in texts), Action("keyboard_type", "!")]


TOGGLES = [check("Agree"), check("Alerts"), check("Large")]
TOGGLED = {"agree": True, "alerts": True, "size": "Large"}
NUDGE = do("press", "slider 'Volume", "ArrowRight")
DIALOG = [click("(?i)button 'Edit'"), click("(?i)button 'Save'")]
SECOND = click("(?i)tab 'Second'")
FORM = {"name": "Ada", "fruit": "Pear", "volume": 31, "saved": True, **TOGGLED}
CODING = editing("Code", LONG_CODE, CODE), {"code": f"{CODE}!"}
WRITING = editing("Text", "# one", PROSE), {"text": f"{PROSE}!"}
SORTED = ["Bravo", "Charlie", "Alpha", "Delta"]

# For each page: the steps, and the state that the application must then be in.
# fmt: off
SCRIPTS = {
    "mui": (
        [fill("Name", "Ada"), fill("Notes", PROSE), *pick("Fruit", "Pear"), fill("Snack", "Ch"),
         click("option 'Cherry'"), *TOGGLES, NUDGE, check("4 Stars"), SECOND, *DIALOG],
        {**FORM, "notes": PROSE, "snack": "Cherry", "stars": 4, "tab": 1},
    ),
    "mui-grid": (
        [do("check", "checkbox 'Select row'", nth=1), do("dblclick", "gridcell 'Nut'"),
         do("fill", "textbox.*value='Nut'", "Washer"), key("Enter"), click("'Qty'"),
         Action("scroll", 0, 300)],
        {"selected": [2], "edited": "Washer", "sort": "qty asc"},
    ),
    "antd": (
        [fill("Name", "Ada"), fill("Count", "7"), click("combobox 'Fruit"), click("'Pear'"),
         fill("Basket", "Ch"),
         key("Enter"), key("Escape"), fill("Day", "2030-03-14"), key("Enter"), *TOGGLES, NUDGE,
         SECOND, click("columnheader 'Qty'"), click("'Page 2'"), *DIALOG],
        {**FORM, "count": 7, "basket": ["Cherry"], "day": "2030-03-14", "tab": "Second",
         "sort": "ascend", "page": 2},
    ),
    "element-plus": (
        [fill("Name", "Ada"), fill("Count", "7"), click("'Apple'"), click("option 'Pear'"),
         fill("Snack", "Ch"), click("option 'Cherry'"), fill("Day", "2030-03-14"), key("Enter"),
         *TOGGLES, NUDGE, SECOND, click("Sort by Qty"), *DIALOG],
        {**FORM, "count": 7, "snack": "Cherry", "day": "2030-03-14", "tab": "Second"},
    ),
    "react-aria": (
        [fill("Name", "Ada"), fill("Price", "12.5"), click("button 'Apple"), click("option 'Pear'"),
         fill("Snack", "Ch"), click("option 'Cherry'"), fill("month", "03"), fill("day", "14"),
         fill("year", "2030"), *(do("check", f"'{name}'") for name in ("Agree", "Alerts", "Large")),
         SECOND, click("button 'More'"), click("menuitem 'Archive'")],
        {"name": "Ada", "price": 12.5, "fruit": "Pear", "snack": "Cherry", "day": "2030-03-14",
         **TOGGLED, "tab": "Second", "command": "Archive"},
    ),
    "shoelace": (
        [fill("Name", "Ada"), fill("Notes", PROSE), *pick("Fruit", "Pear"), *TOGGLES,
         do("fill", "slider 'Volume", "31"), SECOND, click("'Shipping'"), *DIALOG],
        {**FORM, "notes": PROSE, "tab": "Second"},
    ),
    "bootstrap": (
        [fill("Name", "Ada"), do("select_option", "combobox 'Fruit'", "Pear"), *TOGGLES[:2],
         click("'More'"), click("'Archive'"), SECOND, click("'Shipping'"), *DIALOG],
        {"name": "Ada", "fruit": "Pear", "agree": True, "alerts": True, "command": "Archive",
         "tab": "Second", "saved": True},
    ),
    "react-select": (
        [*pick("Fruit", "Pear"), fill("Snack", "Ch"), click("option 'Cherry'"),
         *pick("Basket", "Banana"), fill("Basket", "Kiwi"), key("Enter")],
        {"fruit": "Pear", "snack": "Cherry", "basket": ["Banana", "Kiwi"]},
    ),
    "choices": (
        [click("combobox.*Apple.*expanded"), click("option 'Pear", 1),
         do("fill", "searchbox 'Basket", "Ch"),
         key("Enter"), key("Escape"), do("fill", "searchbox 'Tags", "red"), key("Enter")],
        {"fruit": "Pear", "basket": ["Cherry"], "tags": ["red"]},
    ),
    "select2": (
        [click("combobox 'Apple"), click("(option|treeitem) 'Pear'", -1),
         do("fill", "searchbox", "Ch"), key("Enter")],
        {"fruit": "Pear", "basket": ["Cherry"]},
    ),
    "flatpickr": (
        [click("textbox 'Day'"), click("March 14, 2030"), fill("Typed", "2030-04-01"), key("Enter"),
         click("textbox 'Stay'"), click("March 18, 2030"), click("March 21, 2030")],
        {"day": "2030-03-14", "typed": "2030-04-01", "stay": "2030-03-18 to 2030-03-21"},
    ),
    "imask": (
        [fill("Phone", "5551234567"), fill("Price", "1234.5"), fill("Day", "14032030")],
        {"phone": "5551234567", "price": "1234.5", "day": "14032030"},
    ),
    "ag-grid": (
        [do("check", "toggle row selection", nth=1), do("dblclick", "gridcell 'Nut'"),
         do("fill", "textbox.*value='Nut'", "Washer"), key("Enter"), click("'Qty'"),
         Action("scroll", 0, 300), drag("'Qty'", "'Name'"), fill("Name Filter", "Part 1"),
         Action("noop", 1000)],
        {"selected": [2], "edited": "Washer", "sort": "qty asc", "columns": ["qty", "name"],
         "rows": 10},
    ),
    **dict.fromkeys(["monaco", "monaco-textarea", "codemirror"], CODING),
    **dict.fromkeys(["draft", "tiptap", "lexical", "quill"], WRITING),
    "dnd-kit": (
        [drag("'Alpha'", "'Charlie'"), drag("'Parcel'", "'Van'")],
        {"order": SORTED, "parcel": "Van"},
    ),
    "sortable": (
        [drag("'Alpha'", "'Charlie'"), drag("'Delta'", "'done'"), drag("'Three'", "'One'")],
        {"order": SORTED[:3], "done": ["Delta"], "held": ["Three", "One", "Two"]},
    ),
    "pangea": (
        [drag("'Alpha'", "'Charlie'"), drag("'Delta'", "'done'")],
        {"order": SORTED[:3], "done": ["Delta"]},
    ),
}
# fmt: on
# On the real clock, a toast is there or not by the moment of the observation.
CHANGING_IN_TIME = {"antd", "bootstrap", "element-plus"}


@pytest.mark.parametrize("clock", [None, "2030-03-01T09:00"], ids=["real", "virtual"])
@pytest.mark.parametrize("name", SCRIPTS)
async def test_main_controls_work_and_give_equal_digests(use, name, clock):
    steps, wanted = SCRIPTS[name]
    episode, state = await use(name, *steps, clock=clock)
    assert episode.ending.value == "answered", episode.detail
    assert [(str(step.actions), step.error) for step in episode.steps if step.error] == []
    assert {name: state.get(name) for name in wanted} == wanted
    if clock is None and name in CHANGING_IN_TIME:
        return
    again, _ = await use(name, *steps, clock=clock)
    for ours, theirs in zip(episode.steps, again.steps, strict=True):
        assert ours.observation.tree == theirs.observation.tree
    assert episode.digest == again.digest
