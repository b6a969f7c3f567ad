"""Task files that pytest collects where they lie, and ids that are pasted back."""

import json
import re
import shlex

import pytest

from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.record import Record
from tests.support.model_server import ModelServer

AGENTS = """
class Yes:
    def act(self, observation):
        return "send_msg_to_user('yes')"
"""
SHOP = """\
tasks:
  - {id: add-mug, goal: Agree, url: /cart, split: smoke, check: {answer: "yes", url: /cart}}
  - {id: v1.2 café, goal: Agree, check: {answer: "yes"}}
"""
# Each test is set up and reported, but opens no browser.
NO_BROWSER = """
import os, pytest

@pytest.fixture
def webagent_site_url():
    return "http://127.0.0.1"

@pytest.fixture
def webagent(request, webagent_task):
    class Recorder:
        def run(self, task):
            assert task.id not in os.environ.get("FAILING", "").split()
    return Recorder()
"""


def write(project, files):
    for name, text in files.items():
        (path := project.path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def collected(project, *arguments):
    result = project.run(*arguments, "--co", "-q", out=False)
    assert result.ret in (0, 5), result.text
    return [line for line in result.text.splitlines() if "::" in line]


@pytest.mark.slow
def test_tasks_get_the_fixtures_and_marks_of_their_place_and_replay_on_another_port(project):
    conftest = """
import pytest
from tests.support.site import Site

@pytest.fixture
def site():
    with Site() as site:
        site.page("/", "Home")
        yield site

@pytest.fixture
def webagent_site_url(site):
    return site.page("/", "Home")

@pytest.fixture(params=["small", "large"])
def size(request, site):
    site.page("/size", request.param)

@pytest.fixture
def cart(request, site):
    mark = request.node.get_closest_marker("stock")
    site.page("/cart", repr((mark.args, mark.kwargs)))
"""
    tasks = """\
defaults:
  marks: [{stock: [default]}]
  check: {answer: "yes"}
tasks:
  - id: cart
    goal: Agree
    url: cart
    fixtures: cart
    marks: [{stock: {count: 2, sale: no}}]
    check: {answer: "yes", url: /cart, text: "{'count': 2, 'sale': False}"}
  - {id: size, goal: Agree, url: /size, fixtures: [size], requires: cart}
  - {id: later, goal: Agree, marks: {skip: not built yet}}
  - {id: wrong, goal: Agree, marks: [xfail], check: {answer: "no"}}
  - {id: blocked, goal: Agree, fixtures: cart, requires: wrong}
  - id: slip
    goal: Agree
    fixtures: [crat]
"""
    write(project, {"shop/conftest.py": conftest, "shop/a.webagent.yaml": tasks})
    write(project, {"other/a.webagent.yaml": "- {id: cart, goal: Agree}"})
    project.pytester.makeini(
        "[pytest]\nmarkers = stock\nstrict_markers = true\npython_functions = check_*\n"
        "webagent_cassettes = cassettes\nwebagent_screenshots = off\nwebagent_model = openai/script"
    )
    with ModelServer(lambda request: "send_msg_to_user('yes')") as server:
        live = "--webagent-record=once", f"--webagent-base-url={server.url}"
        result = project.run(*live, "-rs")
    result.assert_outcomes(passed=3, skipped=2, xfailed=1, errors=1, failed=1)
    assert re.search(r"SKIPPED .* shop/a.webagent.yaml:12: not built yet", result.text)
    assert "a.webagent.yaml, line 17: in fixtures: unknown fixture 'crat'" in result.text
    assert "other/a.webagent.yaml, line 1: this task's url is relative" in result.text
    passed = [each["case"] for each in result.episodes if each["outcome"] == "passed"]
    assert passed == [f"shop/a.webagent/{n}" for n in ("cart", "size[large]", "size[small]")]

    gate = "--webagent-baseline=base.json", "--webagent-baseline-update"
    again = project.run("shop/a.webagent.yaml::cart", *gate)
    assert (again.ret, again.episode["replayed_calls"]) == (0, 1), again.text
    assert "unused cassette" not in again.text
    [line] = Baseline.read(project.path / "base.json").records
    assert (line.case, line.file) == ("shop/a.webagent/cart", "shop/a.webagent.yaml")

    (project.path / "shop/b.webagent.yaml").write_text(
        '- {id: new, goal: Agree, check: {answer: "yes"}}'
    )
    (project.path / "shop/a.webagent.yaml").unlink()
    with ModelServer(lambda request: "send_msg_to_user('yes')") as server:
        gone = project.run("shop", gate[0], live[0], f"--webagent-base-url={server.url}")
    assert gone.ret == 1
    assert "shop/a.webagent/cart (had passed, gone)" in gone.text
    assert "4 unused cassettes" in gone.text


@pytest.fixture
def mixed(project):
    """A project with a Python test, a collected file, and one of each kind in its ini file."""
    write(
        project,
        {
            "pytest.ini": "[pytest]\ntestpaths = tests\n"
            "webagent_benchmark =\n  old.yaml\n  tests/both.webagent.yml",
            "conftest.py": NO_BROWSER,
            "old.yaml": SHOP,
            "tests/both.webagent.yml": SHOP,
            "tests/shop.WebAgent.YAML": SHOP,
            "tests/ignored.yaml": "[",
            "tests/test_own.py": "import pytest\n"
            "@pytest.mark.webagent_after('old/add-mug', 'shop.WebAgent.YAML::add-mug')\n"
            "def test_own(): pass",
        },
    )
    return project


def test_each_id_runs_just_its_test(mixed):
    ids = collected(mixed)
    assert sorted(ids) == [
        "tests/shop.WebAgent.YAML::add-mug",
        "tests/shop.WebAgent.YAML::v1.2 café",
        "tests/test_own.py::test_own",
        "webagent/both.webagent::test[add-mug]",
        "webagent/both.webagent::test[v1.2 caf\\xe9]",
        "webagent/old::test[add-mug]",
        "webagent/old::test[v1.2 caf\\xe9]",
    ]
    for each in sorted(ids)[1:4] + sorted(ids)[-1:]:
        assert collected(mixed, each) == [each]


@pytest.mark.slow
def test_the_ini_files_tasks_run_with_a_folder_or_their_own_file(mixed):
    assert len(collected(mixed, "tests")) == 7
    assert len(collected(mixed, "old.yaml", "tests/both.webagent.yml")) == 4


@pytest.mark.slow
def test_an_id_brings_its_benchmark_and_seed(mixed):
    ids = [
        "tests/shop.WebAgent.YAML::add-mug[seed3]",
        "webagent/both.webagent::test[add-mug-seed1]",
        "webagent/miniwob::test[click-test-2-seed7.2]",
        "webagent/miniwob::test[click-test-seed0]",
    ]
    assert sorted(collected(mixed, *ids)) == ids
    for wrong, said in {"miniwob::test[clik]": "not found", "gone::test[a]": "add the --"}.items():
        result = mixed.run(f"webagent/{wrong}", out=False)
        assert (result.ret, said in result.text) == (4, True), result.text


@pytest.mark.slow
def test_an_id_that_was_printed_outside_its_project_finds_the_ini_file(project):
    ini = "[pytest]\nwebagent_benchmark = more/old.yaml"
    write(project, {"a/pytest.ini": ini, "a/conftest.py": NO_BROWSER, "a/more/old.yaml": SHOP})
    result = project.run("a/webagent/old::test[add-mug]", "-v", "-n1", "-Werror", out=False)
    result.assert_outcomes(passed=1)


@pytest.mark.slow
def test_last_failed_reruns_every_kind_of_test(mixed, monkeypatch):
    monkeypatch.setenv("FAILING", "old/add-mug both.webagent/add-mug tests/shop.WebAgent/add-mug")
    write(mixed, {"tests/a.webagent.json": '{"id": "b", "goal": "g"}'})
    mixed.run(out=False).assert_outcomes(passed=5, failed=3)
    monkeypatch.delenv("FAILING")
    mixed.run("--lf", out=False).assert_outcomes(passed=3)


@pytest.mark.slow
def test_the_task_options_choose_among_collected_files(project):
    write(project, {"a.webagent.yaml": SHOP, "b.webagent.jsonl": '{"id": "pay", "goal": "g"}'})
    assert collected(project, "--webagent-tasks=add-*,pay", "--webagent-seeds=2") == [
        "a.webagent.yaml::add-mug[seed2]",
        "b.webagent.jsonl::pay[seed2]",
    ]
    assert collected(project, "--webagent-split=smoke", "-k", "not test_ and not case") == [
        "a.webagent.yaml::add-mug"
    ]
    slip = project.run("--webagent-tasks=pay,ad-mug", "--co")
    assert (slip.ret, "unknown task 'ad-mug'" in slip.text) == (4, True), slip.text


def test_a_mistake_is_a_collection_error_with_its_line(project):
    task = "- id: {}\n  goal: g\n  {}\n"
    mistakes = {
        task.format("a", "marks: [smoek]"): "line 3: in marks: 'smoek' not found in `markers`",
        task.format("a::b", ""): "line 1: an id cannot hold ::",
        task.format("a", "gaol: g"): "line 3: in a task: unknown key 'gaol'",
        "name: 3.webagent\ntasks: [{id: a, goal: g}]": None,
    }
    write(project, {f"{n}.webagent.yaml": text for n, text in enumerate(mistakes)})
    write(project, {"4.webagent.yaml": list(mistakes)[3]})
    result = project.run("--strict-markers")
    result.assert_outcomes(errors=4)
    for number, message in enumerate(filter(None, mistakes.values())):
        assert f"{number}.webagent.yaml, {message}" in result.text
    assert "4.webagent.yaml is named 3.webagent, as" in result.text
    assert "Traceback" not in result.text


@pytest.mark.slow
def test_a_named_file_that_pytest_passes_over_is_refused(project):
    write(project, {".hidden/a.webagent.yaml": SHOP})
    named = "--webagent-benchmark=.hidden/a.webagent.yaml"
    assert len(collected(project, named)) == 2
    result = project.run(named, ".", "--co")
    assert (result.ret, "set to ignore" in result.text) == (4, True)


def test_naming_some_tests_loses_nothing_from_the_baseline(project, site):
    text = SHOP.replace("tasks:", f"base_url: {site.page('/cart', 'Cart')}\ntasks:")
    ini = "[pytest]\ntestpaths = tests\nwebagent_benchmark = old.yaml\nwebagent_screenshots = off\n"
    write(
        project,
        {
            "pytest.ini": f"{ini}webagent_agent = agents:Yes\nwebagent_baseline = base.json",
            "agents.py": AGENTS,
            "old.yaml": text,
            "tests/a.webagent.yaml": text,
            "tests/test_own.py": "def test_plain(): pass",
        },
    )
    files = {"old": None, "tests/a.webagent": "tests/a.webagent.yaml"}
    files["tests/deleted.webagent"] = "tests/deleted.webagent.json"
    lines = [
        Record(
            case=f"{name}/{task}",
            task=f"{name}/{task}",
            benchmark=name,
            file=file,
            agent="agents:Yes",
            outcome="passed",
        )
        for name, file in files.items()
        for task in ("add-mug", "v1.2 café", "removed")
    ]
    (base := project.path / "base.json").write_text(Baseline(lines).text())

    assert project.run("tests/test_own.py::test_plain").ret == 0
    asked = project.run("tests/test_own.py::test_plain", "--webagent-baseline=base.json")
    assert (asked.ret, "no episode ran" in asked.text) == (1, True)

    ids = "webagent/old::test[add-mug]", "tests/a.webagent.yaml::add-mug"
    result = project.run(*ids, "--webagent-baseline-update")
    assert (result.ret, len(result.episodes)) == (0, 2), result.text
    assert {each.case for each in Baseline.read(base).records} == {each.case for each in lines}
    command = json.loads((result.folder / "run.json").read_text())["command"]
    assert sorted(collected(project, *command[1:])) == sorted(ids)

    result = project.run("-k", "add-mug and old")
    assert result.ret == 1
    assert set(re.findall(r"(\S+)/\S+ \(had passed, gone", result.text)) == set(files)
    assert "a.webagent/add-mug (had passed, gone" not in result.text


@pytest.mark.slow
def test_the_rerun_command_of_a_collected_task_is_its_id(project, site):
    text = f"- {{id: a, goal: g, url: '{site.page('/', 'Hi')}', check: {{answer: 'no'}}}}"
    write(project, {"agents.py": AGENTS, "tests/a.webagent.yaml": text})
    result = project.run("--webagent-agent=agents:Yes", "--webagent-screenshots=off")
    command = shlex.split(re.search(r"rerun +(.*)", result.text)[1])
    assert command[1] == "tests/a.webagent.yaml::a"
