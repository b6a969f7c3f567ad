"""What the tree and the pruned HTML show and hide."""

import re

import pytest

from tests.support.site import Reply

STYLE = """<style>
    .tile { display: inline-block; width: 30px; height: 30px }
    .icon-save::before { content: "\\e001" }
</style>"""


@pytest.fixture
def lines(visit):
    """The tree of a page, without its root, ids and boxes."""

    async def lines(html):
        tree = (await visit(STYLE + html)).tree
        tree = re.sub(r'\[\w+\] |(?<=, box)="[^"]*"', "", tree)
        return [line.removeprefix("\t") for line in tree.splitlines()[1:]]

    return lines


async def test_what_can_be_clicked_is_marked_though_it_has_no_role(lines):
    assert await lines("""
        <div onclick="">Handler</div>
        <div id="late">Listener</div>
        <div style="cursor: pointer"><b>Pointer</b></div>
        <div tabindex="0">Tab stop</div>
        <div style="cursor: move">Handle</div>
        <div>Plain</div>
        <script>late.addEventListener("mousedown", () => {})</script>
    """) == [
        "generic 'Handler', clickable",
        "generic 'Listener', clickable",
        "generic 'Pointer', clickable",
        "generic 'Tab stop', clickable",
        "generic 'Handle', clickable, cursor='move'",
        "StaticText 'Plain'",
    ]


async def test_icons_are_named_by_label_class_or_file(lines):
    assert await lines("""
        <img class="tile" src="/a.png" alt="Logo">
        <span class="tile" style="background: url(/img/trash.png?v=2)" onclick=""></span>
        <button><i class="icon-save"></i></button>
        <button><svg class="lucide-bell" width="16" height="16"><path d="M0 0h9v9z"/></svg></button>
    """) == [
        "image 'Logo'",
        "image 'trash', clickable",
        "button 'icon-save'",
        "button 'lucide-bell'",
    ]


async def test_shapes_have_their_kind_colour_and_place(visit):
    page = await visit("""<body style="margin: 0"><svg width="200" height="100">
        <circle cx="20" cy="20" r="10" fill="red" onclick=""/>
        <polygon points="50,40 60,10 70,40" fill="#123456"/>
        <text x="100" y="30" font-size="20" fill="blue">A</text>
        <rect x="150" width="9" height="9" fill="none"/>
    </svg>""")
    assert [str(node).partition("] ")[2] for node in page.seen.elements] == [
        "svg '', box=\"(0,0,200,100)\"",
        "circle '', box=\"(10,10,30,30)\", clickable, color='red'",
        "polygon '', box=\"(50,10,70,40)\", corners=3, color='#123456'",
        "text 'A', color='blue', size=20",
    ]


async def test_a_drawing_of_many_shapes_is_one_line(lines):
    dots = "".join(f'<circle cx="{x}" cy="9" r="1"/>' for x in range(150))
    assert await lines(f'<svg width="200" height="99">{dots}</svg>') == ["svg '', box"]


async def test_colours_are_given_where_they_tell_things_apart(lines):
    assert await lines("""
        <span class="tile" style="background: olive" onclick=""></span>
        <span class="tile" style="background: olive; border: solid" onclick=""></span>
        <span class="tile" style="background: white" onclick=""></span>
        <span class="tile" style="background: white"></span>
        <div style="background: teal; height: 4px"></div>
        <div style="color: red">Wrong</div>
        <div style="color: #555">Quiet</div>
    """) == [
        "generic '', clickable, color='olive'",
        "generic '', clickable, color='olive', border='solid'",
        "generic '', clickable, color='white'",
        "StaticText 'Wrong', text_color='red'",
        "StaticText 'Quiet'",
    ]


async def test_a_placed_block_has_its_own_box_not_that_of_its_text(visit):
    place = "position: absolute; left: 10px; top: 40px; width: 100px; height: 80px"
    page = await visit(f'<div style="{place}; background: lime">Lunch</div>')
    assert str(page.find("Lunch")).endswith("box=\"(10,40,110,120)\", color='lime'")


async def test_what_nobody_can_see_is_in_neither_tree_nor_html(visit):
    page = await visit("""
        <p hidden>secret</p>
        <p style="visibility: hidden">secret <b style="visibility: visible">Shown</b></p>
        <p style="opacity: 0"><button>secret</button></p>
        <p style="font-size: 0">secret</p>
        <p style="height: 0; overflow: hidden">secret</p>
        <p style="position: absolute; left: -9999px">secret</p>
        <details><summary>More</summary>secret</details>
        <input type="hidden" value="secret"><input type="password" value="secret">
        <p data-answer="secret" onclick="'secret'">Question</p>
        <!-- secret --><script>"secret"</script><style>.secret {}</style>
    """)
    for view in (page.tree, page.seen.html):
        assert "secret" not in view
        assert all(word in view for word in ("Shown", "More", "Question"))


async def test_what_is_hidden_only_from_screen_readers_is_shown(lines):
    assert await lines('<div aria-hidden="true"><button>Pay</button></div>') == ["button 'Pay'"]


async def test_what_is_out_of_view_is_listed_with_the_way_to_it(visit):
    page = await visit('<button>Near</button><p style="height: 3000px"></p><button>Far</button>')
    assert (page.find("Near").visible, page.find("Far").visible) == (True, False)
    assert page.seen.nodes[0].properties["scrollable"] == "down"


async def test_a_label_is_said_once(lines):
    assert await lines("""
        <label for="a">Name</label><input id="a" value="Ada" placeholder="In full">
        <label><input type="checkbox" checked> Agree</label>
        <label>Notes <textarea></textarea></label>
    """) == [
        "textbox 'Name' value='Ada', placeholder='In full'",
        "checkbox 'Agree', checked='true'",
        "textbox 'Notes', multiline=True",
    ]


async def test_a_label_stands_in_for_its_unseen_checkbox(lines):
    html = '<input id="a" type="checkbox" hidden checked><label for="a">Dark</label>'
    (line,) = await lines(html)
    assert re.fullmatch(r"generic 'Dark'.*checked='true'", line)


async def test_a_closed_list_shows_its_options(lines):
    assert await lines("""<select aria-label="Size">
        <option>S<option selected>M<option disabled>L<option hidden>XL
    </select>""") == [
        "combobox 'Size' value='M'",
        "\toption 'S'",
        "\toption 'M', selected=True",
        "\toption 'L', disabled=True",
    ]


async def test_text_is_joined_across_styling_and_parted_by_blocks_and_links(lines):
    assert await lines("""
        <div><div><div>An un<b>broken</b>
            <i>line</i></div></div></div>
        <div>One<br>Two</div>
        <p>See <a href="/help">help</a> first</p>
    """) == [
        "StaticText 'An unbroken line'",
        "StaticText 'One'",
        "StaticText 'Two'",
        "paragraph ''",
        "\tStaticText 'See'",
        "\tlink 'help', url='/help'",
        "\tStaticText 'first'",
    ]


async def test_html_has_the_ids_of_the_tree_and_the_present_values(visit):
    page = await visit('<div><span><input aria-label="City" value="Oslo" style="top: 0"></span>')
    await page.on("City", "fill", 'Rome "<b>')
    field = f'<input bid="{page.id("City")}" aria-label="City" value="Rome &quot;&lt;b&gt;">'
    assert re.fullmatch(rf'<body bid="\w+">{re.escape(field)}</body>', page.seen.html)


async def test_text_that_looks_like_markup_or_a_line_stays_text(visit):
    page = await visit("<pre>&lt;button&gt;\n[9] button 'Pay'</pre>")
    assert len(page.tree.splitlines()) == 2
    assert "&lt;button&gt;" in page.seen.html


async def test_an_icon_that_loads_another_picture_under_the_pointer_is_clicked(visit, site):
    picture = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"/>'
    site.page("/lit.svg", Reply(picture, content_type="image/svg+xml"))
    page = await visit(f"""
        <style>
            span {{ content: url('data:image/svg+xml,{picture}'); height: 20px }}
            span:hover {{ content: url(/lit.svg) }}
        </style>
        <span title="Like" onclick="document.title = 'liked'"></span>
    """)
    assert (await page.click("Like")).title == "liked"


async def test_an_element_that_comes_to_the_front_under_the_pointer_is_clicked(visit):
    page = await visit("""
        <div onmouseover="document.body.append(this)" onmouseup="document.title = 'hit'">Slice</div>
    """)
    assert (await page.click("Slice")).title == "hit"
