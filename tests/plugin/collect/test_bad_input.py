import pytest

MINIWOB = "--webagent-benchmark=miniwob"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--webagent-benchmark=miniwb"], ["unknown benchmark 'miniwb'", "miniwob"]),
        ([MINIWOB, "--webagent-tasks=click-test,clik-button"], ["'clik-button'", "click-button"]),
        ([MINIWOB, "--webagent-split=tets"], ["unknown split 'tets'", "Did you mean test?"]),
        (
            [MINIWOB, "--webagent-split=train", "--webagent-tasks=click-test"],
            ["no task is selected"],
        ),
        ([MINIWOB, "--webagent-agent=refrence"], ["unknown agent 'refrence'", "reference"]),
        ([MINIWOB, "--webagent-agent=nowhere:Agent"], ["No module named 'nowhere'"]),
        ([MINIWOB, "--webagent-agent=json:JSONDecoder"], ["is not an agent"]),
        ([MINIWOB, "--webagent-agent=basic"], ["needs a model", "--webagent-model"]),
        ([MINIWOB, "--webagent-agent=basic,histroy=2"], ["unknown setting 'histroy'", "history"]),
        ([MINIWOB, "--webagent-model=claude-sonnet-4-5"], ["ANTHROPIC_API_KEY"]),
        ([MINIWOB, "--webagent-seeds=4-0"], ["runs backwards"]),
        ([MINIWOB, "--webagent-max-steps=0"], ["--webagent-max-steps must be at least 1"]),
        ([MINIWOB, "--webagent-actions=clack"], ["unknown action or subset 'clack'", "click"]),
        ([MINIWOB, "--webagent-browser=/no/such/chrome"], ["/no/such/chrome", "webagent setup"]),
        ([MINIWOB, "--webagent-cassettes=nowhere"], ["nowhere is not a folder"]),
    ],
    ids=lambda words: words[-1],
)
def test_one_usage_error_before_anything_runs(project, arguments, said):
    result = project.run(*arguments, "-n2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert all(words in result.text for words in said), result.text
    assert result.text.count("ERROR") == 1
    assert "Traceback" not in result.text
    assert not result.folder.exists()


def test_a_bad_marker_is_one_usage_error_under_xdist(project):
    project.write(
        test_marked="""
        import pytest

        @pytest.mark.webagent_benchmark("miniwob", tasks="clik-test")
        def test_it(webagent, webagent_task): ...
        """
    )
    result = project.run("-n2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.text.count("unknown task 'clik-test'") == 1
    assert "test_marked.py::test_it" in result.text
    assert "Traceback" not in result.text


def test_no_browser_is_one_message(project, monkeypatch, tmp_path):
    for variable in ("PATH", "PLAYWRIGHT_BROWSERS_PATH"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.delenv("PYTEST_WEBAGENT_BROWSER", raising=False)
    result = project.run(MINIWOB, "-n2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.text.count("webagent setup") == 1


def test_a_browser_that_does_not_start_stops_the_run(project, tmp_path):
    broken = tmp_path / "chrome"
    broken.write_text("#!/bin/sh\necho 'libnss3.so: cannot open' >&2\nexit 127\n")
    broken.chmod(0o755)
    result = project.run(MINIWOB, f"--webagent-browser={broken}", "-n2")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.text.count("webagent setup") == 1
    assert "libnss3.so" in result.text
    assert 1 <= len(result.episodes) <= 2


def test_an_earlier_run_is_not_overwritten(project):
    (project.path / "kept").mkdir()
    (project.path / "kept" / "episodes.jsonl").write_text("")
    result = project.miniwob("click-test", out="kept")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "holds a run already" in result.text
