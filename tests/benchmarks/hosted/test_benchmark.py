import csv
import json
import shutil

import pytest

from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.benchmark import TABLES
from pytest_webagent.benchmarks.timewarp import TimeWarp
from pytest_webagent.benchmarks.webarena import VisualWebArena, WebArena
from pytest_webagent.benchmarks.webarena_verified import WebArenaVerified
from pytest_webagent.core.errors import EpisodeStop, InputError
from tests.support.arena import TASK_FILES, Arena, needs_data
from tests.support.shared import SHARED
from tests.support.site import Reply, Site

pytestmark = pytest.mark.usefixtures("cache")
TASK = {"task_id": 1, "intent": "Go", "sites": ["gitlab"], "start_url": "__GITLAB__", "eval": {}}
HALVES = {"all": 812, "train": 431, "test": 381, "lite": 165, "tiny": 6}


def real(benchmark_type):
    shutil.copytree(SHARED / "browsergym_metadata", TABLES.folder, copy_function=shutil.copyfile)
    TABLES.folder.chmod(0o700)
    return benchmark_type(str(TASK_FILES[benchmark_type.name]))


@pytest.fixture
def own(tmp_path):
    def own(content=(TASK,)):
        raw = content if isinstance(content, bytes) else json.dumps(content).encode()
        (path := tmp_path / "tasks.json").write_bytes(raw)
        return WebArena(str(path))

    return own


def check(benchmark):
    benchmark.check_sites(benchmark.tasks(benchmark.splits["all"], None))


@needs_data
@pytest.mark.parametrize(
    ("benchmark_type", "sizes"),
    [
        (WebArena, HALVES),
        (WebArenaVerified, HALVES | {"hard": 258}),
        (VisualWebArena, {"all": 910, "train": 461, "test": 449, "tiny": 4}),
        (TimeWarp, {"test": 103, "train": 128, "all": 231}),
    ],
)
def test_counts_and_splits_with_no_variable_set(benchmark_type, sizes):
    benchmark = real(benchmark_type)
    assert {split: len(names) for split, names in benchmark.splits.items()} == sizes
    assert next(iter(benchmark.splits)) == next(iter(sizes))
    tasks = benchmark.tasks(benchmark.splits["all"], None)
    assert {task.id for task in tasks} == {f"{benchmark.name}/{n}" for n in benchmark.configs}
    assert {task.default_limits.max_steps for task in tasks} == {30}


@needs_data
@pytest.mark.parametrize(
    ("benchmark_type", "edges"), [(WebArena, 813), (WebArenaVerified, 813), (VisualWebArena, 918)]
)
def test_the_order_keeps_to_the_published_graph(benchmark_type, edges):
    benchmark = real(benchmark_type)
    place = {name: index for index, name in enumerate(benchmark.splits["all"])}
    pairs = [(d, name) for name, before in benchmark.dependencies().items() for d in before]
    assert len(pairs) == edges
    assert all(place[d.name] < place[name] and not d.required for d, name in pairs)


@needs_data
@pytest.mark.parametrize(
    ("benchmark_type", "split", "table"),
    [(WebArena, "lite", "webarenalite"), (TimeWarp, "test", "timewarp")],
)
def test_built_in_splits_are_the_published_ones(benchmark_type, split, table):
    rows = csv.DictReader((SHARED / f"browsergym_metadata/{table}.csv").read_text().splitlines())
    listed = [row["task_id"] for row in rows if split in ("lite", row["browsergym_split"])]
    assert benchmark_type(str(TASK_FILES[benchmark_type.name])).splits[split] == listed


def test_an_own_file_is_ordered_by_site(own):
    sites = [["gitlab"], ["reddit"], ["reddit", "gitlab"], ["map"]]
    graph = own([TASK | {"task_id": n, "sites": s} for n, s in enumerate(sites)]).dependencies()
    assert [[each.name for each in before] for before in graph.values()] == [[], [], ["1", "0"], []]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(own, encoding):
    text = json.dumps([TASK | {"sites": [" GitLab "]}], indent=1).replace("\n", "\r\n")
    assert own(text.encode(encoding)).configs == {"1": TASK}


def test_a_folder_of_numbered_files(tmp_path):
    for number in (10, 9):
        (tmp_path / f"{number}.json").write_text(json.dumps(TASK | {"task_id": number}))
    assert WebArena(str(tmp_path)).splits == {"all": ["9", "10"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not JSON"),
        (b"[" * 100_000, "nested more than"),
        ([], "holds no tasks"),
        ([TASK, 7], "entry 2: a task must be a JSON object"),
        ([TASK, TASK], "task_id 1 is used twice"),
        ([TASK | {"intent": ""}], "has no intent"),
        ([TASK | {"task_id": "../up"}], "task_id must be"),
        ([TASK | {"sites": "gitlab"}], "sites must be a list"),
        ([TASK | {"start_url": "file:///etc"}], "a start URL must begin"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(own, content, message):
    with pytest.raises(InputError, match=rf"tasks\.json.*{message}"):
        _ = own(content).splits


def test_only_the_sites_of_the_selected_tasks_are_needed(own, monkeypatch):
    tasks = [TASK, TASK | {"task_id": 2, "sites": ["blog"], "start_url": "__BLOG__ |AND| __MAP__"}]
    with pytest.raises(InputError, match="need WA_BLOG, WA_GITLAB, WA_MAP to be set"):
        check(own(tasks))
    with Site() as site:
        monkeypatch.setenv("GITLAB", site.url("/"))
        monkeypatch.setenv("WA_REDDIT", "not an address")
        benchmark = own(tasks)
        [task] = benchmark.tasks(["1"], None)
        benchmark.check_sites([task, task])
        assert (task.url, task.allowed_hosts, site.paths) == (site.origin, (site.host,), ["/"])
    with pytest.raises(InputError, match=rf": GITLAB \({site.origin}\) is not reachable"):
        benchmark.check_sites([task])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"WA_GITLAB": "localhost:8023"}, "WA_GITLAB must be like http://host:port"),
        ({"WA_GITLAB": "http://localhost:port"}, "WA_GITLAB must be like http://host:port"),
        ({"WA_GITLAB": "http://ada:hunter2@127.0.0.1:1"}, "WA_GITLAB holds a password"),
        ({"WA_GITLAB": "todo"}, "need WA_GITLAB to be set"),
        (
            {"WA_MAP": "http://127.0.0.1:1,http://127.0.0.1:2"},
            "WA_GITLAB lists 1 where there are 2",
        ),
        ({"PW_EXTRA_HEADERS": "absent.json"}, "PW_EXTRA_HEADERS must name a JSON file"),
    ],
)
def test_a_bad_variable_is_named(own, arena, monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as caught:
        check(own())
    assert "hunter2" not in str(caught.value)


def test_a_site_that_answers_with_an_error_is_down(own, arena):
    arena["gitlab"].page("/", Reply(status=502))
    with pytest.raises(InputError, match=r"WA_GITLAB .* answered with status 502"):
        check(own())


def test_each_instance_has_its_own_addresses_and_reset(own, arena, monkeypatch):
    with Arena() as second:
        for name, value in second.variables("WA_").items():
            monkeypatch.setenv(name, f"{arena.variables('WA_')[name]}, {value}")
        check(benchmark := own())
        [task] = benchmark.tasks(["1"], None)
        moved = task.on_instance(1)
        benchmark.reset(1)
        assert (benchmark.instances, moved.id, moved.url) == (2, task.id, second["gitlab"].address)
        assert arena["gitlab"].host not in moved.allowed_hosts
        assert (arena.control.paths, second.control.paths) == ([], ["/reset", "/status", "/status"])


def test_a_reset_that_runs_already_is_waited_for_within_a_limit(own, arena, monkeypatch):
    arena.control.page("/reset", Reply(status=418))
    own().reset(0)
    arena.control.page("/status", "Reset ongoing")
    monkeypatch.setattr(control, "RESET_SECONDS", 0)
    with pytest.raises(EpisodeStop, match=r"\(WA_FULL_RESET\) is not ready"):
        own().reset(0)
