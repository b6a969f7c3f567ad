"""The chat and ATIF exports of made-up runs: the options, the refusals and the user's files."""

import json
import tracemalloc
from pathlib import Path

import pytest

from pytest_webagent.cli import main
from pytest_webagent.results.calls import WholeCall, calls_files
from tests.support.records import record, records, write_run

SAMPLE = Path(__file__).parents[1] / "release" / "samples" / "1" / "run"
PAGE = {"url": "http://shop/", "title": "", "tabs": [], "tree": "half \ud83d", "screenshot": None}
STEP = {
    "observation": PAGE,
    "thought": "",
    "reply": "",
    "calls": [],
    "error": "element 1 is hidden",
    "actions": ["click('1', button='right')", "order('mug', count=2)"],
}
TRACE = {"goal": "Buy", "steps": [STEP], "final": None, "calls": []}
REPLY = {"choices": [{"message": {"content": "Hello"}}]}


def call(content="Hi", path="/v1/chat/completions", response=REPLY, **request):
    request = {"model": "m", "messages": [{"role": "user", "content": content}], **request}
    return WholeCall(step=0, path=path, request=request, response=response, inexact="")


def stored(path, *calls, episodes=None, trace=TRACE):
    write_run(path, episodes or records("P", trace="t", live_calls=1), {"t": trace})
    for name, content in calls_files(calls, (), own_images=True).items():
        (path / "t" / name).write_bytes(content)
    return str(path)


@pytest.fixture
def export(capsys):
    def export(run, *options, form="chat"):
        code = main(["export", str(run), f"--format={form}", *map(str, options)])
        out, err = capsys.readouterr()
        return code, [json.loads(line) for line in out.splitlines()], err

    return export


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        (call(path="/v1beta/models/m:generateContent"), "is not the Chat Completions"),
        (call(response=None), "a reply broke off"),
        (call(response={"choices": REPLY["choices"] * 2}), "several choices"),
        (call(response={"choices": [None]}), "unknown form"),
        (call([{"type": "input_audio"}]), "a part of type 'input_audio'"),
        (call(tools=[{"type": "web_search"}]), "a tool of type 'web_search'"),
        (call(path="/responses", conversation="c1"), "has `conversation`"),
        (call(path="/responses", previous_response_id="r1"), "not of this episode"),
        (call(path="/responses", input=[{"type": "item_reference"}]), "'item_reference'"),
        (call("half \ud83d"), "not valid Unicode"),
    ],
)
def test_what_cannot_be_exact_is_refused_with_its_whole_episode(export, tmp_path, made, reason):
    code, _, err = export(stored(tmp_path / "run", call(), made), "-o", tmp_path / "chat.jsonl")
    assert (code, [path.name for path in tmp_path.iterdir()]) == (2, ["run"])
    assert "shop/t0-seed0|mine cannot be exported" in err
    assert reason in err


def test_the_items_of_a_response_become_turns(export, tmp_path):
    used = {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"a":1}'}
    result = {"type": "function_call_output", "call_id": "c", "output": "ok"}
    say = [{"role": "assistant", "content": text} for text in ("Before", "After")]
    made = call(path="/responses", input=[say[0], used, say[1], result], response={"output": []})
    _, [line], _ = export(stored(tmp_path / "run", made))
    function = {"name": "f", "arguments": '{"a":1}'}
    assert line["messages"] == [
        say[0] | {"tool_calls": [{"id": "c", "type": "function", "function": function}]},
        say[1],
        {"role": "tool", "content": "ok", "tool_call_id": "c"},
        {"role": "assistant", "content": ""},
    ]


def test_a_run_of_the_first_release_has_trajectories_but_no_exact_messages(export, tmp_path):
    code, lines, err = export(SAMPLE)
    assert (code, lines) == (2, [])
    assert f"Replay it with --webagent-cassettes={SAMPLE}" in err
    assert export(SAMPLE, "-o", tmp_path / "atif", form="atif")[0] == 0
    [path] = tmp_path.glob("atif/tasks-secret*/trajectory.json")
    trajectory = json.loads(path.read_text())
    assert [step["source"] for step in trajectory["steps"]] == ["user", "system", "agent"]
    totals = trajectory["final_metrics"]  # The memory's lesson took 183 more tokens.
    assert (totals["total_prompt_tokens"], totals["total_cost_usd"]) == (72, None)


def test_options_choose_the_episodes_and_their_calls(export, tmp_path):
    more = {"trace": "t", "live_calls": 2, "model": "openai/m,temperature=0"}
    episodes = [record("t0", "E", **more), *records("PFES", **more), record("x", trace="t")]
    texts = [{"type": "text", "text": text} for text in "ab"]
    run = stored(tmp_path / "run", call(texts), call(model="helper"), episodes=episodes)
    code, [line], err = export(run)
    assert (code, line["messages"][0]["content"]) == (0, texts)
    assert line["metadata"]["step_error"] == "element 1 is hidden"
    assert all(told in err for told in ("helper 1", "failed 1", "1 episode had no model call"))
    assert export(run, "--join-text")[1][0]["messages"][0]["content"] == "a\n\nb"
    assert export(run, "--asked-model=helper")[1][0]["messages"][0]["content"] == "Hi"
    outcomes = [line["metadata"]["outcome"] for line in export(run, "--outcome=all")[1]]
    assert outcomes == ["passed", "failed", "error"]
    for options, form, message in [
        (["--outcome=ungraded"], "chat", "has no episode to export"),
        (["--seed=3"], "chat", "has no 3, but only: 0"),
        (["--asked-model=x"], "chat", "its requests name 'helper', 'm'"),
        (["--join-text"], "atif", "goes only with --format=chat"),
        ([], "atif", "needs a new folder"),
    ]:
        code, _, err = export(run, *options, form=form)
        assert (code, message in err) == (2, True), err


def test_a_users_file_is_replaced_only_when_asked_and_only_by_a_whole_export(export, tmp_path):
    run, out = stored(tmp_path / "run", call()), tmp_path / "out" / "mine"
    out.parent.mkdir()
    out.write_text("mine")
    assert "add --force" in export(run, "-o", out)[2]
    assert "is not a file" in export(run, "-o", out.parent, "--force")[2]
    assert "is not empty" in export(run, "-o", out.parent, form="atif")[2]
    assert export(stored(tmp_path / "bad", call(response=None)), "-o", out, "--force")[0] == 2
    assert ([*out.parent.iterdir()], out.read_text()) == ([out], "mine")
    assert export(run, "-o", out, "--force")[0] == 0
    assert json.loads(out.read_text())["messages"][-1] == {"role": "assistant", "content": "Hello"}


@pytest.mark.parametrize("name", ["../run.json", "link.jpg"])
def test_no_file_from_outside_an_episodes_folder_is_exported(export, tmp_path, name):
    run = stored(tmp_path / "run", call(), trace=TRACE | {"final": PAGE | {"screenshot": name}})
    Path(run, "t", "link.jpg").symlink_to(Path(run, "run.json"))
    document = json.loads((file := Path(run, "t", "calls.json")).read_text())
    document["calls"][0]["images"] = [{"path": ["model"], "prefix": "", "file": name}]
    file.write_text(json.dumps(document))
    for form in ("chat", "atif"):
        code, _, err = export(run, "-o", tmp_path / form, form=form)
        assert (code, f"has no file {name!r}" in err, (tmp_path / form).exists()) == (
            2,
            True,
            False,
        )


def test_a_trajectory_names_arguments_and_gives_no_cost_that_was_not_seen(export, tmp_path):
    assert export(stored(tmp_path / "run"), "-o", tmp_path / "atif", form="atif")[0] == 0
    [path] = tmp_path.glob("atif/*/trajectory.json")
    trajectory = json.loads(path.read_text())
    step = trajectory["steps"][-1]
    assert [each["arguments"] for each in step["tool_calls"]] == [
        {"bid": "1", "button": "right"},
        {"args": ["mug"], "count": 2},
    ]
    [error] = step["observation"]["results"]
    assert (error["content"], error["source_call_id"]) == ("element 1 is hidden", "call_0_1")
    assert (step["llm_call_count"], trajectory["final_metrics"]) == (None, {"total_steps": 3})


@pytest.mark.parametrize("form", ["chat", "atif"])
def test_an_export_holds_one_episode_at_a_time(export, tmp_path, form):
    text, episodes = "x" * 200_000, records("P" * 50, trace="t", live_calls=1)
    run = stored(tmp_path / "run", call(text), episodes=episodes, trace=TRACE | {"goal": text})
    export(run, "--seed=1")  # The command's imports.
    tracemalloc.start()
    try:
        assert export(run, "-o", tmp_path / form, form=form)[0] == 0
        assert tracemalloc.get_traced_memory()[1] < 15 * len(text)
    finally:
        tracemalloc.stop()
