"""What real applications showed: code editors, and buttons that are web components."""

DRAWN = """<div><div style="overflow: hidden; position: relative; width: 3px; height: 0"
><textarea id=keys style="position: absolute"></textarea></div><pre id=drawn>old</pre></div>
<script>let all = false
keys.onkeydown = (event) => { all = event.key === "a" && (event.ctrlKey || event.metaKey) }
keys.oninput = () => { drawn.innerText = (all ? "" : drawn.innerText) + keys.value }</script>"""


async def test_an_editor_with_a_hidden_text_area_is_a_text_box(visit):
    v = await visit(DRAWN)
    await v.do("fill", v.id(role="textbox"), "new")
    assert v.find(role="textbox").name == "new"


async def test_the_words_in_an_editor_are_not_targets(visit):
    v = await visit("""<div contenteditable role=textbox><div><span>print</span><span>(1)</span>
        <span contenteditable=false onclick="">Run</span></div></div>""")
    assert [(each.role, each.name) for each in v.seen.elements if each.clickable] == [
        ("textbox", ""),
        ("generic", "Run"),
    ]


async def test_a_button_in_wrappers_takes_one_line(visit):
    v = await visit("""<div onclick=""><div title=Save onclick=""><button aria-label=Save
        ><div onclick="" title=icon style="width: 9px; height: 9px"></div></button></div></div>""")
    assert [(each.role, each.name) for each in v.seen.elements] == [("button", "Save")]
