"""What the tree says of real components: their order, state and messages."""

import pytest

from tests.support.browsing import NOON, on

CLOCKS = pytest.mark.parametrize("clock", [NOON, None], ids=["virtual", "real"])


def state(v, name, role=None):
    return v.find(name, role).properties


def only(v, role):
    return [line for line in v.seen.nodes if line.role == role]


@pytest.mark.parametrize("name", ["ag-grid", "mui-grid"])
async def test_a_sorted_grid_has_its_rows_in_the_order_shown(visit, widget_url, name):
    v = await visit(widget_url(name), clock=NOON)
    for direction in ("ascending", "descending"):
        await v.click("Name")
        assert [
            each.properties["sort"] for each in only(v, "columnheader") if "sort" in each.properties
        ] == [direction]
        cells = [each.name for each in only(v, "gridcell") if each.name[:1].isalpha()]
        assert cells[:3] == (
            ["Axle", "Bolt", "Gear"] if direction == "ascending" else ["Part 9", "Part 8", "Part 7"]
        )
        tops = [each.box.y for each in only(v, "row")]
        assert tops == sorted(tops)
    await v.do("click", only(v, "checkbox")[1].id)
    assert only(v, "checkbox")[0].properties["checked"] == "mixed"
    assert "scrollable='down'" in v.tree


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mui", ["'Nick', invalid='true'", "'Some', checked='mixed'", "valuemax=100"]),
        ("antd", ["'Some', checked='mixed'", "'Page 1', current='page'"]),
        ("antd-lists", ["'Code', invalid='true'", "Tools', checked='mixed', expanded=True"]),
        ("element-plus", ["combobox 'Fruit', expanded=False", "'Count' value='1'\n"]),
        ("bootstrap", ["'Nick', invalid='true'", "'1', current='page'", "'More', expanded=False"]),
        (
            "react-aria",
            [
                *("checkbox 'Agree', checked='false'", "switch 'Alerts', checked='false'"),
                *("radio 'Small', checked='true'", "slider 'Volume' value='30'"),
                "spinbutton 'month, Day', valuemin=1",
            ],
        ),
        ("codemirror", [r"'def old():\n    return 1'"]),
        ("monaco", ["StaticText 'def old():'", "StaticText '    return 1'"]),
        ("monaco-textarea", ["StaticText 'def old():'", "StaticText '    return 1'"]),
    ],
)
async def test_controls_have_their_state(visit, widget_url, name, expected):
    tree = (await visit(widget_url(name), clock=NOON)).tree
    assert [line for line in expected if line not in tree] == [], tree


async def test_a_calendar_shows_the_chosen_days_and_no_made_up_limit(visit, widget_url):
    v = await visit(widget_url("flatpickr"), clock=NOON.replace(2030, 3, 20))
    await v.click("Stay")
    chosen = [each.name for each in v.seen.elements if "color" in each.properties]
    assert chosen == ["March 10, 2030", "March 12, 2030"]
    assert state(v, "March 20, 2030")["current"] == "date"
    assert "valuemax" not in state(v, "Year")


async def test_a_list_that_draws_few_of_its_options_says_that_there_are_more(visit, widget_url):
    v = await visit(widget_url("antd-lists"), clock=NOON)
    await v.click("Part")
    assert "Part 60" not in v.tree
    [pane] = [each for each in v.seen.elements if "scrollable" in each.properties]
    assert pane.properties["scrollable"] == "down"
    await v.do("scroll_at", *pane.box.center, 0, 5000)
    assert "Part 60" in v.tree
    assert [e.properties["scrollable"] for e in v.seen.elements if e.id == pane.id] == ["up"]


@CLOCKS
async def test_a_list_in_a_shadow_root_has_faded_when_it_is_observed(visit, widget_url, clock):
    v = await visit(widget_url("shoelace"), clock=clock)
    await v.do("click", v.id("Fruit", "combobox"))
    await v.do("click", v.id("Pear", "option"))
    assert (v.find("Fruit", "combobox").value, only(v, "listbox")) == ("Pear", [])


@CLOCKS
@pytest.mark.parametrize("name", ["bootstrap", "element-plus", "antd"])
async def test_a_toast_of_one_second_is_seen_and_is_gone_later(visit, widget_url, name, clock):
    v = await visit(widget_url(name), clock=clock)
    await v.click("Edit")
    await v.do("click", v.id("Save", "button"))
    assert "'Saved'" in v.tree
    await v.do("noop", 2000)
    assert "'Saved'" not in v.tree


@pytest.mark.parametrize(
    ("name", "control"),
    [("element-plus", "Snack"), ("react-aria", "Show suggestions Snack"), ("select2", "Apple")],
)
async def test_generated_ids_leave_the_digest_alone(use, name, control):
    def open_list(seen):
        [*_, found] = (e for e in seen.elements if e.name == control and e.role != "option")
        return f"click('{found.id}')"

    (first, _), (second, _) = await use(name, open_list), await use(name, open_list)
    assert "expanded=True" in first.final.tree
    assert first.digest == second.digest


async def test_a_clicks_ripple_takes_no_id(use):
    steps = on("Edit"), on("Cancel"), on("Qty")
    rippling, _ = await use("antd", *steps)
    at_rest, _ = await use("antd", steps[0], "noop(2500)", steps[1], "noop(2500)", steps[2])
    assert rippling.final.tree == at_rest.final.tree
    assert rippling.steps[1].observation.html == at_rest.steps[2].observation.html
