"""States, order and layout that a person sees on real widgets, each cut down to its kind."""

import re

import pytest

from tests.support.browsing import on

AT = "position: absolute; width: 50px; height: 20px"
CLIPPED = "position: absolute; width: 1px; height: 1px; overflow: hidden"
CASES = {
    # Order.
    "rows moved by transforms": (
        f"""<div style="position: relative; height: 60px"><p style="{AT}; translate: 0 40px">C
        <p style="{AT}">A<p style="{AT}; translate: 0 20px">B</div>""",
        "paragraph 'A' / paragraph 'B' / paragraph 'C'",
    ),
    "tiles given another order": (
        """<div style="display: grid; grid-template-columns: 1fr 1fr">
        <p style="order: 3">C<p style="order: 2">B<p style="order: 4">D<p>A</div>""",
        "paragraph 'A' / paragraph 'B' / paragraph 'C' / paragraph 'D'",
    ),
    "a grid that runs in columns": (
        '<div style="display: grid; grid: auto auto / auto-flow"><p>A<p>B<p>C<p>D</div>',
        "paragraph 'A' / paragraph 'B' / paragraph 'C' / paragraph 'D'",
    ),
    "a row from right to left": (
        '<div style="display: flex; direction: rtl"><p>A<p>B</div>',
        "paragraph 'A' / paragraph 'B'",
    ),
    "things that are scattered": (
        f"""<div style="position: relative; height: 60px">
        <p style="{AT}; left: 90px; top: 30px">A<p style="{AT}">B</div>""",
        "paragraph 'A' / paragraph 'B'",
    ),
    "labels far apart on an axis": (
        f"""<div style="position: relative; height: 99px">
        <p style="{AT}; top: 60px">A<p style="{AT}; top: 0">B</div>""",
        "paragraph 'A' / paragraph 'B'",
    ),
    # States.
    "sorted and current": (
        """<table><tr><th aria-sort=ascending>Due<th aria-sort=none>Who<tr><td>1<td>2</table>
        <a href=#a aria-current=page>1</a> <a href=#b aria-current=false>2</a>""",
        "table '' / row '' / columnheader 'Due', sort='ascending' / columnheader 'Who' / row '' / "
        "cell '1' / cell '2' / link '1', current='page' / link '2'",
    ),
    "invalid": (
        """<input title=Said aria-invalid=true><input title=Untouched required class=invalid>
        <input title=Drawn class=has-error style="border: solid #d33">
        <input title=Branded style="border: solid #d33">""",
        "textbox 'Said', invalid='true' / textbox 'Untouched', required / "
        "textbox 'Drawn', invalid='true' / textbox 'Branded'",
    ),
    "mixed": (
        """<input type=checkbox title=Some checked data-indeterminate=true>
        <input type=checkbox title=All checked data-indeterminate=false>""",
        "checkbox 'Some', checked='mixed' / checkbox 'All', checked='true'",
    ),
    "states on an element with no role": (
        '<div aria-expanded=false onclick="">More</div><div aria-expanded=true>Panel</div>',
        "generic 'More', clickable, expanded=False / StaticText 'Panel'",
    ),
    "ranges": (
        """<input type=number title=Age min=18><input type=number title=Pets max=4>
        <div role=spinbutton title=Hour aria-valuemin=1 aria-valuemax=12>hh</div>
        <input type=range title=Size max=2 value=1 aria-valuetext=Medium>
        <progress title=Steps value=2 max=5></progress>""",
        "spinbutton 'Age', valuemin=18 / spinbutton 'Pets', valuemax=4 / "
        "spinbutton 'Hour', valuemin=1, valuemax=12 / StaticText 'hh' / "
        "slider 'Size' value='1', valuemin=0, valuemax=2, valuetext='Medium' / "
        "progressbar 'Steps' value='2', valuemax=5",
    ),
    "suggestions": (
        """<input title=Port list=ports value=o><datalist id=ports>
        <option>Oslo<option value=HAM>Hamburg<option value=OPO>Porto</datalist>""",
        "combobox 'Port' value='o', hasPopup='listbox', suggestions='Oslo | OPO (Porto)'",
    ),
    "inputs in hidden wrappers": (
        f"""<div style="position: relative"><div style="position: absolute; opacity: 0">
        <input role=combobox title=Hue aria-expanded=false></div>Red</div>
        <label><span style="{CLIPPED}"><input type=checkbox checked></span>Gift</label>
        <div><span style="{CLIPPED}"><input type=checkbox title=Trap></span>End</div>""",
        "combobox 'Hue', expanded=False, hasPopup='listbox' / StaticText 'Red' / "
        "checkbox 'Gift', checked='true' / StaticText 'End'",
    ),
    "a switch that a child colours": (
        """<div style="cursor: pointer; width: 40px"><i></i>
        <div style="height: 20px; background: blue">
        <div style="width: 9px; height: 9px; background: white"></div></div></div>""",
        "generic '', clickable, color='blue'",
    ),
    "a link with no address in a row that points": (
        '<p style="cursor: pointer">For <a style="color: blue">Ada</a></p>',
        "paragraph 'For', clickable / generic 'Ada', clickable, text_color='blue'",
    ),
    # More to scroll.
    "a chat that starts at its end": (
        """<div style="display: flex; flex-flow: column-reverse; overflow: auto; height: 40px">
        <p>New<p>Old</div>""",
        "generic '', scrollable='up' / paragraph 'Old' / paragraph 'New'",
    ),
    "a list that draws only the rows in view": (
        """<div style="overflow: hidden; height: 30px">
        <div style="height: 900px; position: relative">
        <div style="position: absolute"><div>A</div><div>B</div></div></div></div>""",
        "generic '', scrollable='down' / StaticText 'A' / StaticText 'B'",
    ),
    # Code.
    "a caret that an editor draws": (
        """<div style="font-family: monospace; position: relative">x=1
        <div style="position: absolute; width: 2px; height: 18px; background: red"></div></div>""",
        "StaticText 'x=1'",
    ),
    "a line of code in each element": (
        "<pre>if a:</pre><pre>  <b style='color: red'>go</b>()</pre>",
        "StaticText 'if a:' / StaticText '  go()'",
    ),
    "code with coloured words": (
        "<pre><i style='color: blue'>if</i> a:\n    <i style='color: red'>pass</i></pre>",
        r"StaticText 'if a:\n    pass'",
    ),
    "code that is spaced with no-break spaces": (
        """<div style="font-family: monospace"><div>a:</div><div>&nbsp;&nbsp;b:&nbsp;1</div></div>
        <div>&nbsp;&nbsp;Prose</div>""",
        "StaticText 'a:' / StaticText '  b: 1' / StaticText 'Prose'",
    ),
}


@pytest.mark.parametrize("largest_whole", [3000, 0], ids=["whole", "excerpt"])
async def test_each_kind_of_widget_reads_as_it_shows(visit, monkeypatch, largest_whole):
    monkeypatch.setattr("pytest_webagent.browser.observe.excerpt.LARGE_ELEMENTS", largest_whole)
    sections = (f"<section title='{name}'>{html}</section>" for name, (html, _) in CASES.items())
    v = await visit("<!doctype html>" + "".join(sections))
    await v.page.set_viewport_size({"width": 1280, "height": 2500})
    await v.look()
    found = {}
    for part in re.sub(r"\[\w+\] ", "", v.tree).split("\n\tregion ")[1:]:
        name, *lines = part.splitlines()
        found[name.strip("'")] = " / ".join(line.lstrip("\t") for line in lines)
    assert found == {name: lines for name, (_, lines) in CASES.items()}


async def test_a_body_that_scrolls_inside_the_window_says_so(visit):
    v = await visit("""<!doctype html><html style="height: 100%; overflow: hidden">
        <body style="height: 100%; margin: 0; overflow: auto"><p style="height: 3000px">Feed""")
    assert "scrollable='down'" in v.tree


async def test_generated_ids_and_a_ripple_leave_the_digest_alone(play):
    def page(ripples, label="Gift"):
        return f"""<button onclick="if ({ripples:d}) ripple(this); add()">Add</button><script>
        const ripple = (button) => button.insertAdjacentHTML("afterbegin", `<div style="position:
          absolute"><div style="{AT}; pointer-events: none; opacity: .2; background: red">`);
        const add = (id = Math.random().toString(36).slice(2)) => document.body.insertAdjacentHTML(
          "beforeend",
          `<label for=${{id}}>{label}</label><input type=radio id=${{id}} name=${{id}}>`)
        </script>"""

    first, second, other = [
        await play(html, on("Add")) for html in (page(True), page(False), page(False, "Wrap"))
    ]
    assert first.final.html != second.final.html
    assert first.digest == second.digest != other.digest
