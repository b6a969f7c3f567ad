import json
import re
from pathlib import Path

import pytest


def data_of(page):
    text = Path(page).read_text(encoding="utf-8")
    [data] = re.findall(r'type="application/json">(.*?)</script>', text)
    return json.loads(data, parse_constant=pytest.fail)


def test_the_last_attempt_counts_and_a_torn_line_is_passed_over(make_run, report):
    run = make_run()
    run.add("mug", outcome="error", ending="browser")
    run.add("mug", attempt=2)
    run.add("pan", False, reward=float("nan"))
    run.add("lid", outcome="skipped")
    with run.log.open("a") as log:
        log.write('{"id": "torn')

    assert report("run") == (0, str(Path("run/report/index.html")))
    data = data_of("run/report/index.html")
    assert [each["outcome"] for each in data["rows"]] == ["passed", "failed", "skipped"]
    [entry] = data["summary"]["entries"]
    assert (entry["rate"]["passed"], entry["rate"]["total"]) == (1, 2)


def test_a_report_replaces_an_earlier_one_and_nothing_else(make_run, report):
    run = make_run()
    run.add("mug")
    Path("out").mkdir()
    Path("out/index.html").write_text("mine")
    status, message = report("run", "--out=out")
    assert (status, Path("out/index.html").read_text()) == (2, "mine")
    assert "is not part of a report" in message
    assert report("run", "--episode=mug", "--out=out/index.html")[0] == 2

    Path("out/index.html").rename("out/notes.txt")
    report("run", "--out=out")
    Path("out/episode-data/stale.js").touch()
    assert report("run", "--out=out")[0] == 0
    assert not Path("out/episode-data/stale.js").exists()

    run.log.write_text("damaged\n" + run.log.read_text())
    assert report("run", "--out=out")[0] == 2
    assert {path.name for path in Path("out").iterdir()} == {
        "index.html",
        "episode-data",
        "notes.txt",
    }
    assert len(data_of("out/index.html")["rows"]) == 1


def test_nothing_from_outside_the_run_folder_gets_into_a_report(make_run, report, tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    run, other = make_run(), make_run("other")
    run.add("mug", trace=str(other.add("mug", text="hunter2")))
    folder = run.add("pan")
    trace = folder / "trace.json"
    trace.write_text(trace.read_text().replace("000.jpg", "../../../secret"))
    (folder / "001.jpg").unlink()
    (folder / "001.jpg").symlink_to(secret)
    (folder / "downloads").mkdir()
    (folder / "downloads/link").symlink_to(secret)

    assert report("run")[0] == 0
    written = b"".join(path.read_bytes() for path in Path("run/report").rglob("*.*"))
    assert b"hunter2" not in written
    assert b"downloads/link" not in written


def test_runs_are_found_in_a_folder_and_told_apart(make_run, report):
    for name in ("old/run", "new/run", "new/empty"):
        make_run(name)
    assert report("old/run", "new", "new/run")[0] == 0
    names = [run["name"] for run in data_of("webagent-report/index.html")["summary"]["runs"]]
    assert names == ["old/run", "new/empty", "new/run"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["run/episodes"], "is not a run folder"),
        (["later"], "Upgrade pytest-webagent"),
        (["odd"], "the line of 'mug|a' is damaged"),
        (["run", "--out=run/run.json"], "is a file"),
        (["run", "--port=1"], "--port is for --watch"),
        (["run", "odd", "--watch"], "--watch takes one run"),
        (["run/run.json", "--watch"], "is a file"),
        (["run", "--watch", "--port=70000"], "cannot listen on port 70000"),
        (["run", "--episode=mgu"], "unknown episode 'mgu'"),
        (["run", "--episode=mug"], "names 2 episodes. Choose one:\n  'mug|a' in run\n  'mug|b'"),
    ],
)
def test_bad_input_gets_a_message(make_run, report, arguments, expected):
    run = make_run()
    run.add("mug")
    run.add("mug", agent="b")
    make_run("later", format=99)
    make_run("odd").add("mug", live_calls="many")
    status, message = report(*arguments)
    assert status == 2
    assert expected in message
