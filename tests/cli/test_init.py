import re
import shlex
from pathlib import Path

import pytest
from _pytest.config.findpaths import locate_config

from pytest_webagent.cli import main
from tests.support.model_server import ModelServer

OURS = {"webagent_model": "claude-sonnet-4-6", "webagent_cassettes": "cassettes"}
PROJECT = '[project]\nname = "shop"  # Ours.\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def as_pytest_reads(folder):
    _, path, values, _ = locate_config(folder, [folder])
    return path, {key: each.value for key, each in values.items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        ({}, "pytest.ini"),
        ({"pytest.ini": "", "tox.ini": "[pytest]\nxfail_strict = true\n"}, "pytest.ini"),
        ({"pytest.ini": "# Ours.\r\n[pytest] ; x\r\nmarkers =\r\n  slow\r\n"}, "pytest.ini"),
        ({"pytest.toml": '[pytest]\naddopts = ["-q"]\n'}, "pytest.toml"),
        ({".pytest.toml": ""}, ".pytest.toml"),
        ({"pyproject.toml": PROJECT, "setup.cfg": "[flake8]\n"}, "pyproject.toml"),
        ({"pyproject.toml": f"[tool.ruff]\nfix = true\n\n{PROJECT}"}, "pyproject.toml"),
        ({"pyproject.toml": f'[tool.pytest]\naddopts = ["-q"]\n{PROJECT}'}, "pyproject.toml"),
        ({"pyproject.toml": "[tool.pytest]\n"}, "pyproject.toml"),
        ({"pyproject.toml": '[tool]\npytest.ini_options.addopts = "-q"\n'}, "pyproject.toml"),
        (
            {"pyproject.toml": '[tool.pytest.ini_options]\r\naddopts = "-q"\r\n[tool.a]\r\n'},
            "pyproject.toml",
        ),
        ({"pyproject.toml": PROJECT, "tox.ini": "[tox]\n[pytest]\naddopts = -q"}, "tox.ini"),
        ({"tox.ini": "[tox]\n", "setup.cfg": "[tool:pytest]\naddopts = -q\n[a]\n"}, "setup.cfg"),
        ({"tox.ini": "[tox]\n"}, "pytest.ini"),
        ({"tox.ini": "[pytest]\nwebagent_model = mine\n"}, "tox.ini"),
    ],
)
def test_settings_join_those_that_pytest_reads(folder, files, edited):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    _, before = as_pytest_reads(folder)
    assert main(["init"]) == 0
    assert as_pytest_reads(folder) == (folder / edited, OURS | before)
    for name, text in files.items():
        now = (folder / name).read_bytes().decode()
        remaining = iter(now.splitlines())
        assert all(line in remaining for line in text.splitlines())
        assert now == text or name == edited
        assert "\r\n" not in text or now.count("\n") == now.count("\r\n")
    written = contents(folder)
    assert (main(["init", "--model=other"]), contents(folder)) == (0, written)


def test_a_subfolder_gets_no_file_that_would_hide_its_projects(folder):
    (folder / "tox.ini").write_text("[pytest]\ntestpaths = missing spec*\nbase_url = http://a\n")
    for name in ("app", "specs", "tests"):
        (folder / name).mkdir()
    assert main(["init", "app"]) == 0
    assert not list((folder / "app").iterdir())
    assert not re.search(r"^base_url", (folder / "specs/site.webagent.yaml").read_text(), re.M)


def test_existing_files_are_kept(folder, capsys):
    files = [folder / "site.webagent.yaml", folder / ".github/workflows/webagent.yml"]
    files[1].parent.mkdir(parents=True)
    for path in files:
        path.write_text("mine")
    assert main(["init"]) == 0
    assert [path.read_text() for path in files] == ["mine", "mine"]
    assert capsys.readouterr().out.count("which exists") == 2


@pytest.mark.parametrize(
    ("words", "toml", "message"),
    [
        ("", "[tool", "pyproject.toml cannot be read"),
        ("nowhere", "", "nowhere is not a folder"),
        ("--url=localhost:8000", "", "--url must be an address"),
        ("--url=http://ada:Zq7x@localhost", "", "no secret"),
        ("'--model=a\nb'", "", "one line"),
    ],
)
def test_bad_input_writes_nothing(folder, capsys, words, toml, message):
    (folder / "pyproject.toml").write_text(toml)
    before = contents(folder)
    assert (main(["init", *shlex.split(words)]), contents(folder)) == (2, before)
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_steps_that_it_prints_work(project, site, capsys):
    project.write(**{"tests/test_own": "def test_own(): pass"})
    assert main(["init", f"--url={site.page('/', 'Mugs')}", "--model=openai/script"]) == 0
    record = shlex.split(re.search(r"Record: pytest (.*)", capsys.readouterr().out)[1])
    with ModelServer(lambda request: "send_msg_to_user('No.')") as server:
        project.run(*record, f"--webagent-base-url={server.url}").assert_outcomes(passed=1)
    replay = project.run()
    replay.assert_outcomes(passed=2)
    assert (replay.episode["outcome"], replay.episode["replayed_calls"]) == ("passed", 1)
    example = Path(__file__).parents[2] / "examples/github-actions/webagent.yml"  # It is linted.
    assert (project.path / ".github/workflows/webagent.yml").read_text() == example.read_text()
