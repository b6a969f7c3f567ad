import html
import io
import json

import pytest
from PIL import Image

from pytest_webagent import Action, Task
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.session import BrowserSession
from tests.support.browsing import find, on
from tests.support.site import Reply

SECRET = "Zq7&x 9'Kw<3"
SECRETS = {"pin": SECRET}
TEXT, LITERAL = html.escape(SECRET), json.dumps(SECRET)


def everything(episode):
    seen = [*(step.observation for step in episode.steps), episode.final]
    parts = [(o.url, o.title, o.tabs, o.tree, o.html, o.error) for o in seen]
    return repr([parts, episode.text, episode.detail, episode.verdict]).lower()


def assert_hidden(episode):
    assert not episode.ending.is_error, episode.detail
    assert "zq7" not in everything(episode)
    assert "kw" not in everything(episode)


@pytest.mark.parametrize("filler", ["", "<i>.</i>" * 3100], ids=["whole", "in part"])
async def test_a_secret_is_masked_wherever_the_page_shows_it(play, filler):
    page = f"""<title>Of {TEXT}</title>
      <h1 style="text-transform: uppercase">{TEXT}</h1>
      <p>Split: Zq<b>7&amp;x 9</b>'Kw&lt;3 here</p>
      <a href="/{"x" * 190}?p={TEXT}">Link</a> <img alt="{TEXT}" title="{"y" * 195}{TEXT}">
      <button aria-label="Copy {TEXT}">Copy</button> <input placeholder="{TEXT}">
      <select><option>{TEXT}</select> <textarea>{TEXT}</textarea>
      <iframe srcdoc="{html.escape(TEXT)}"></iframe>
      <script>getSelection().selectAllChildren(document.querySelector("p"))</script>{filler}"""
    episode = await play(page, secrets=SECRETS)
    assert_hidden(episode)
    assert episode.final.title == "Of {{pin}}"
    assert "Split: {{pin}} here" in episode.text


async def test_a_typed_secret_reaches_the_site_and_nothing_else(play, site, tmp_path):
    name = {"Content-Disposition": f'attachment; filename="{SECRET[:-2]}.txt"'}
    site.page("/file", Reply(f"pin: {SECRET}", headers=name))
    site.page(
        "/in",
        f"""<a href=/file>File</a> <a href=/ target=_blank>Tab</a>
        <button onclick="prompt({html.escape(LITERAL)}, {html.escape(LITERAL)})">Ask</button>
        <p style="position: relative"><button>Under</button>
        <span style="position: absolute; inset: 0">{"w" * 55} {TEXT}</span>""",
    )
    episode = await play(
        """<form action=/in><input name=a aria-label=A><input name=b aria-label=B type=password>
        <input aria-label=C maxlength=5><button>Go</button></form>""",
        *[on(field, "fill", "{{pin}}") for field in "ABC"],
        *[on("Go"), on("Ask"), "click('ok')", on("Under"), on("File"), on("Tab")],
        secrets={**SECRETS, "file": SECRET[:-2]},
        check={"text": "gone"},
        downloads=tmp_path,
    )
    assert_hidden(episode)
    assert site.requests[1].query == {"a": SECRET, "b": SECRET}
    assert [find(episode.steps[3].observation, f).value for f in "AB"] == ["{{pin}}", "•" * 8]
    assert episode.steps[4].observation.url == site.url("/in?a={{pin}}&b={{pin}}")
    assert episode.steps[6].error.count("w" * 55 + " {{pi") == 1
    assert (tmp_path / "{{file}}.txt").read_text() == "pin: {{pin}}"


async def test_what_shows_a_secret_is_black_on_the_screenshot(play):
    page = f"<h1>{TEXT}</h1><h2>Plain</h2><input aria-label=A><select><option>{TEXT}</select>"
    episode = await play(page, on("A", "fill", "{{pin}}"), secrets=SECRETS, screenshots=True)
    picture = Image.open(io.BytesIO(episode.final.screenshot)).convert("L")

    def brightest(name, role):
        x, y, width, height = find(episode.final, name, role).box
        return picture.crop((x, y + 2, x + min(width, 90), y + height - 2)).getextrema()[1]

    assert max(brightest(None, role) for role in ("heading", "textbox", "combobox")) < 50
    assert brightest("Plain", None) > 200


@pytest.mark.parametrize("allowed", [False, True])
async def test_a_secret_is_typed_only_on_the_tasks_own_sites(play, other_site, allowed):
    foreign = other_site.page("/", "<input aria-label=Foreign><script>origin = 'x'</script>")
    episode = await play(
        f"<iframe srcdoc='<input aria-label=Own>'></iframe><iframe src={foreign}></iframe>",
        *[on("Own", "fill", "{{pin}}"), Action("keyboard_type", "{{pin}}")],
        *[on("Foreign", "fill", "{{pin}}"), on("Foreign"), Action("keyboard_type", "{{pin}}")],
        *[Action("goto", foreign), on("Foreign", "fill", "x{{pin}}")],
        secrets=SECRETS,
        allowed_hosts=["127.0.0.1", "localhost"] if allowed else None,
    )
    refused = [n for n, step in enumerate(episode.steps) if "own sites" in (step.error or "")]
    assert refused == ([] if allowed else [2, 4, 6])
    assert find(episode.steps[2].observation, "Own").value == "{{pin}}{{pin}}"
    assert find(episode.final, "Foreign").value == ("x{{pin}}" if allowed else None)


async def test_an_alias_replaces_the_sites_address(launcher, site):
    class Aliased(Task):
        @property
        def site_aliases(self):
            return {site.origin: "http://shop.test"}

    task = Aliased("Look", site.page("/", f"<a href=/a>Link</a> See {site.origin}/b"))
    async with (
        fresh_page(await launcher.browser(), {}) as page,
        BrowserSession(page, task, own_context=True) as session,
    ):
        await session.open()
        seen = (await session.observe(screenshot=False)).observation
    assert seen.url == seen.tabs[0].url == "http://shop.test/"
    assert find(seen, "Link").properties["url"] == "/a"
    assert "See http://shop.test/b" in seen.tree


async def test_a_part_and_an_undeclared_credential_are_black_and_their_neighbours_stay(play):
    page = """<h1>Zq7xK9mPw2</h1><h2>Lorem</h2><h3>Bearer tR4vB8nL1</h3>
      <input aria-label=A type=password value=abc>"""
    headers = {"Authorization": "Bearer tR4vB8nL1", "X-Api-Key": "Zq7xK9mPw2Lr5t"}
    final = (await play(page, headers=headers, screenshots=True)).final
    picture = Image.open(io.BytesIO(final.screenshot)).convert("L")
    for name in ("{{header.x-api-key}}", "Lorem", "Bearer {{header.authorization}}"):
        x, y, _, height = find(final, name, "heading").box
        brightest = picture.crop((x, y + 2, x + 90, y + height - 2)).getextrema()[1]
        assert (brightest > 200) == (name == "Lorem")
    assert find(final, "A").value == "•••"
