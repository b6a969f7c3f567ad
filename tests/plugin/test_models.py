"""Models and cassettes as a whole run uses them."""

import re
import shutil

import pytest

from tests.support.model_server import HANG, Answer, Fault, ModelServer

KEY = "sk-test-0123456789abcdefghij"
ORGANISATION = "org-Zq81hGt5Lm20xYpAc7Rd"
COOKIE = "c00kie9f8e7d6c5b4a"
MODEL = "--webagent-model=gpt-4o-mini"
AGENTS = """
import openai

class Mine:
    def __init__(self, model):
        self.model = model

    def act(self, observation):
        try:
            return self.model.complete_sync(f"Pick wisely.\\n{observation.tree}").text
        except BaseException:
            return "click('6')"  # Swallowing a miss must not hide it.

class OwnClient:
    def act(self, observation):
        reply = openai.OpenAI().chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": observation.tree}]
        )
        return reply.choices[0].message.content
"""


def click_the_first(request):
    page = request.text.rpartition("RootWebArea")[2]
    bid = re.search(r"\[(\d+)\] (?:button|textbox)", page)[1]
    headers = {"set-cookie": f"session={COOKIE}", "openai-organization": ORGANISATION}
    return Answer(f"click('{bid}')", input_tokens=1000, output_tokens=100, headers=headers)


def url_of(server):
    return f"--webagent-base-url={server.url}"


def same(*results):
    keys = ("id", "outcome", "ending", "digest", "input_tokens", "cost")
    first, *others = ([[e[key] for key in keys] for e in result.episodes] for result in results)
    return first and all(other == first for other in others)


def test_a_live_run_is_costed_keeps_no_secret_and_replays_with_nothing_named(project, monkeypatch):
    tasks = "click-test,enter-text,focus-text"
    with ModelServer(click_the_first, key=KEY) as server, monkeypatch.context() as environment:
        environment.setenv("OPENAI_API_KEY", KEY)
        environment.setenv("OPENAI_ORG_ID", ORGANISATION)
        live = project.miniwob(tasks, MODEL, url_of(server), "-n2", "--junitxml=junit.xml")
    live.assert_outcomes(passed=2, failed=1)
    first = live.episodes[0]
    assert (first["agent"], first["model"], first["live_calls"]) == (
        "basic",
        "openai/gpt-4o-mini",
        1,
    )
    assert first["cost"] == pytest.approx(1000 * 0.15e-6 + 100 * 0.6e-6)
    [call] = live.trace(first)["steps"][0]["calls"]
    assert "Goal: Click the button." in call["prompt"]
    assert call["reply"].startswith("click(")
    written = b"".join(path.read_bytes() for path in project.path.rglob("*") if path.is_file())
    assert not [secret for secret in (KEY, ORGANISATION, COOKIE) if secret.encode() in written]

    replay = project.miniwob(tasks, f"--webagent-cassettes={live.folder}")
    assert same(live, replay)
    assert "0 live" in replay.text
    assert "this run paid nothing" in replay.text


def test_record_change_drift_and_record_again(project):
    project.write(agents=AGENTS)
    mine = "--webagent-agent=agents:Mine"
    with ModelServer(click_the_first) as server:
        project.miniwob("click-test", mine, MODEL, url_of(server), "--webagent-record=once")
        both = project.miniwob(
            "click-test,focus-text", mine, MODEL, url_of(server), "--webagent-record=once"
        )
    assert [(e["replayed_calls"], e["live_calls"]) for e in both.episodes] == [(1, 0), (0, 1)]
    assert len(server.requests) == 2

    project.write(agents=AGENTS.replace("wisely", "boldly"))
    missed = project.miniwob("click-test", "--webagent-cassettes=cassettes")
    assert (missed.ret, missed.episode["ending"]) == (1, "cassette_miss")
    assert "--webagent-resume" not in missed.text
    for words in ("step 0", "- Pick wisely.", "+ Pick boldly.", "--webagent-record=rewrite"):
        assert words in missed.text

    many = project.miniwob("click-test", "--webagent-cassettes=cassettes", "--webagent-seeds=0-10")
    assert [each["ending"] for each in many.episodes] == ["cassette_miss"] * 11

    drifted = project.miniwob(
        "click-test", "--webagent-cassettes=cassettes", "--webagent-match=order"
    )
    assert (drifted.episode["outcome"], drifted.episode["drifted"]) == ("passed", True)
    assert "drifted  1" in drifted.text


def test_leftover_calls_and_cassettes_are_reported(project):
    project.write(
        test_own="""
        import pytest

        @pytest.mark.webagent_benchmark("miniwob", tasks="enter-text")
        def test_it(webagent, webagent_task):
            webagent.run(webagent_task)
        """
    )
    with ModelServer(click_the_first) as server:
        project.run(MODEL, url_of(server), "--webagent-record=once", "--webagent-max-steps=3")
    [cassette] = project.path.glob("cassettes/*/*.yaml")
    shutil.copy(cassette, cassette.with_name("stale.yaml"))
    result = project.run("--webagent-cassettes=cassettes", "--webagent-max-steps=2")
    assert (result.episode["outcome"], result.episode["ending"]) == ("error", "cassette_miss")
    assert "1 of the calls" in result.episode["detail"]
    assert f"1 unused cassette:\n  {cassette.with_name('stale.yaml')}" in result.text


def test_several_models_are_compared_and_their_folder_must_be_told_apart(project):
    with ModelServer(lambda r: click_the_first(r) if r.model == "good" else "noop(0)") as server:
        models = ("--webagent-model=openai/bad", "--webagent-model=openai/good")
        result = project.miniwob(
            "click-test",
            *models,
            url_of(server),
            "--webagent-record=rewrite",
            "--webagent-max-steps=1",
        )
    assert [(e["model"], e["outcome"], e["cost"]) for e in result.episodes] == [
        ("openai/bad", "failed", None),
        ("openai/good", "passed", None),
    ]
    assert "--webagent-model=openai/bad" in result.text
    assert "--webagent-model=openai/good" not in result.text
    unclear = project.miniwob("click-test", "--webagent-cassettes=cassettes")
    assert unclear.ret == pytest.ExitCode.USAGE_ERROR
    assert all(f"--webagent-agent=basic {model}" in unclear.text for model in models)


def test_an_agents_own_client_is_recorded_and_replays_with_no_key(project, monkeypatch):
    project.write(agents=AGENTS)
    with ModelServer(click_the_first) as server, monkeypatch.context() as environment:
        environment.setenv("OPENAI_API_KEY", KEY)
        environment.setenv("OPENAI_BASE_URL", server.url)
        live = project.miniwob(
            "click-test", "--webagent-agent=agents:OwnClient", "--webagent-record=once"
        )
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (live.episode["outcome"], live.episode["input_tokens"]) == ("passed", 1000)
    assert same(live, project.miniwob("click-test", "--webagent-cassettes=cassettes", fresh=True))


def test_the_cost_limit_stops_every_worker_and_keeps_what_finished(project):
    priced = "--webagent-model=openai/m,input_price=1000,output_price=0"  # A dollar a call.
    with ModelServer(click_the_first) as server:
        result = project.miniwob(
            "click-test",
            "--webagent-seeds=0-39",
            priced,
            url_of(server),
            "--webagent-max-cost=3",
            "-n2",
        )
    assert 3 <= len(server.requests) <= 4
    assert sum(e["outcome"] == "passed" for e in result.episodes) == len(server.requests)
    assert {e["ending"] for e in result.episodes} == {"done", "budget"}
    assert len(result.episodes) <= 6
    assert result.ret == 1
    assert result.text.count("--webagent-max-cost is $3") == 1


def test_a_refused_key_stops_the_run_with_one_message(project):
    with ModelServer(lambda request: Fault(401, "this key is revoked")) as server:
        result = project.miniwob("*", MODEL, url_of(server), "-n2")
    assert result.ret == 1
    assert len(server.requests) <= 2
    assert result.text.count("this key is revoked") == 1


def test_a_provider_that_hangs_is_an_error_and_not_the_agents_timeout(project):
    with ModelServer(lambda request: HANG) as server:
        result = project.miniwob(
            "click-test", MODEL, url_of(server), "--webagent-timeout=3", "--webagent-retries=0"
        )
    assert (result.episode["outcome"], result.episode["ending"]) == ("error", "provider")


def test_a_replay_times_out_where_its_recording_did(project):
    project.write(
        agents="""
        import asyncio, os

        class Slow:
            def __init__(self, model):
                self.model = model

            async def act(self, observation):
                if observation.step == 1 and "STALL" in os.environ:
                    await asyncio.Event().wait()
                return await self.model.complete(observation.tree)
        """
    )
    with ModelServer(click_the_first) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("STALL", "1")
        live = project.miniwob(
            "enter-text",
            "--webagent-agent=agents:Slow",
            MODEL,
            url_of(server),
            "--webagent-timeout=5",
        )
    assert (live.episode["ending"], live.episode["steps"]) == ("timeout", 1)
    assert same(live, project.miniwob("enter-text", f"--webagent-cassettes={live.folder}"))
