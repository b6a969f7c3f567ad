import sys

import pytest

from pytest_webagent import load_run
from pytest_webagent.core.errors import InputError
from tests.support.records import record, records, write_run


def test_a_torn_last_line_opens_and_the_last_attempt_counts(tmp_path):
    path = write_run(tmp_path / "run", [*records("EF"), *records("P", attempt=2)])
    with (path / "episodes.jsonl").open("a") as log:
        log.write('{"id": "shop/t2-seed0|mi')
    assert [r.outcome for r in load_run(str(path))] == ["passed", "failed"]


def test_traces_are_read_only_when_asked_for(tmp_path):
    names = ["good", "torn", "later", "../outside", "absent", None]
    episodes = [record(n, trace=name) for n, name in enumerate(names)]
    traces = {"good": {"goal": "Buy"}, "torn": {}, "later": {"format": 99}}
    path = write_run(tmp_path / "run", episodes, traces)
    (path / "torn" / "trace.json").write_text("{")
    run = load_run(path)
    good, torn, later, outside, absent, never = run
    assert (run.trace(good)["goal"], run.trace(absent), run.trace(never)) == ("Buy", None, None)
    for episode, message in [(torn, "damaged"), (later, "Upgrade"), (outside, "outside the run")]:
        with pytest.raises(InputError, match=message):
            run.trace(episode)


def test_figures_over_seeds_keep_agents_apart(tmp_path):
    tasks = {"steady": "PPP", "flaky": "PFF", "broke": "PPE"}
    episodes = [record(t, x, seed) for t in tasks for seed, x in enumerate(tasks[t])]
    both = load_run(write_run(tmp_path / "run", [*episodes, record("steady", agent="other")]))
    with pytest.raises(InputError, match="several agents"):
        both.pass_at_k(1)
    run = both.where(agent="mine")
    assert run == both.groups()["shop", "mine"]
    assert run.pass_at_k(1) == pytest.approx(run.success_rate().value)
    assert (run.pass_at_k(2), run.pass_hat_k(2)) == pytest.approx((8 / 9, 4 / 9))
    assert run.flaky_tasks() == {"shop/flaky": (1, 3)}
    with pytest.raises(InputError, match="k must be from 1 to 3"):
        run.pass_at_k(4)
    with pytest.raises(InputError, match="Nearest: agent"):
        run.where(agnet="mine")


def test_errors_that_differ_only_in_ids_share_a_cause(tmp_path):
    details = [
        "HTTP 500 from http://127.0.0.1:4001/v1",
        "HTTP 429 for req_01ab after 12.5 s",
        "HTTP 429 for req_77zz after 3 s\nand more",
    ]
    episodes = [record(n, "E", detail=detail) for n, detail in enumerate(details)]
    causes = load_run(write_run(tmp_path / "run", [*episodes, record("fine")])).errors_by_cause()
    assert [(cause, len(found)) for cause, found in causes.items()] == [
        ("provider: HTTP 429 for * after * s", 2),
        ("provider: HTTP 500 from *", 1),
    ]


def test_the_frame_gives_the_same_rate_as_the_summary(tmp_path, monkeypatch):
    run = load_run(write_run(tmp_path / "run", records("PFES", cost=None, limits={"max_steps": 7})))
    frame = run.to_pandas()
    assert frame["success"].mean() == pytest.approx(run.success_rate().value)
    assert frame["cost"].isna().all()
    assert list(frame["limits.max_steps"]) == [7] * 4
    assert run.where(agent="nobody").to_pandas()["outcome"].empty
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[pandas\]'"):
        run.to_pandas()
