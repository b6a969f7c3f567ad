import io
import json
import sys
from dataclasses import replace

import pyarrow
import pytest
from pyarrow import parquet

from pytest_webagent.benchmarks.assistantbench import AssistantBench
from pytest_webagent.benchmarks.gaia import Gaia
from pytest_webagent.benchmarks.mind2web_live import Mind2WebLive
from pytest_webagent.cli import main
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.results.analysis import load_run
from tests.support.records import record, write_run
from tests.support.site import Site

ROWS = [{"id": "a", "task": "Price?", "answer": "12"}, {"id": "b", "task": "Age?", "answer": None}]
_AGENT = """
class Reader:
    async def act(self, seen):
        if "Open the shop" in seen.goal:
            return "goto('/shop')" if not seen.step else "send_msg_to_user('done')"
        return f"send_msg_to_user({seen.goal.split()[-1] if 'attached' in seen.goal else '12'!r})"
"""
_OWN_TEST = """
import pytest

@pytest.mark.webagent_benchmark("gaia", split="test")
def test_hidden(webagent, webagent_task):
    assert webagent.run(webagent_task).answer == "12"
"""


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def table(rows):
    parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        lines(ROWS),
        table(ROWS),
        json.dumps(ROWS, indent=1).encode("utf-16"),
        b'\xef\xbb\xbf{"ID": "a", "Task ": "Price?", "Answer": 12}\r\n\r\n{"id":"b","task":"Age?"}',
    ],
    ids=["lines", "parquet", "list", "untidy"],
)
def test_each_format_gives_the_same_tasks(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    benchmark = AssistantBench(str(tmp_path / "data"))
    assert [*benchmark.splits.items()] == [
        ("all", ["a", "b"]),
        ("validation", ["a"]),
        ("test", ["b"]),
    ]
    assert benchmark.configs["a"] == {"task_id": "a", "question": "Price?", "answer": "12"}
    assert [(t.id, t.goal, t.seed) for t in benchmark.tasks(["b"], [3])] == [
        ("assistantbench/b", "Age?", 3)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no tasks"),
        (lines(ROWS) + b"\n{", "is not JSON Lines.*line 4"),
        (lines([ROWS[0], {"id": "c"}]), "line 2: it has no task"),
        (lines([*ROWS, ROWS[0]]), "line 3: the id a is used twice"),
        (lines([{"id": "../a", "task": "?"}]), "one short word"),
        (lines([{"id": "a", "task": {}}]), "task must be text"),
        (b"[7]", "entry 1: expected a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b"\xff\xd8\xff\xe0\x80", "neither UTF-8 text nor Parquet"),
        (table(ROWS)[:-20], "damaged Parquet"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=f"data.*{message}"):
        _ = AssistantBench(str(tmp_path / "data")).splits


def test_a_bad_setting_says_what_mends_it(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=f"{setting('start_url')} must begin with http"):
        Gaia(start_url="example.com")
    with pytest.raises(InputError, match="pass_mark must be above 0"):
        AssistantBench(pass_mark=50)
    with pytest.raises(InputError, match=r"holds neither 2023/validation/metadata\.parquet"):
        _ = Gaia(str(tmp_path)).splits
    (tmp_path / "metadata.parquet").write_bytes(table(ROWS))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pytest-webagent\[hub\]"):
        _ = Gaia(str(tmp_path)).splits


def _question(name, answer, level="1", file=""):
    columns = ("task_id", "Question", "Level", "Final answer", "file_name")
    return dict(zip(columns, (name, "How many?", level, answer, file), strict=True))


def _journey(index, *parts):
    contents = ({"key": "", "reference_answer": part} for part in parts)
    nodes = [{"match_function_name": "url_included_match", "content": c} for c in contents]
    return {
        "index": index,
        "task": "Open the shop",
        "reference_task_length": 2,
        "evaluation": nodes,
    }


@pytest.fixture
def published(hub, monkeypatch):
    splits = {
        AssistantBench: (lines([ROWS[0], {**ROWS[0], "id": "c", "answer": "24"}]), lines(ROWS[1:])),
        Gaia: (
            table([_question("g1", "7", file="n.txt"), _question("g2", "13", level="2")]),
            table([_question("g3", "?")]),
        ),
        Mind2WebLive: (
            json.dumps([_journey(0, "/shop"), _journey(1, "/shop", "/cart", "/pay")]).encode(),
            json.dumps([_journey("-x", "/shop")]).encode(),
        ),
    }
    for benchmark, contents in splits.items():
        files = zip(benchmark.files.values(), contents, strict=True)
        hub.datasets[benchmark.repository] = dict(files)
    hub.datasets[Gaia.repository]["2023/validation/n.txt"] = b"mugs: 7"
    hub.gated[Gaia.repository] = "hf_dummy"
    monkeypatch.setenv("HF_TOKEN", "hf_dummy")
    return hub


def test_set_up_fetches_all_that_a_run_needs(published, capsys):
    assert main(["setup", "gaia"]) == 0
    assert "Tasks by split: validation 2, test 1, all 3" in capsys.readouterr().out
    published.datasets = {}
    assert Gaia(level="2").splits["validation"] == ["g2"]
    assert Gaia().tasks(["g1"], None)[0].attached_text == "mugs: 7"


def test_a_bad_row_stops_only_the_runs_that_hold_it(published, capsys):
    train = [_journey(2, "/shop"), _journey(3), _journey(0, "/shop"), 7]
    files = published.datasets[Mind2WebLive.repository]
    files[Mind2WebLive.files["train"]] = json.dumps(train).encode()
    assert main(["setup", "mind2web-live"]) == 0
    assert capsys.readouterr().out.count("Cannot be run") == 3
    benchmark = Mind2WebLive()
    tasks = benchmark.tasks([*benchmark.splits["test"], "2"], None)
    assert [task.id for task in tasks] == [f"mind2web-live/{number}" for number in range(3)]
    assert benchmark.splits["train"] == ["2", "3", "train entry 3", "train entry 4"]
    for names, message in [
        (benchmark.splits["all"], "entry 2: evaluation must be a list"),
        (["train entry 3"], "entry 3: the id 0 is used twice"),
    ]:
        with pytest.raises(InputError, match=f"train.*json, {message}"):
            benchmark.tasks(names, None)


def test_from_the_hub_to_the_gate_the_export_and_a_rescore(published, project, capsys):
    project.write(reader=_AGENT, test_own=_OWN_TEST)
    benchmarks = ("assistantbench,split=all", "gaia", "mind2web-live")
    with Site() as site:
        result = project.run(
            *(f"--webagent-benchmark={name}" for name in benchmarks),
            *("--webagent-agent=reader:Reader", f"--webagent-start-url={site.page('/', 'Hi')}"),
            *("--webagent-fail-under-reward=66", "--webagent-screenshots=off", "test_own.py"),
        )
    assert {each["task"]: each["outcome"] for each in result.episodes} == {
        "assistantbench/a": "passed",
        "assistantbench/c": "failed",
        "gaia/g1": "passed",
        "gaia/g2": "failed",
        "assistantbench/b": "ungraded",
        "gaia/g3": "ungraded",
        "mind2web-live/0": "passed",
        "mind2web-live/1": "failed",
    }
    assert "reward   mean 65.3%" in result.text
    assert "mean 66.7%, with partial credit\n  nodes    completion rate 50.0%" in result.text
    assert "gate passed: mean reward 66.0% is at least 66%" in result.text
    assert result.ret == 0

    capsys.readouterr()
    assert main(["export", str(result.folder), "--benchmark=gaia"]) == 0
    answers = {"g1": "7", "g2": "12", "g3": "12"}
    expected = lines({"task_id": name, "model_answer": text} for name, text in answers.items())
    assert sorted(capsys.readouterr().out.splitlines()) == expected.decode().splitlines()

    answered = {"a": "13", "b": "12"}
    rows = [{**row, "answer": answered[row["id"]]} for row in ROWS]
    (project.path / "known.jsonl").write_bytes(lines(rows))
    assert main(["rescore", str(result.folder), "--data=known.jsonl", "--out=again"]) == 0
    again = load_run(project.path / "again").where(benchmark="assistantbench")
    assert [(r.outcome, round(r.reward, 2), r.partial_credit) for r in again] == [
        ("failed", 0.92, True),
        ("passed", 1, True),
        ("failed", 0.31, True),
    ]


def test_an_export_holds_one_answer_for_each_task(tmp_path, capsys):
    def asked(name, letter, seed, **more):
        own = {"benchmark": "assistantbench", "task": f"assistantbench/{name}"}
        return replace(record(name, letter, seed, **more), **own)

    episodes = [asked("a", "U", 0, answer="1"), asked("a", "U", 1, answer="2"), asked("b", "E", 1)]
    run, out = str(write_run(tmp_path / "run", episodes)), tmp_path / "answers.jsonl"
    assert main(["export", run]) == 2
    assert "several seeds. Choose with --seed: 0; 1" in capsys.readouterr().err
    assert main(["export", run, "--seed=1", f"--out={out}"]) == 1
    assert "1 episode broke" in capsys.readouterr().err
    assert out.read_bytes() == lines([{"id": "a", "answer": "2"}, {"id": "b", "answer": ""}])
