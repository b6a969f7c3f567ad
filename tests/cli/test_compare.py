import json

import pytest
from markdown_it import MarkdownIt

from pytest_webagent.cli import main
from tests.support.records import record, records, write_run


def trace(*actions, tree="[1] button", port=4000):
    page = {"url": f"http://127.0.0.1:{port}/", "tree": f"root\n  {tree}"}
    steps = [{"observation": page, "actions": [action], "error": None} for action in actions]
    return {"t": {"goal": "Buy", "steps": steps, "final": page}}


@pytest.fixture
def compare(tmp_path, capsys):
    def compare(a, b, form="json"):
        for name, arguments in (("a", a), ("b", b)):
            if not (tmp_path / name).exists():
                write_run(tmp_path / name, **arguments)
        assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), "--format", form]) == 0
        text = capsys.readouterr().out
        return json.loads(text) if form == "json" else text

    return compare


def flipped(a, b):
    return (
        {"episodes": records("P", trace="t"), "traces": a},
        {"episodes": records("F", trace="t", ending="done", reason="no mug"), "traces": b},
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (trace("x()", "z()", port=5000), (1, "action", "y()", "z()")),
        (trace("x()", "y()", tree="[1] link"), (0, "page", "[1] button", "[1] link")),
        (trace("x()"), (1, "action", "y()", "(ended: done)")),
        (trace("x()", "y()", "z()"), (2, "action", "(ended: done)", "z()")),
        (trace("x()", "y()"), (2, "verdict", "passed", "failed: no mug")),
        ({}, (None, "no trace to compare", "", "")),
        ({"t": {}}, (None, "a trace is unreadable", "", "")),
    ],
)
def test_a_flip_names_the_first_step_that_differs(compare, other, expected):
    [flip] = compare(*flipped(trace("x()", "y()"), other))["comparisons"][0]["regressed"]
    assert tuple(flip["parting"].values()) == expected


def test_a_changed_model_pairs_and_all_else_that_differs_is_said(compare):
    a = {"episodes": records("PPPPPPPFP", model="old", limits={"max_steps": 5})}
    b = {"episodes": records("FFFFFFEP.P", model="new", limits={"max_steps": 9}), "complete": False}
    a["settings"] = {"out": ["a"], "seeds": ["0"]}
    b["settings"] = {"out": ["b"], "seeds": ["0"], "max_steps": ["9"]}
    document = compare(a, b)
    [contest] = document["comparisons"]
    assert contest["success"]["difference"] == -0.75
    assert contest["success"]["p_worse"] == 9 / 256
    assert (len(contest["regressed"]), len(contest["fixed"]), contest["reward"]) == (7, 1, None)
    assert document["settings"] == {
        "model": {"a": "old", "b": "new"},
        "max_steps": {"a": None, "b": "9"},
    }
    assert document["only_in_a"] == ["shop/t8-seed0|mine|old"]
    text = compare(a, b, "text")
    for said in ("B is worse", "B was cut short", "B has 1 error", "max_steps 5 -> 9", "only in B"):
        assert said in text


def test_partial_credit_adds_the_mean_reward(compare):
    a, b = ({"episodes": records("FF", reward=r, partial_credit=True)} for r in (0.25, 0.5))
    assert "mean reward 25.0% -> 50.0%: +25.0 points" in compare(a, b, "text")


@pytest.mark.parametrize("text", ["`` <img src=x> | [a](b) @you", "\\|<img src=x>\n# a\x1b[2J`"])
def test_page_text_stays_text(compare, text):
    runs = flipped(trace("x()"), trace(text))
    html = MarkdownIt().enable("table").render(compare(*runs, "markdown"))
    assert "&lt;img src=x&gt;" in html
    assert (html.count("<td><code>"), html.count("<td>")) == (5, 5)
    assert not any(tag in html for tag in ("<img", "<a ", "<h1"))
    assert "\x1b" not in compare(*runs, "text")


def test_markdown_fits_a_comment(compare):
    text = compare({"episodes": records("P" * 1000)}, {"episodes": records("F" * 1000)}, "markdown")
    assert len(text) < 65_536
    assert "Regressed (1000)" in text
    assert "more regressed" in text


def test_runs_that_cannot_be_compared_say_why(tmp_path, capsys):
    a, b = (str(write_run(tmp_path / name, [record(name)])) for name in "ab")
    assert main(["compare", a, b]) == main(["compare", a, str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert "no graded episode in common" in errors
    assert "is not a run folder" in errors


@pytest.fixture
def compare_one(tmp_path, capsys):
    def compare_one(form, episodes=(), **more):
        if episodes:
            write_run(tmp_path / "run", episodes, **more)
        assert main(["compare", str(tmp_path / "run"), "--format", form]) == 0
        return capsys.readouterr().out

    return compare_one


def test_one_run_compares_its_agents(compare_one):
    episodes = [
        *records("PPPPPPPP", agent="good", cost=0.01, trace="t"),
        *records("PPPPPPPF", agent="good", cost=0.01, seed=1),
        *records("FFFFFFFF", agent="bad", cost=None, trace="u", last_error="element 7 is hidden"),
        *records("PFFFFFFE", agent="bad", cost=None, seed=1),
        *records("PPPPPPPP", agent="close", cost=1e-6, limits={"max_steps": 9}),
    ]
    text = compare_one("text", episodes, traces=trace("x()") | {"u": trace("y()")["t"]})
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for start, end in [
        ("#1 close 100.0% (8 of 8,", "under $0.0001 under $0.0001"),
        ("#2 good 93.8% (15 of 16,", "$0.1600 $0.0107"),
        ("#3 bad 6.2% (1 of 16,", "unknown unknown"),
        ("#1 - #2 +0.0 ", "8 1 1 no difference beyond chance"),
        ("#2 - #3 +87.5 ", "8 0.0078 0.023 #2 is better"),
        ("#2 - #3 shop/t0-seed0 #2", "they part at step 0, in the action"),
        ("#2 2 100.0% 87.5% 8", ""),
        ("shop/t7 #2: 1 of 2", ""),
        ("8 #3: 8 shop/t0-seed0", "max_steps: last error: element * is hidden"),
        ("warning: the run has 1 error", ""),
        ("warning: shop: the agents played different episodes", ""),
    ]:
        assert any(line.startswith(start) and line.endswith(end) for line in lines), start
    document = json.loads(compare_one("json"))
    [shop] = document["benchmarks"]
    assert [agent["cost_per_success"] for agent in shop["agents"]] == [1e-6, 0.16 / 15, None]
    assert [len(pair["b_better_in"]) for pair in shop["pairs"]] == [0, 8, 14]
    assert [len(group["episodes"]) for group in document["failures"]] == [8, 7, 1]


def test_one_runs_markdown_keeps_names_as_text_and_fits_a_comment(compare_one):
    name = "<img src=x> | [a](b) `c`\n# d"
    episodes = [
        record(task, "PF"[(task + agent) % 2], agent=f"{name}{agent}", benchmark=name, reason=name)
        for agent in range(24)
        for task in range(3)
    ]
    text = compare_one("markdown", episodes)
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert "<table>" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<h1"))
    assert len(text) < 65_536


def test_one_run_with_nothing_graded_is_refused(tmp_path, capsys):
    assert main(["compare", str(write_run(tmp_path / "run", records("SU")))]) == 2
    assert "has no graded episode" in capsys.readouterr().err
