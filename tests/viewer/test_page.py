import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_webagent.core.episode import PageChange
from tests.support.reading import HOSTILE, reader

TABS = ("Tree", "Changes", "HTML", "Prompt", "Reply", "Page", "Gallery")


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
    new.add("mug", model="large", limits={"max_steps": 5})
    new.add("mug", agent="reference", scripted=True)
    await show("old", "new")
    large, small, scripted = await rows(page)
    assert large.startswith("1 a + large")
    assert small == "2 a + small run old 50.0% 1 of 2 9.5% to 90.5% 25.0% 1 2.0 0.00 s 220 unknown"
    assert scripted.startswith("– reference")  # noqa: RUF001
    assert "no model's score" in scripted
    await sees(page, "not of the same episodes", "max_steps", "The run new is incomplete")
    await page.get_by_role("link", name="a + small").click()
    await sees(page, "provider: Buy", "The cost of 1 episode is unknown")
    await go(page, "view=settings")
    assert "settings.seeds 0 1" in await rows(page)
    assert "settings.split" in await page.inner_text("dl")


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

    for view in ("overview", "settings", "tasks", "episodes"):
        await go(page, f"view={view}")
        await check()
    await page.locator("tbody a").first.click()
    for tab in TABS:
        await page.get_by_role("tab", name=tab).click()
        await sees(page, "<b>bold</b>", within=".panel")
        await check()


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
    await page.click("#theme")
    await page.reload()
    assert await page.evaluate(colour) == "rgb(245, 246, 248)"
