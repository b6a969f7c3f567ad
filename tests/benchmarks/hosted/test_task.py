import json

import pytest

from pytest_webagent.benchmarks.timewarp import TimeWarp
from pytest_webagent.benchmarks.webarena import VisualWebArena, WebArena
from pytest_webagent.core.errors import setting
from tests.support.arena import own_task
from tests.support.arena_pages import picture
from tests.support.browsing import on
from tests.support.site import Reply, Site

SITES = ["gitlab", "reddit", "shopping", "shopping_admin"]
LANDING = "/wikipedia_en_all_maxi_2022-05/A/User:The_other_Kiwix_guy/Landing"


async def test_one_login_per_site_and_another_when_it_expires(arena, play, tmp_path, cache):
    for site in SITES:
        arena[site].private("/admin/mine" if "admin" in site else "/mine", f"<title>{site}</title>")
    start = " |AND| ".join(f"__{site.upper()}__/mine" for site in SITES)
    task = own_task(WebArena, tmp_path, sites=SITES, start_url=start)

    await play(task)
    arena["reddit"].sessions.clear()
    episode = await play(task)

    assert arena.events == [f"login {site}" for site in (*SITES, "reddit")]
    tabs = episode.steps[0].observation.tabs
    assert [(tab.title, tab.active) for tab in tabs] == [(s, s == SITES[-1]) for s in SITES]
    assert {path.stat().st_mode & 0o77 for path in cache.glob("logins/*.json")} == {0}


async def test_a_refused_login_is_a_site_error(arena, play, tmp_path):
    arena["shopping"].password = "changed"
    episode = await play(own_task(WebArena, tmp_path, sites=["shopping"]))
    assert episode.ending == "site"
    assert episode.detail.endswith("refused the login of emma.lopez@gmail.com")


async def test_aliases_headers_and_the_allow_list(arena, play, tmp_path, monkeypatch):
    (tmp_path / "headers.json").write_text('{"X-Gate": "open"}')
    monkeypatch.setenv("PW_EXTRA_HEADERS", str(tmp_path / "headers.json"))
    arena["reddit"].page("/f/books", "<h1>Books</h1>")
    check = {"eval_types": ["url_match"], "reference_url": "__REDDIT__/f/books"}
    task = own_task(
        WebArena,
        tmp_path,
        {"aliases": True},
        sites=["shopping"],
        intent="Go to __REDDIT__",
        eval=check,
    )
    with Site() as outside:
        episode = await play(
            task, [f"goto('{outside.origin}')", "goto('http://reddit.com/f/books')"]
        )

    first = episode.steps[0].observation
    assert (first.goal, first.url) == ("Go to http://reddit.com", "http://onestopmarket.com/")
    assert episode.steps[0].error
    assert not outside.requests
    assert episode.passed
    requests = arena["shopping"].requests + arena["reddit"].requests
    assert {request.headers["X-Gate"] for request in requests} == {"open"}


@pytest.mark.parametrize(
    ("benchmark_type", "site_name"),
    [(TimeWarp, "webshop"), (WebArena, "map"), (VisualWebArena, "homepage")],
)
async def test_pages_load_from_other_hosts_and_tabs_stay_on_the_sites(
    arena, play, other_site, tmp_path, monkeypatch, benchmark_type, site_name
):
    (tmp_path / "headers.json").write_text('{"X-Gate": "gate-secret-1"}')
    monkeypatch.setenv("PW_EXTRA_HEADERS", str(tmp_path / "headers.json"))
    script = Reply("size.value = 'large'", content_type="text/javascript")
    away = other_site.url("/away")
    arena[site_name].page(
        "/",
        f"""<input id=size aria-label=Size>
        <script src={other_site.page("/shop.js", script)}></script>
        <img src={other_site.url("/mug.png")}><iframe src={other_site.page("/ad", "Sale")}></iframe>
        <a href={away}?session=1>Away</a> <a href={away}/tab target=_blank>Tab</a>""",
    )
    start = f"__{site_name.upper()}__"
    task = own_task(benchmark_type, tmp_path, sites=[site_name], start_url=start)

    episode = await play(task, [on("Away"), on("Tab")])

    assert "'Size' value='large'" in episode.final.tree
    assert sorted(other_site.paths) == ["/ad", "/mug.png", "/shop.js"]
    assert not any(request.headers["X-Gate"] for request in other_site.requests)
    assert all("outside the sites" in step.error for step in episode.steps[:2])
    assert [each["url"] for each in episode.blocked] == [away, f"{away}/tab"]


@pytest.mark.parametrize("form", ["", LANDING, f"{LANDING}/"])
def test_wikipedia_s_address_works_in_both_forms(cache, tmp_path, monkeypatch, form):
    monkeypatch.setenv("WIKIPEDIA", f"http://127.0.0.1:1{form}")
    visual = own_task(VisualWebArena, tmp_path, start_url=f"__WIKIPEDIA__{LANDING}")
    plain = own_task(WebArena, tmp_path, start_url="__WIKIPEDIA__")
    assert visual.url == f"http://127.0.0.1:1{LANDING}"
    assert plain.url == f"http://127.0.0.1:1{form.rstrip('/')}"


async def test_a_start_page_that_is_missing_is_a_site_error(arena, play, tmp_path):
    episode = await play(own_task(WebArena, tmp_path, start_url="__MAP__ |AND| __WIKIPEDIA__/gone"))
    assert episode.ending == "site"
    assert episode.detail.endswith("/gone answered with status 404")


async def test_goal_pictures_viewport_and_the_reset_of_classifieds(arena, play, tmp_path):
    arena["homepage"].page("/static/0.png", Reply(picture(1), content_type="image/png"))
    arena["classifieds"].state["new"] = """<input type=file aria-label=Photo
        onchange="document.title = `${files[0].size} at ${innerWidth}x${innerHeight}`">"""
    task = own_task(
        VisualWebArena,
        tmp_path,
        sites=["classifieds"],
        start_url="__CLASSIFIEDS__/index.php?page=new",
        image="__HOMEPAGE__/static/0.png",
        require_reset=True,
        viewport_size={"width": 430},
    )
    episode = await play(task.on_instance(0), [on("Photo", "upload_file", "input_image_1.png")])

    assert arena.events == ["reset classifieds", "login classifieds"]
    assert [image.data for image in episode.final.goal_images] == [picture(1)]
    assert episode.final.title == f"{len(picture(1))} at 430x720"


async def test_evidence_outlives_a_missing_judge(arena, play, tmp_path):
    check = {"eval_types": ["string_match"], "reference_answers": {"fuzzy_match": ["finished"]}}
    episode = await play(own_task(WebArena, tmp_path, eval=check))
    assert (episode.ending, episode.verdict) == ("grader", None)
    assert setting("judge_model", "provider/name") in episode.detail
    assert json.loads(episode.attachments["evidence.json"])["answer"] == "done"
