import json

import pytest

MODULES = """
import json, sys

def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        print("MODULES", json.dumps(sorted(sys.modules)))
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_project_that_does_not_use_it_sees_nothing(project, workers):
    project.write(
        conftest=MODULES,
        test_plain="def test_plain(request): assert 'webagent' not in str(request.fixturenames)",
    )
    options = (
        "--disable-plugin-autoload",
        "-pxdist",
        "-pasyncio",
        f"-n{workers}",
        "-pno:cacheprovider",
    )
    without, used = (
        project.pytester.runpytest_subprocess(*options, *more) for more in ([], ["-pwebagent"])
    )
    used.assert_outcomes(passed=1)

    def modules(result):
        return set(json.loads(result.stdout.str().partition("MODULES ")[2].splitlines()[0]))

    added = modules(used) - modules(without)
    assert added
    others = {name for name in added if not name.startswith("pytest_webagent.plugin")}
    ours = ("", ".core", ".core.folders", ".settings", ".settings.setting")
    assert others == {f"pytest_webagent{name}" for name in ours}
    said = [line for line in used.outlines if "webagent" in line]
    assert all(line.startswith(("plugins:", "MODULES")) for line in said)
    made = {path.name for path in project.path.iterdir()} - {"conftest.py", "test_plain.py"}
    assert all(name.startswith(("runpytest-", "stdout", "stderr", "__pycache__")) for name in made)
