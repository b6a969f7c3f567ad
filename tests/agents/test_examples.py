import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_custom_action(project):
    shutil.copy(EXAMPLES / "custom-action" / "test_custom_action.py", project.path)
    project.run().assert_outcomes(passed=1)
