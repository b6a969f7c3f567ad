import io

import pytest
from PIL import Image

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.webarena import VisualWebArena, WebArena, reading
from pytest_webagent.benchmarks.webarena.helpers import HELPERS
from pytest_webagent.benchmarks.webarena.pictures import similarity
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.errors import EpisodeStop
from tests.support.arena import Scripted, own_task
from tests.support.arena_pages import KINDS, picture, stage_pictures
from tests.support.site import Reply, Site


@pytest.fixture(scope="module")
async def tab(chromium):
    async with fresh_page(chromium, {}) as page:
        yield page


@pytest.fixture
def grade(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0)

    async def grade(spec, url="about:blank", *, visual=True, judge=None):
        task = own_task(VisualWebArena if visual else WebArena, tmp_path, eval=spec)
        await tab.goto(url)
        evidence = Evidence(task.config, task.sites.addresses, "answered", "", url)
        await task.gather(tab, evidence, judge)
        assert (tab.url, tab.context.pages) == (url, [tab])
        verdict = await task.score(evidence, judge)
        return verdict.passed, verdict.upstream_passed

    return grade


def images(*queries):
    return {"eval_types": ["page_image_query"], "page_image_query": list(queries)}


async def test_each_kind_of_locator_and_helper(arena, grade):
    assert all(any(name in k.locator + k.url for k in KINDS.values()) for name in HELPERS)
    for name, kind in KINDS.items():
        for value in (kind.right, kind.wrong[0]):
            found = await grade(*kind.stage(arena, value), visual="v" in kind.dialects)
            assert found == (value == kind.right,) * 2, (name, value)


async def test_content_that_comes_late_is_waited_for(arena, grade, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 60)
    late = "<p class=a id=a></p><script>setTimeout(() => a.textContent = '{}', 1200)</script>"
    kind = KINDS["late element"]._replace(markup=late.format)
    assert await grade(*kind.stage(arena, "here")) == (True, True)


async def test_a_site_that_is_down_is_no_failure(arena, grade):
    staged = KINDS["element"].stage(arena, "red")
    arena["shopping"].page("/checked", Reply(status=502))
    with pytest.raises(EpisodeStop, match="status 502") as caught:
        await grade(*staged)
    assert caught.value.ending == "site"


async def test_the_shop_s_api_behind_a_gateway(arena, grade, tmp_path, monkeypatch):
    (tmp_path / "headers.json").write_text('{"Authorization": "Bearer gate"}')
    monkeypatch.setenv("PW_EXTRA_HEADERS", str(tmp_path / "headers.json"))
    assert await grade(*KINDS["review author"].stage(arena, "Ada")) == (True, True)
    calls = [request for request in arena["shopping"].requests if "/rest/" in request.path]
    assert [call.headers["Authorization"] for call in calls] == ["Bearer gate"] * 2


async def test_pictures_by_likeness_and_by_question(arena, grade):
    shop, question = arena["shopping"], {"question": "A mug? (yes/no)", "answer": "yes"}
    unlike = stage_pictures(shop, [picture(2), b"broken"], picture(1))
    assert await grade(images(unlike)) == (False, False)

    alike = stage_pictures(shop, [picture(2), picture(1, (96, 72), "JPEG")], picture(1))
    asked = alike | {"eval_fuzzy_image_match": "", "eval_vqa": [question]}
    assert await grade(images(alike)) == (True, True)
    assert await grade(images(asked), judge=Scripted("No", "Yes.")) == (True, True)
    assert await grade(images(asked), judge=Scripted("no", "No, eyes")) == (False, True)
    assert await grade(images(asked, alike), judge=Scripted("no", "no")) == (False, True)
    with pytest.raises(EpisodeStop, match="neither yes nor no"):
        await grade(images(asked), judge=Scripted("Perhaps"))


async def test_a_picture_on_another_host_is_not_fetched(arena, grade):
    query = stage_pictures(arena["shopping"], [], picture(1))
    with Site() as outside:
        source = outside.page("/x.png", Reply(picture(1), content_type="image/png"))
        arena["shopping"].page("/photos", f"<img class=photos loading=lazy hidden src='{source}'>")
        assert await grade(images(query)) == (False, False)
    assert not outside.requests


def test_similarity_is_scikit_image_s():
    one, other = (Image.open(io.BytesIO(p)) for p in (picture(1), picture(1, (96, 72), noise=0.3)))
    assert similarity(one, one) == pytest.approx(1)
    assert similarity(one, other) == pytest.approx(0.56401, abs=1e-4)
