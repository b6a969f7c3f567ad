import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_webagent import load_run
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import PageChange
from pytest_webagent.results.comparison import compare, parting
from pytest_webagent.results.pairing import Pair
from tests.support.reading import HOSTILE, reader

TABS = ("Tree", "Changes", "HTML", "Prompt", "Reply", "Page", "Gallery")
LEAST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) =>
      part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const kinds = ["passed", "failed", "error", "other", "info", "warning"].map((k) => `badge ${k}`);
  return Math.min(...[...kinds, "tag", "tag parts"].map((className) => {
    const badge = Object.assign(document.createElement("span"), { className });
    const { color, backgroundColor } = getComputedStyle(document.body.appendChild(badge));
    const ratio = light(color) / light(backgroundColor);
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
async def page(chromium, tmp_path_factory):
    async with reader(chromium, tmp_path_factory.getbasetemp().as_uri()) as page:
        yield page
        assert (page.blocked, page.errors) == ([], [])


@pytest.fixture
def show(page, report):
    async def show(*arguments, place=""):
        status, path = report(*arguments)
        assert status == 0, path
        await page.goto(f"{Path(path).resolve().as_uri()}#{place}")

    return show


async def sees(page, *texts, within="main"):
    for text in texts:
        await page.locator(within).get_by_text(text).first.wait_for()


async def go(page, place):
    """Returns once the view has been drawn."""
    await page.evaluate(
        "place => { document.querySelector('main').replaceChildren(); location.hash = place }",
        place,
    )
    await page.locator("main > *").first.wait_for()


async def rows(page):
    return [" ".join(row.split()) for row in await page.locator("tbody tr").all_inner_texts()]


async def test_a_real_run_from_overview_to_step(project, page, show):
    run = project.miniwob("enter-text")
    await show(run.folder)
    await sees(page, "100.0%", "This is no model's score")
    await page.get_by_role("link", name="Episodes", exact=True).click()
    await page.get_by_role("link", name="miniwob/enter-text-seed0").click()
    await sees(page, run.episode["goal"], "Step 0")
    for number, step in enumerate(run.trace(run.episode)["steps"]):
        assert await page.inner_text(".action code") == "; ".join(step["actions"])
        assert await page.inner_text(".action h3") == f"Step {number}"
        await page.locator(".target").first.wait_for()
        await page.keyboard.press("ArrowRight")
    assert await page.inner_text(".action h3") == "End"


async def test_links_keys_and_marks(make_run, page, show):
    run = make_run()
    for task in ("c", "a", "b"):
        run.add(task, passed=task == "b")
    await show("run", place="episode=a|a&outcome=failed")
    await page.locator(".target").wait_for()
    mark, image = [
        await page.locator(each).first.bounding_box() for each in (".target", ".shot img")
    ]
    found = (mark["x"] - image["x"], mark["y"] - image["y"], mark["width"], mark["height"])
    assert found == pytest.approx((100, 50, 80, 20), abs=1)
    assert await page.inner_text("mark") == "[7] button 'Buy 0'"

    await page.keyboard.press("ArrowRight")
    await page.keyboard.press("2")
    await page.reload()
    await sees(page, "Step 1", "cannot Buy", "+ [7] button 'Buy 2'")
    await page.keyboard.press("End")
    await page.keyboard.press("4")
    await sees(page, "Judge", "grade Buy", within=".panel")
    await page.keyboard.press("j")  # The next of the failed ones.
    await page.get_by_role("heading", name="c", exact=True).wait_for()
    await sees(page, "Step 0", "ask Buy")
    await go(page, "episode=gone")
    await sees(page, "has no episode gone")


async def test_the_table_filters_sorts_and_pages(make_run, page, show):
    run = make_run()
    for number in range(105):
        run.add(f"task-{number}", number % 50 > 0, steps=number, screenshots=False)
    await show("run", place="view=episodes")
    assert len(await rows(page)) == 100
    await page.get_by_text("Next page").first.click()
    await sees(page, "101 to 105 of 105")
    await page.get_by_label("outcome").select_option("failed")
    await page.get_by_role("link", name="Steps").click()
    await page.locator("th[aria-sort=ascending] a").click()
    await page.locator("th[aria-sort=descending]").wait_for()
    assert [row.split()[1] for row in await rows(page)] == ["task-100", "task-50", "task-0"]
    await page.get_by_label("Search").press_sequentially("TASK-5")
    assert [row.split()[1] for row in await rows(page)] == ["task-50"]


async def test_the_leaderboard_ranks_models_and_says_what_does_not_compare(make_run, page, show):
    old = make_run("old", settings={"seeds": ["0"], "split": ["all"]})
    new = make_run("new", settings={"seeds": ["1"], "split": ["all"]}, complete=False)
    old.add("mug", model="small", cost=None, reward=0.5, partial_credit=True)
    old.add("pan", model="small", outcome="error", ending="provider", reward=None)
    new.add("mug", model="large", limits={"max_steps": 5, "loop_limit": 3})
    new.add("mug", agent="reference", scripted=True, limits={"max_steps": 5, "loop_limit": 9})
    await show("old", "new")
    large, small, scripted, *_ = await rows(page)
    assert large.startswith("1 a + large")
    # One shared episode cannot tell them apart.
    assert small.startswith("1 a + small run old 50.0% 1 of 2 9.5% to 90.5% 25.0% 1 2.0 0.00 s 220")
    assert scripted.startswith("– reference")  # noqa: RUF001
    assert "no model's score" in scripted
    await sees(page, "not of the same episodes", "The run new is incomplete")
    assert {"max_steps", "loop_limit"} == set(
        re.findall(r"\w+_\w+", await page.inner_text("summary"))
    )
    await page.get_by_role("link", name="a + small").click()
    await sees(page, "Errors by cause", "provider", "The cost of 1 episode is unknown")
    await go(page, "view=settings")
    differences = compare(load_run("old"), load_run("new")).settings
    assert {"agent", "model", "seeds"} == differences.keys()
    assert sorted(await rows(page)) == sorted(f"{k} {a} {b}" for k, (a, b) in differences.items())
    assert "split" in await page.inner_text("dl")


async def test_a_replay_shows_its_cause_and_the_recorded_page_beside_todays(make_run, page, show):
    run, old = make_run(), f"[3] button {HOSTILE!r}"
    change = PageChange(step=0, recorded_url="/", recorded_tree=old, recorded_targets=("3",))
    run.add("moved", replay="adapted", changes=(replace(change, targets=("7",)),))
    lost = replace(change, step=2, nearest=("7",))
    run.add("lost", outcome="error", ending="site_changed", changes=(change, lost))
    run.add("broke", False, replay="exact", passed_when_recorded=True)
    run.add("moved", False, agent="live")
    await show(run.path, place="entry=run|shop|a")
    assert [row[:8] for row in (await rows(page))[:2]] == ["1 live 0", "\u2013 anot a"]
    await sees(page, "The site broke", "--webagent-record=heal", "1 exact, 1 adapted, 0 healed")
    await page.locator(".notice.error").get_by_role("link").click()
    await page.locator("tbody").get_by_role("link", name="lost").click()
    await sees(page, "The site changed")
    marked = page.locator(".sides .aimed")
    assert await marked.all_text_contents() == [f"{old}target", "[7] button 'Buy 2'nearest"]
    await page.locator(".shot .target").wait_for()
    await go(page, "episode=moved|a")
    await sees(page, "though 1 page changed", "differs from the recording")
    assert await marked.all_text_contents() == [f"{old}target", "[7] button 'Buy 0'target"]
    await page.keyboard.press("ArrowRight")
    await sees(page, "This page is as it was recorded.")


async def test_episodes_that_lack_something(make_run, page, show):
    run = make_run()
    run.add("blind", screenshots=False, drifted=True)
    run.add("crashed", outcome="error", ending="worker_crash", trace=None)
    run.add("future", outcome="postponed", ending="moon_phase")
    (run.add("torn") / "trace.json").write_text('{"format": 1, "st')
    (run.add("later") / "trace.json").write_text('{"format": 99}')
    shutil.rmtree(run.add("gone"))
    await show("run")
    await sees(page, "4 of 5", "moon_phase", "postponed", "drifted")
    for task, texts in {
        "blind": ["No screenshot was taken", "Drifted"],
        "crashed": ["The episode broke", "left no trace"],
        "future": ["postponed", "moon_phase"],
        "torn": ["trace.json is damaged"],
        "later": ["Upgrade pytest-webagent"],
        "gone": ["not in the run folder"],
    }.items():
        await go(page, f"episode={task}|a")
        await sees(page, *texts)
    await show(make_run("empty", resumed=[{"git": {"commit": "c0ffee"}}]).path)
    for view in ("tasks", "episodes", "overview", "settings"):
        await page.locator("nav").get_by_text(view).click()
        await sees(page, view, within="nav [aria-current=true]")
        assert ("No episode has ended yet" in await page.inner_text("main")) == (view != "settings")
    await sees(page, "resumed.1.git.commit", "c0ffee")


async def test_page_text_stays_text_and_fits_a_narrow_screen(make_run, page, show):
    run = make_run(settings={HOSTILE: [HOSTILE]})
    run.add(HOSTILE, text=HOSTILE + "\ud83d" + "w" * 300, model=HOSTILE)
    run.add("b", text=HOSTILE, outcome="error", ending=HOSTILE, agent="z")
    await page.set_viewport_size({"width": 380, "height": 700})
    await show("run")

    async def check():
        assert "<b>bold</b>" in await page.inner_text("main")
        assert await page.locator("main b, img[src=x]").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 380

    for view in ("overview", "settings", "tasks", "failures", "episodes"):
        await go(page, f"view={view}")
        await check()
    await go(page, "view=overview")
    success = await page.locator(".board td strong").first.bounding_box()
    assert success["x"] + success["width"] < 380
    await go(page, "view=episodes")
    await page.locator("tbody a").first.click()
    for tab in TABS:
        await page.get_by_role("tab", name=tab).click()
        await sees(page, "<b>bold</b>", within=".panel")
        await check()
    await page.evaluate("scrollTo(0, 1e6)")
    assert 0 <= (await page.get_by_label("Next step").bounding_box())["y"] < 600


async def test_an_exported_episode_needs_nothing_else(make_run, page, report, tmp_path):
    run = make_run()
    run.add("pan", text="Fry")
    (downloads := run.add("mug") / "downloads").mkdir()
    (downloads / "bill.html").write_text(HOSTILE, encoding="utf-8")
    assert report("run", "--episode=mug", "--out=mug.html")[0] == 0
    shutil.rmtree(run.path)
    assert "Fry" not in Path("mug.html").read_text(encoding="utf-8")

    await page.goto((tmp_path / "mug.html").as_uri())
    await page.locator(".target").wait_for()
    async with page.expect_download() as download:
        await page.get_by_text("downloads/bill.html").click()
    assert (await (await download.value).path()).read_text(encoding="utf-8") == HOSTILE


async def test_the_theme_follows_the_system_until_it_is_chosen(make_run, page, show):
    colour = "getComputedStyle(document.body).backgroundColor"
    await page.emulate_media(color_scheme="dark")
    await show(make_run().path)
    assert await page.evaluate(colour) == "rgb(15, 18, 24)"
    assert await page.evaluate(LEAST_CONTRAST) >= 4.5
    await page.click("#theme")
    await page.reload()
    assert await page.evaluate(colour) == "rgb(245, 246, 248)"
    assert await page.evaluate(LEAST_CONTRAST) >= 4.5


def second_step(**changes):
    return lambda e: replace(e, steps=(e.steps[0], replace(e.steps[1], **changes)))


async def test_from_the_paired_test_to_the_step_where_two_agents_part(make_run, page, show):
    run, waits = make_run(), second_step(actions=(Action("noop"),))
    for number in range(14):
        edits = {0: {"edit": waits}, 1: {"text": "Sell"}}.get(number, {})
        run.add(f"t{number}", number < 12, agent="good", screenshots=False)
        run.add(f"t{number}", number == 12, agent="poor", screenshots=False, **edits)
        run.add(f"t{number}", number < 11, agent="near", screenshots=False)
    await show("run")
    *board, near, poor = await rows(page)
    assert [row[:6] for row in board] == ["1 good", "1 near", "3 poor"]
    assert near.startswith("near +7.1 points within chance")
    assert poor.startswith("poor +78.6 points better")
    await page.get_by_role("link", name="13 tasks").click()
    await sees(page, "A is better", "A did better 12", "B did better 1")
    assert len(await rows(page)) == await page.locator("tr.apart").count() == 13

    await page.get_by_text("where they part").first.click()
    stored = load_run("run")
    for task, said in {"t0": "step 1, in the action", "t1": "step 0, in the goal"}.items():
        await page.get_by_role("heading", name=task, exact=True).wait_for()
        pair = Pair(*(stored.where(task=task, agent=a).records[0] for a in ("good", "poor")))
        found = parting(stored, stored, pair)
        assert said == f"step {found.step}, in the {found.what}"
        await sees(page, f"They part at {said}.")
        assert await page.inner_text(".controls strong") == f"Step {found.step}"
        await page.keyboard.press("j")
    await sees(page, "part only in the verdict")
    await page.get_by_text("← Tasks").click()
    await page.get_by_text("B did better").click()
    assert [row.split()[0] for row in await rows(page)] == ["t12"]


async def test_search_groups_and_going_back(make_run, page, show):
    run, late = make_run(), second_step(error="the lid is stuck")
    for number in range(30):
        run.add(f"tab-{number}", False, model="hidden", screenshots=False)
    run.add("tab", False, text="long " * 60 + "needle", model="hidden", ending="max_steps")
    run.add("jar", False, model="hidden", edit=late, ending="loop")
    await show("run", place="view=episodes")
    for query, found in {"needle": "tab", "lid stuck": "jar", "max_steps": "tab"}.items():
        await page.get_by_label("Search").fill(query)
        assert [row.split()[1] for row in await rows(page)] == [found]
    await page.get_by_label("Search").fill("hidden")
    await sees(page, "No episode matches")
    await go(page, "view=tasks")
    await page.get_by_role("link", name="tab", exact=True).click()
    await sees(page, "1 episode")

    await go(page, "view=failures")
    await page.locator(".groups a").first.click()
    await sees(page, "30 episodes")
    await (last := page.get_by_role("link", name="tab-28")).scroll_into_view_if_needed()
    top = await page.evaluate("scrollY")
    assert top > 0
    await last.click()
    await page.get_by_role("tab", name="Reply").click()
    await page.get_by_text("Next").click()
    await page.get_by_role("heading", name="tab-29").wait_for()
    await sees(page, "Reply", within="[aria-selected=true]")
    await page.get_by_text("← Episodes").click()
    await sees(page, "The group")
    assert await page.evaluate("scrollY") == top
    await page.evaluate("location.hash = 'episode=jar|a|hidden'")
    await page.locator("button.frame").first.click()
    await page.go_back()
    await sees(page, "The group")
    assert (await page.evaluate("scrollY"), await page.locator("dialog[open]").count()) == (top, 0)


async def test_prompts_open_on_what_is_new_and_a_miss_on_its_request(make_run, page, show):
    run, rules = make_run(), "".join(f"rule {number}\n" for number in range(40))

    def prompted(episode):
        prompts = [f"{rules}[7] button 'Buy {number}'" for number in range(2)]
        calls = [replace(episode.calls[0], step=n, prompt=text) for n, text in enumerate(prompts)]
        return replace(episode, calls=calls, final=None)

    def missed(**texts):
        files = {f"request-{name}.txt": text.encode() for name, text in texts.items()}
        detail = "Cassette miss (- recorded, + now):\n  same\n- was\n+ now"
        return lambda e: replace(e, ending=Ending.CASSETTE_MISS, detail=detail, attachments=files)

    run.add("mug", edit=prompted)
    run.add("new", edit=missed(recorded=f"{rules}a red mug", missed=f"{rules}a {HOSTILE} mug"))
    run.add("old", edit=missed())
    await show("run", place="episode=mug|a&tab=prompt")
    for number in range(2):
        await sees(page, f"Buy {number}", "Show 38 more lines", within=".panel")
        assert "rule 0" not in await page.inner_text(".panel")
        await page.keyboard.press("ArrowRight")
    await page.keyboard.press("Home")
    await page.get_by_text("Whole prompt").click()
    await page.locator(".panel pre").evaluate("pre => pre.scrollTo(0, 90)")
    await page.keyboard.press("ArrowRight")
    assert await page.locator(".panel pre").evaluate("pre => pre.scrollTop") == 90
    await page.keyboard.press("2")
    await sees(page, "The page after this step was not seen.")

    await go(page, "episode=new|a")
    assert await page.locator(".panel em").all_text_contents() == ["red", HOSTILE]
    await page.locator(".fold").click()
    await sees(page, "rule 0", within=".panel")
    await go(page, "episode=old|a")
    assert await page.locator(".panel :is(del, ins)").all_text_contents() == ["- was\n", "+ now\n"]
