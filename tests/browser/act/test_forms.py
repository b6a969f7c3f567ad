import json

import pytest

from pytest_webagent.core.errors import ActionError
from tests.support.browsing import on
from tests.support.site import Reply

OPTIONS = "<option value=r>Red<option value=g>Green<optgroup label=More><option value=b>Blue"


def selected(v):
    return [e.name for e in v.seen.elements if e.properties.get("selected")]


async def test_a_list_takes_a_label_a_value_or_a_click_on_its_option(visit):
    v = await visit(f"<select aria-label=Hue onchange='document.title = value'>{OPTIONS}</select>")
    assert selected(v) == ["Red"]
    assert (await v.on("Hue", "select_option", "Green")).title == "g"
    await v.on("Hue", "select_option", "b")
    assert selected(v) == ["Blue"]
    assert (await v.click("Red")).title == "r"
    with pytest.raises(ActionError, match="It has: Red, Green, Blue"):
        await v.on("Hue", "select_option", "Pink")
    with pytest.raises(ActionError, match="only one"):
        await v.on("Hue", "select_option", ["r", "g"])


async def test_a_multiple_list_takes_several(visit):
    v = await visit(f"<select aria-label=Hue multiple>{OPTIONS}</select>")
    await v.on("Hue", "select_option", ["Red", "b"])
    assert selected(v) == ["Red", "Blue"]
    await v.on("Green", "click", modifiers=["ControlOrMeta"])
    assert selected(v) == ["Red", "Green", "Blue"]


async def test_special_inputs_take_their_format_and_name_it(visit):
    cases = {
        "date": ("2024-02-29", "2023-02-29", "YYYY-MM-DD"),
        "time": ("17:30", "5:30 pm", "hh:mm"),
        "datetime-local": ("2024-02-29T17:30", "tomorrow", "YYYY-MM-DDThh:mm"),
        "month": ("2024-02", "Feb", "YYYY-MM"),
        "week": ("2024-W09", "9", "YYYY-Www"),
        "range": ("30", "300", "from 0 to 100"),
        "color": ("#00ff00", "#12", "#rrggbb"),
        "number": ("1.5", "0x1f", "a number"),
    }
    v = await visit("".join(f"<input type={kind} aria-label={kind}>" for kind in cases))
    for kind, (good, bad, form) in cases.items():
        await v.on(kind, "fill", good)
        with pytest.raises(ActionError, match=form):
            await v.on(kind, "fill", bad)
        await v.look()
        assert v.find(kind).value == good


@pytest.fixture
def files(tmp_path):
    for name in ("a.txt", "b.txt", "unlisted.txt"):
        (tmp_path / name).write_text(f"text of {name}")
    return [tmp_path / "a.txt", tmp_path / "b.txt"]


UPLOADS = """<input type=file aria-label=Plain><input type=file id=unseen hidden multiple>
<button onclick=unseen.click()>Attach</button><label for=unseen>Browse</label><button>Idle</button>
<script>onchange = async e =>
  document.title = await Promise.all([...e.target.files].map(file => file.name))</script>"""


async def test_files_reach_a_visible_input_or_one_behind_a_button(visit, files):
    v = await visit(UPLOADS, files=files)
    assert (await v.on("Plain", "upload_file", "a.txt")).title == "a.txt"
    assert await v.page.evaluate("document.querySelector('input').files[0].text()") == (
        "text of a.txt"
    )
    assert (await v.on("Attach", "upload_file", ["a.txt", str(files[1])])).title == "a.txt,b.txt"
    assert (await v.on("Browse", "upload_file", "b.txt")).title == "b.txt"
    assert (await v.do("mouse_upload_file", *v.find("Attach").box.center, "a.txt")).title == "a.txt"


async def test_uploads_that_cannot_be_made_are_refused(visit, files):
    v = await visit(UPLOADS, files=files)
    for name in (str(files[0].with_name("unlisted.txt")), "unlisted.txt", "../a.txt", "a\0"):
        with pytest.raises(ActionError, match=r"Its files: a\.txt, b\.txt"):
            await v.on("Plain", "upload_file", name)
    with pytest.raises(ActionError, match="only one file"):
        await v.on("Plain", "upload_file", ["a.txt", "b.txt"])
    with pytest.raises(ActionError, match="no file chooser"):
        await v.on("Idle", "upload_file", "a.txt")
    assert (await v.look()).title == ""


async def test_downloads_are_named_and_kept_however_they_start(play, site, tmp_path):
    headers = {"Content-Disposition": "attachment; filename=report.csv"}
    site.page("/report", Reply("a,b", content_type="text/csv", headers=headers))
    episode = await play(
        """<a href=/report>Same</a> <a href=/report target=_blank>New</a>
        <a href="data:text/plain,hello" download=note.txt>Made</a>""",
        *(on("Same"), on("New"), "goto('/report')", on("Made")),
        downloads=tmp_path,
    )
    counts = [step.observation.tree.count("download 'report.csv'") for step in episode.steps]
    assert counts == [0, 1, 2, 3, 3]
    assert [step.error for step in episode.steps] == [None] * 5
    assert "download 'note.txt'" in episode.final.tree
    assert len(episode.final.tabs) == 1
    assert sorted(file.read_text() for file in tmp_path.iterdir()) == ["a,b"] * 3 + ["hello"]


@pytest.mark.parametrize("padding", [0, 3100])
async def test_a_password_shows_as_filled_and_never_as_itself(visit, padding):
    v = await visit(
        f"""<label>One <input type=PASSWORD value=hunter-1></label>
        <input type=password aria-label=Two id=two><button aria-labelledby=two></button>
        <iframe srcdoc="<input type=password value=hunter-3>"></iframe>{"<i></i>" * padding}
        <script>two.value = 'hunter-2'; two.select()</script>"""
    )
    assert v.find("One").value
    assert v.find("Two").value
    assert "hunter" not in json.dumps([v.tree, v.seen.html, v.snapshot.text, repr(v.seen.nodes)])


async def test_a_target_that_cannot_be_used_gets_its_cause(visit):
    v = await visit("""<button>Under</button><input aria-label=Beneath>
        <div id=veil style="position:fixed; top:0; left:0; width:100%; height:60px">Wait</div>
        <p style="margin-top:90px"><button disabled>Off</button><input readonly aria-label=Fixed>
        <button id=a>Gone</button><button id=b>Hidden</button>""")
    await v.page.evaluate("a.remove(); b.hidden = true")
    causes = {
        "Under": 'covered by <div id="veil">Wait',
        "Off": "is disabled",
        "Gone": "no longer on the page",
        "Hidden": "not visible",
    }
    for name, cause in causes.items():
        with pytest.raises(ActionError, match=cause):
            await v.click(name)
    with pytest.raises(ActionError, match="read-only"):
        await v.on("Fixed", "fill", "x")
    with pytest.raises(ActionError, match="no element with the id '999'"):
        await v.do("click", "999")


async def test_a_field_behind_a_modal_dialog_takes_no_text_and_nor_does_another(visit):
    v = await visit("""<input aria-label=Behind><dialog id=d><input aria-label=Front></dialog>""")
    behind = v.id("Behind")
    await v.page.evaluate("d.showModal()")
    for action, text in [("fill", "x"), ("press", "x")]:
        with pytest.raises(ActionError, match="behind a dialog"):
            await v.do(action, behind, text)
    assert await v.page.input_value("dialog input") == ""


async def test_a_target_under_a_sticky_header_is_scrolled_clear_of_it(visit):
    v = await visit("""<header style="position:fixed; top:0; width:100%; height:150px">Top</header>
        <button style="margin:900px 0" onclick="document.title = 'hit'">Go</button>
        <script>scrollTo(0, 850)</script>""")
    assert (await v.click("Go")).title == "hit"
