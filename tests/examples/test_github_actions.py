import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from pytest_webagent.results.folder import RunFolder
from tests.support.records import record, write_run

WORKFLOW = Path(__file__).parents[2] / "examples" / "github-actions" / "webagent.yml"
JOBS = yaml.safe_load(WORKFLOW.read_text())["jobs"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_finds_nothing():
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def run_step(job, name, folder, **variables):
    """Run a step's script as GitHub would, and return what it wrote to the summary or outputs."""
    [script] = [step["run"] for step in JOBS[job]["steps"] if step.get("name", "").startswith(name)]
    (file := folder / "written").write_text("")
    files = dict.fromkeys(("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"), str(file))
    environment = os.environ | files | variables
    subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True)
    return file.read_text()


def test_the_job_summary_has_the_verdict_or_else_the_outcome(project):
    assert "tests: failed" in run_step("gate", "Write", project.path, OUTCOME="skipped")
    assert "tests: passed" in run_step("gate", "Write", project.path, OUTCOME="success")
    project.run("--webagent-fail-under=1%", out="webagent-run")
    assert "gate FAILED: no episode ran" in run_step("gate", "Write", project.path)


def test_only_a_changed_site_is_healed(tmp_path):
    assert not run_step("gate", "Look for", tmp_path)
    forged = record("broke", "F", reason='"ending": "site_changed"')
    run = RunFolder(write_run(tmp_path / "webagent-run", [forged]))
    assert not run_step("gate", "Look for", tmp_path)
    run.append(record("changed", "E", ending="site_changed"))
    assert run_step("gate", "Look for", tmp_path) == "found=true\n"


def test_healing_gets_no_forks_code_and_cannot_touch_the_gate():
    assert "pull_request_target" not in WORKFLOW.read_text()
    conditions = JOBS["heal"]["if"].strip("${} ").split(" && ")
    assert "github.event.pull_request.head.repo.full_name == github.repository" in conditions
    assert "||" not in JOBS["heal"]["if"]
    assert yaml.safe_load(WORKFLOW.read_text())["permissions"] == {"contents": "read"}
    assert not re.search(r"secrets\.|needs|continue-on-error|record=", str(JOBS["gate"]))
    for job in JOBS.values():
        assert "permissions" not in job
        assert not any("${{" in step.get("run", "") for step in job["steps"])


def test_the_offered_patch_holds_the_changed_cassettes_and_nothing_else(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "cassettes").mkdir()
    cassette, page = tmp_path / "cassettes" / "$(touch ran) `x`.yaml", tmp_path / "page.html"
    cassette.write_text("old\n")
    page.write_text("old\n")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*command)
    assert "No cassette was healed" in run_step("heal", "Offer", tmp_path)
    shutil.rmtree(tmp_path / "healed")
    cassette.write_text("new\n")
    page.write_text("new\n")
    summary = run_step("heal", "Offer", tmp_path, GITHUB_RUN_ID="7")
    assert "1 file changed" in summary
    assert "touch" not in summary
    git("reset", "--hard")
    git("apply", "--index", "healed/cassettes.patch")
    assert (cassette.read_text(), page.read_text()) == ("new\n", "old\n")
