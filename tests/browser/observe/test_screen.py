import io

import pytest
from PIL import Image

from tests.support.site import Reply


def pixel(observation, point):
    return Image.open(io.BytesIO(observation.screenshot)).getpixel(tuple(map(int, point)))


@pytest.mark.parametrize("own_context", [True, False])
@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"device_scale_factor": 2}, (2560, 1440)),
        (
            {
                "device_scale_factor": 2,
                "is_mobile": True,
                "viewport": {"width": 400, "height": 600},
            },
            (800, 1200),
        ),
    ],
    ids=["desktop", "mobile"],
)
async def test_boxes_pixels_and_points_agree_on_a_dense_scrolled_page(
    visit, options, size, own_context
):
    v = await visit(
        """<body style="height:4000px; margin:0"><button aria-label=Red onclick="document.title++"
        style="position:absolute; left:300px; top:2000px; width:30px; height:30px; border:0;
        background:red"></button><script>scrollTo(0, 1700)</script>""",
        context_args=options,
        own_context=own_context,
    )
    seen = await v.look(screenshot=True)
    centre = v.find("Red").box.center
    assert Image.open(io.BytesIO(seen.screenshot)).size == size
    assert pixel(seen, centre) == pytest.approx((255, 0, 0), abs=12)
    assert (await v.do("mouse_click", *centre)).title == "1"
    assert (await v.click("Red")).title == "2"
    await v.do("scroll", 0, 100)
    assert v.find("Red").box.center[1] == pytest.approx(centre[1] - 100, abs=2)


async def test_a_strict_content_policy_is_neither_in_the_way_nor_broken(visit, site):
    policy = "default-src 'none'; script-src 'nonce-n'; require-trusted-types-for 'script'"
    html = """<input aria-label=Name><select aria-label=Hue><option>Red<option>Blue</select>
        <button>Go</button><script nonce=n>
        document.querySelector('button').onclick = () => document.title = 'hit';
        trouble = [];
        addEventListener('securitypolicyviolation', e => trouble.push(e.violatedDirective));
        onload = () => new MutationObserver(() => trouble.push('changed'))
          .observe(document.body, {subtree: true, childList: true, attributes: true})</script>"""
    headers = {"Content-Security-Policy": f"{policy}; trusted-types 'none'; img-src 'self'"}
    v = await visit(Reply(html, headers=headers), dismiss_cookie_banners=True)
    await v.on("Name", "fill", "Ada")
    await v.on("Hue", "select_option", "Blue")
    await v.click("Go")
    seen = await v.look(screenshot=True)
    assert (seen.title, v.find("Name").value, v.find("Hue").value) == ("hit", "Ada", "Blue")
    assert await v.page.evaluate("trouble") == []


@pytest.mark.parametrize(
    "content",
    [
        Reply('{"word": "Hello"}', content_type="application/json"),
        Reply("<a>Hello</a>", content_type="application/xml"),
        Reply("<p>Hello", headers={"Content-Security-Policy": "sandbox"}),
        "<frameset><frame src='data:text/html,Hello'></frameset>",
        "<p>Hello</p><form name=querySelectorAll></form><script>length = 3; Map = Set = 0</script>",
    ],
    ids=["json", "xml", "no-scripts", "frameset", "clobbered"],
)
async def test_an_odd_document_is_read(visit, content):
    v = await visit(content, settle_seconds=2)
    assert "Hello" in (await v.do("noop", 0)).tree


@pytest.mark.parametrize(("step", "ending"), [(10, "answered"), (0, "loop")])
async def test_a_change_inside_a_canvas_is_progress(play, step, ending):
    draw = f"getContext('2d').fillRect(window.x = (window.x ?? 0) + {step}, 0, 5, 5)"
    episode = await play(f'<canvas onclick="this.{draw}"></canvas>', *["mouse_click(50, 50)"] * 6)
    assert episode.ending == ending
