import csv

import numpy as np
import pytest

from pytest_webagent.benchmarks.miniwob import MiniWoB, pages
from pytest_webagent.benchmarks.miniwob.seeding import page_seed
from pytest_webagent.benchmarks.miniwob.task import MEASURED_TASKS, verdict_for
from tests.support.shared import shared_data


def test_names_order_and_splits_are_browsergyms():
    with shared_data("browsergym_metadata/miniwob.csv").open() as file:
        rows = [
            (r["task_name"].removeprefix("miniwob."), r["browsergym_split"])
            for r in csv.DictReader(file)
        ]
    splits = MiniWoB().splits
    assert list(splits["all"]) == [name for name, _ in rows]
    for split in ("train", "test"):
        assert list(splits[split]) == [name for name, its in rows if its == split]


@pytest.mark.parametrize("seed", [0, 1, 42, 33, 10**6, 2**32 - 1])
def test_page_seed_is_numpys(seed):
    assert page_seed(seed) == np.random.RandomState(seed).randint(0, 1_000_000)


def test_published_list_is_browsergyms():
    tasks = MiniWoB().tasks(pages.task_names(), "browsergym")
    draws = np.random.RandomState(42)
    assert [task.seed for task in tasks] == [s for _ in range(125) for s in draws.randint(0, 34, 5)]
    assert [task.seed for task in tasks[:5]] == [28, 14, 7, 20, 18]
    assert len({(task.id, task.seed) for task in tasks}) == 590


def test_a_selection_keeps_its_published_seeds():
    whole = MiniWoB().tasks(pages.task_names(), "browsergym")
    assert MiniWoB().tasks(["visual-addition"], "browsergym") == whole[-5:]


@pytest.mark.parametrize(
    ("task", "reward", "strict", "upstream"),
    [
        ("find-greatest", 0.1, False, True),
        ("click-checkboxes-large", 0.95, False, True),
        ("draw-line", 0.95, False, True),
        ("odd-or-even", 0.1 + 0.2 + 0.7 - 1e-16, True, True),
        ("circle-center", 0.9, True, True),
        ("circle-center", 0.89, False, True),
        ("bisect-angle", float("nan"), False, False),
        ("click-test", 0, False, False),
        ("click-test", -1, False, False),
    ],
)
def test_both_verdicts(task, reward, strict, upstream):
    verdict = verdict_for(task, reward)
    assert (verdict.passed, verdict.upstream_passed) == (strict, upstream)


def test_the_docs_list_the_measured_tasks(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "benchmarks.md").read_text()
    assert set(pages.task_names()) >= MEASURED_TASKS
    assert all(f"`{name}`" in page for name in MEASURED_TASKS)
