import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

WORKFLOW = Path(__file__).parents[2] / "examples" / "github-actions" / "webagent.yml"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_finds_nothing():
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_the_job_summary_has_the_verdict_or_says_that_there_is_none(project):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["gate"]["steps"]
    [script] = [step["run"] for step in steps if "SUMMARY" in step.get("run", "")]
    file = project.path / "summary.md"

    def summary():
        environment = os.environ | {"GITHUB_STEP_SUMMARY": str(file)}
        subprocess.run(["bash", "-ec", script], cwd=project.path, env=environment, check=True)
        return file.read_text()

    assert "failed before it could judge" in summary()
    project.run("--webagent-fail-under=1%", out="webagent-run")
    assert "gate FAILED: no episode ran" in summary()
