"""Chat and ATIF exports of real runs, held against what a loopback server received and sent."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_webagent.cli import main
from pytest_webagent.results.calls import read_calls
from tests.support.model_server import Answer, ModelServer

TESTS = Path(__file__).parents[2]
SHOP = "<h1>Café\u2028Shop</h1><button onclick=\"this.outerHTML='<p>Order 77 placed'\">Buy</button>"
MODELS = ("openai/gpt-4o,api=chat", "openai/gpt-4o,api=responses", "anthropic/claude-sonnet-4-6")
ARGUMENTS = {"z": "é", "a": "1"}


def export(run, out, *options, code=0):
    assert main(["export", str(run), "--format=chat", f"--out={out}", *options]) == code
    return [json.loads(line) for line in out.read_text().splitlines()]


def contents(value, role="system"):
    """Every text, image and tool call of a request in order, with its role, for any of the APIs."""
    if isinstance(value, str):
        return [(role, value)] if value else []
    if isinstance(value, list):
        return [each for item in value for each in contents(item, role)]
    if not isinstance(value, dict):
        return []
    if "arguments" in value or value.get("type") == "tool_use":
        arguments = value["input"] if "input" in value else json.loads(value["arguments"])
        return [("assistant", value["name"], list(arguments.items()))]
    if "media_type" in value:
        return [(role, f"data:{value['media_type']};base64,{value['data']}")]
    is_result = value.get("type") in ("tool_result", "function_call_output")
    role = "tool" if is_result else value.get("role", role)
    if isinstance(value.get("input"), str):
        value = value | {"input": [{"role": "user", "content": value["input"]}]}
    names = "system instructions messages input content output text source image_url url"
    return contents([value.get(n) for n in (*names.split(), "tool_calls", "function")], role)


def said(answer):
    calls = [("assistant", name, list(arguments.items())) for name, arguments in answer.calls]
    return contents(answer.text, "assistant") + calls


@pytest.fixture
def play_built_ins(project, site):
    """Play built-in agents over each API. Gives the run, and each request with its answer."""

    def answer(request):
        bid = re.search(r"\[(\w+)\] button 'Buy'", request.text)
        name, given = ("click", {"bid": bid[1]}) if bid else ("send_msg_to_user", {"text": "77"})
        if request.body.get("tools"):
            reply = Answer("I see", [(name, given)], reasoning="Hmm")
        elif bid and "<action>" in request.text and "Answer again" not in request.text:
            reply = Answer("No idea")
        else:
            reply = Answer(f"<action>{name}({next(iter(given.values()))!r})</action>")
        exchanges.append((request.body, reply))
        return reply

    def play(*agents):
        task = {
            "id": "buy",
            "goal": "Buy",
            "url": site.page("/", SHOP),
            "check": {"text": "placed"},
        }
        (project.path / "tasks.yaml").write_text(json.dumps({"tasks": [task]}))
        with ModelServer(answer) as server:
            result = project.run(
                "--webagent-benchmark=tasks.yaml",
                f"--webagent-base-url={server.url}",
                *(f"--webagent-agent={agent}" for agent in agents),
                *(f"--webagent-model={model}" for model in MODELS),
            )
        result.assert_outcomes(passed=3 * len(agents))
        return result, exchanges

    exchanges = []
    return play


def test_built_in_agents_are_exported_as_the_server_saw_them(play_built_ins, tmp_path):
    result, exchanges = play_built_ins("vision", "generic")
    stored = [call for line in result.lines for call in read_calls(result.folder / line["trace"])]
    assert [call.request for call in stored] == [body for body, _ in exchanges]
    lines = export(result.folder, tmp_path / "chat.jsonl")
    assert len(lines) == 15
    for line, (body, answer) in zip(lines, exchanges, strict=True):
        assert contents(line) == contents(body) + said(answer)
        assert line["metadata"]["last_in_step"] == (answer.text != "No idea")
    seeing = [line for line in lines if line["metadata"]["agent"] == "vision"]
    thoughts = [line["messages"][-1].get("reasoning_content") for line in seeing]
    assert thoughts == [None] * 2 + ["Hmm"] * 4  # Chat Completions keeps them to itself.
    assert all(line["tools"] == seeing[0]["tools"] for line in seeing)
    assert all(any("data:image/" in each[1] for each in contents(line)) for line in seeing)

    assert main(["export", str(result.folder), "--format=atif", f"--out={tmp_path}/atif"]) == 0
    [path] = (tmp_path / "atif").glob("*generic-anthropic*/trajectory.json")
    goal, start, buy, answer = json.loads(path.read_text())["steps"]
    [page], [call] = start["observation"]["results"], buy["tool_calls"]
    assert (goal["message"], call["function_name"], buy["llm_call_count"]) == ("Buy", "click", 2)
    assert f"[{call['arguments']['bid']}] button" in page["content"][0]["text"]
    assert (path.parent / page["content"][1]["source"]["path"]).is_file()
    assert "placed" in buy["observation"]["results"][0]["content"][0]["text"]
    assert (buy["metrics"]["prompt_tokens"], answer["metrics"]["prompt_tokens"]) == (200, 100)


@pytest.mark.slow
def test_own_clients_and_processes_live_and_replayed(project, site, monkeypatch, tmp_path, capsys):
    def answer(request):
        text = request.text if request.text.startswith("Echo") else "77"
        reply = Answer("Looking", [("look", ARGUMENTS)]) if request.body.get("tools") else None
        exchanges.append((request.body, reply or Answer(text)))
        return exchanges[-1][1]

    exchanges = []
    shutil.copy(Path(__file__).with_name("programs") / "own_clients.py", project.path)
    shutil.copy(TESTS / "agents" / "programs" / "tool_user.py", project.path)
    options = ["own_clients.py", "--webagent-actions=chat,consult"]
    with ModelServer(answer) as server:
        monkeypatch.setenv("MODEL_URL", server.url)
        monkeypatch.setenv("SHOP_URL", site.page("/", SHOP))
        live = project.run(*options, f"--webagent-base-url={server.url}")
    live.assert_outcomes(passed=4)
    for file in filter(Path.is_file, live.folder.rglob("*")):
        assert not re.search(rb"(?i)sk-dummy|\x89PNG", file.read_bytes()), file
    assert not re.search(
        "(?i)Tr0ub4dor", "".join(map(Path.read_text, live.folder.rglob("calls.*")))
    )

    capsys.readouterr()
    *clients, secret, process = lines = export(live.folder, tmp_path / "live.jsonl", code=1)
    problems = capsys.readouterr().err
    assert "'gpt-4o', 'gpt-4o-mini'. Say which model is the agent's own" in problems
    assert "own images were not kept, as they may show a secret" in problems
    expected = [contents(body) + said(reply) for body, reply in exchanges]
    expected[5][:0] = expected[4][1:]  # The server keeps the conversation, but no instructions.
    assert [contents(line) for line in (*clients, process)] == [*expected[:6], expected[-1]]
    assert contents(secret) == [(r, "Echo <secret> and <secret>") for r in ("user", "assistant")]
    for line in clients[1:4:2]:
        [used] = [message for message in line["messages"] if "tool_calls" in message]
        [result] = [message for message in line["messages"] if message["role"] == "tool"]
        assert used["tool_calls"][0]["id"] == result["tool_call_id"]

    helped = ["--agent=Helped", "--asked-model=gpt-4o"]
    own = export(live.folder, tmp_path / "helped.jsonl", *helped)
    assert [line["messages"][0]["content"] for line in own] == ["From the agent"] * 2
    assert "calls to other models: gpt-4o-mini 2" in capsys.readouterr().err

    options += ["-ktest_clients", "--webagent-agent=own_clients:Chat"]
    replay = project.run(*options, f"--webagent-cassettes={live.folder}")
    replay.assert_outcomes(passed=1)
    capsys.readouterr()
    assert export(replay.folder, tmp_path / "exact.jsonl", code=1) == lines[4:6]
    problems = capsys.readouterr().err
    assert "may have seen other local ports" in problems
    assert "does not hold the images" in problems
    marked = export(replay.folder, tmp_path / "marked.jsonl", "--allow-inexact")
    assert [bool(line["metadata"]["inexact"]) for line in marked] == [0, 1, 0, 1, 0, 0]


@pytest.mark.slow
def test_a_run_of_the_first_release_is_exported_by_way_of_a_replay(project, tmp_path):
    shutil.copytree(TESTS / "release" / "samples" / "1", project.path, dirs_exist_ok=True)
    command = json.loads(Path("run/run.json").read_text())["command"]
    options = [word for word in command if word.startswith("--webagent-")]
    replay = project.run(*options, "--webagent-cassettes=run", out="replay")
    lines = export(replay.folder, tmp_path / "chat.jsonl", "--outcome=all")
    assert len(lines) == 3  # The lessons for the memory are not the agent's calls.
    [line] = [line for line in lines if line["metadata"]["task"] == "tasks/secret"]
    assert line["messages"][-1]["content"] == 'The word you are thinking of is "Paris".'


@pytest.mark.slow
def test_a_chat_export_loads_and_goes_through_a_chat_template(play_built_ins, tmp_path):
    datasets, transformers = map(pytest.importorskip, ("datasets", "transformers"))
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    result, _ = play_built_ins("vision", "generic", "basic")

    def loaded(name, *options):
        lines = export(result.folder, file := tmp_path / name, *options)
        cache = str(tmp_path / "cache")
        rows = datasets.load_dataset("json", data_files=str(file), split="train", cache_dir=cache)
        assert [contents(row) for row in rows] == [contents(line) for line in lines]
        assert [row.get("tools") for row in rows] == [line.get("tools") for line in lines]
        return rows

    assert len(loaded("mixed.jsonl")) > 15
    for row in [
        *loaded("a.jsonl", "--agent=basic"),
        *loaded("b", "--agent=generic", "--join-text"),
    ]:
        tokens = tokenizer.apply_chat_template(row["messages"], return_dict=True)["input_ids"]
        turns = (f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in row["messages"])
        assert tokenizer.decode(tokens) == "".join(turns)


@pytest.mark.slow
def test_harbor_accepts_the_trajectories(play_built_ins, project, tmp_path):
    validator = pytest.importorskip("harbor.utils.trajectory_validator").TrajectoryValidator()
    runs = [
        play_built_ins("vision", "generic")[0].folder,
        project.miniwob("click-button,enter-text,drag-box,choose-list").folder,
        project.miniwob(
            "click-test", "--webagent-model=openai/gpt-4o", "--webagent-cassettes=."
        ).folder,
        TESTS / "release" / "samples" / "1" / "run",
    ]
    for number, run in enumerate(runs):
        assert main(["export", str(run), "--format=atif", f"--out={tmp_path}/atif/{number}"]) == 0
    paths = list(tmp_path.glob("atif/*/*/trajectory.json"))
    assert len(paths) == 14
    for path in paths:
        assert validator.validate(path), validator.get_errors()
    shutil.rmtree(paths[0].parent / "images")
    assert not validator.validate(paths[0])
