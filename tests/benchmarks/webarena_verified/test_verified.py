import json
from urllib.parse import urlencode

import pytest

from pytest_webagent.benchmarks.datafile import filled
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.webarena_verified import WebArenaVerified, evaluator, reduced
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import EpisodeStop, InputError
from tests.support.arena import TASK_FILES, needs_data, quiet_evaluator, redirect
from tests.support.browsing import on
from tests.support.shared import SHARED

pytestmark = [needs_data, quiet_evaluator]
needs_evaluator = pytest.mark.skipif(
    bool(evaluator.missing_requirement()), reason="webarena-verified is missing"
)
DEMO = SHARED / "webarena_verified" / "demo"
BIO = "Pro Python Developer with 20 years of Experience"
EDIT = "/user/MarvelsGrantMan136/edit_biography"


@pytest.fixture(scope="module")
def configs():
    return WebArenaVerified(str(TASK_FILES["webarena-verified"])).configs


@pytest.fixture(scope="module")
def har():
    return reduced((DEMO / "network.har").read_bytes(), [])


def evaluate(config, answer, har):
    sites = {
        name: f"http://{name.replace('_', '-')}.invalid" for name in WebArenaVerified.site_names
    }
    origin = "/".join(json.loads(har)["log"]["entries"][0]["request"]["url"].split("/")[:3])
    addresses = sites | {"shopping_admin": f"{origin}/admin"}
    return evaluator.evaluate(Evidence(config, addresses, "answered", answer, "", har=har))


@needs_evaluator
@pytest.mark.parametrize(("name", "score"), [("107", 0), ("108", 1)])
def test_the_demo_logs_score_as_stored(configs, har, name, score):
    verdict = evaluate(configs[name], (DEMO / name / "agent_response.json").read_text(), har)
    stored = json.loads((DEMO / name / "eval_result.json").read_bytes())["score"]
    assert verdict.reward == verdict.passed == verdict.upstream_passed == stored == score


@needs_evaluator
def test_every_real_check_is_applied_and_plain_text_fails_it(configs, har):
    entries = json.loads(har)["log"]["entries"]
    short = json.dumps({"log": {"entries": entries[:1]}}).encode()
    for config in configs.values():
        assert not evaluate(config, "Done", short).passed


def rule(name, action, amount, group=1):
    fields = {"name": name, "website_ids[0]": 1, "customer_group_ids[0]": group}
    return urlencode(fields | {"simple_action": action, "discount_amount": amount})


@needs_evaluator
@pytest.mark.parametrize(
    ("name", "body", "right"),
    [
        ("699", rule("spring sale", "by_percent", 20), True),
        ("699", rule("spring sale", "by_percent", 20, group=0), False),
        ("700", rule("fall discount", "cart_fixed", 10), True),
        ("700", rule("fall discount", "cart_fixed", 11), False),
        ("811", '{"issue": {"assignee_ids": [2330]}}', True),
        ("811", '{"issue": {"assignee_ids": [2264]}}', False),
        ("811", '{"issue": {"assignee_ids": [2330, 2264]}}', False),
    ],
)
def test_the_checks_that_the_evaluator_refuses_fail_only_upstream(configs, har, name, body, right):
    entry, wanted = json.loads(har)["log"]["entries"][0], configs[name]["eval"][1]["expected"]
    origin = "/".join(entry["request"]["url"].split("/")[:3])
    url = filled(
        wanted["url"], {"shopping_admin": f"{origin}/admin", "gitlab": "http://gitlab.invalid"}
    )
    kind = "application/" + ("json" if name == "811" else "x-www-form-urlencoded")
    sent = {
        "url": url,
        "method": wanted["http_method"],
        "postData": {"mimeType": kind, "text": body},
    }
    entry["request"] |= sent
    entry["response"]["status"] = wanted.get("response_status", 200)
    posted = json.dumps({"log": {"entries": [entry]}}).encode()
    verdict = evaluate(configs[name], '{"task_type": "MUTATE", "status": "SUCCESS"}', posted)
    assert (verdict.passed, verdict.upstream_passed, verdict.reward) == (right, False, 0)


@needs_evaluator
def test_a_malformed_answer_fails_and_an_unknown_check_is_an_error(configs, har):
    assert not evaluate(configs["108"], '{"task_type": 1, "status": null}', har).passed
    with pytest.raises(EpisodeStop, match="Vibes") as caught:
        evaluate(configs["108"] | {"eval": [{"evaluator": "Vibes"}]}, "{}", har)
    assert caught.value.ending == "grader"


@needs_evaluator
def test_the_task_that_upstream_lets_nobody_pass(configs, har):
    answer = '{"task_type": "RETRIEVE", "status": "NOT_FOUND_ERROR", "retrieved_data": null}'
    verdict = evaluate(configs["319"], answer, har)
    assert (verdict.passed, verdict.upstream_passed) == (True, False)


@needs_evaluator
@pytest.mark.parametrize("typed", [BIO, "Something else"])
async def test_a_recorded_post_is_checked(arena, play, typed, tmp_path, monkeypatch):
    (tmp_path / "headers.json").write_text('{"X-Gate": "gate-secret"}')
    monkeypatch.setenv("PW_EXTRA_HEADERS", str(tmp_path / "headers.json"))
    box = "<input name='user_biography[biography]' aria-label=Bio>"
    arena["reddit"].private("/", f"<form method=post action={EDIT}>{box}<button>Save</button>")
    arena["reddit"].private(EDIT, redirect("/"))
    [task] = WebArenaVerified(str(TASK_FILES["webarena-verified"])).tasks(["400"], None)
    claim = Action("send_msg_to_user", '{"task_type": "MUTATE", "status": "SUCCESS"}')

    episode = await play(task, [on("Bio", "fill", typed), on("Save"), claim])

    assert episode.verdict.reward == episode.passed == (typed == BIO)
    assert "retrieved_data" in episode.goal
    har = episode.verdict.attachments["network.har"].decode()
    assert EDIT in har
    assert not any(secret in har for secret in ("session-secret", "gate-secret", "test1234"))


def test_a_missing_evaluator_gives_the_command(arena, monkeypatch):
    monkeypatch.setattr(evaluator, "VERSION", "0.0")
    benchmark = WebArenaVerified(str(TASK_FILES["webarena-verified"]))
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[webarena-verified\]'"):
        benchmark.check_sites(benchmark.tasks(["400"], None))
