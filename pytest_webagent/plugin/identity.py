"""Name an episode: unique in a run, and the same in the next run."""

import pytest

from pytest_webagent.core.task import Task
from pytest_webagent.plugin.cases import Case
from pytest_webagent.plugin.collection import BenchmarkModule
from pytest_webagent.plugin.conditions import conditions_of
from pytest_webagent.plugin.entrants import Entrant, name_of
from pytest_webagent.results.record import Identity
from pytest_webagent.runner.registry import TASK_FILES


def case_of(item: pytest.Item) -> Case | None:
    case = item.callspec.params.get("webagent_task") if hasattr(item, "callspec") else None
    return case if isinstance(case, Case) else None


def identify(
    item: pytest.Item, task: Task | None, entrant: Entrant, *, number: int = 1, named: bool = True
) -> Identity:
    """`number` counts the test's episodes. `named` is false for an agent that the test chose."""
    case = case_of(item)
    if case and isinstance(item.parent, BenchmarkModule):
        key = repr(case)
    else:
        key = without_entrant(item) if named else item.nodeid
    key += f"#{number}" if number > 1 else ""
    task = task or (case.task if case else None)
    return Identity(
        case=key,
        task=(task and task.id) or key,
        seed=task.seed if task else None,
        agent=entrant.agent.name,
        model=name_of(entrant.model),
        benchmark=case.benchmark if case and task and task.id == case.task.id else None,
        test=item.nodeid,
        scripted=entrant.agent.scripted,
        key_nodes=getattr(task, "key_nodes", None),
        task_file=case is not None and case.spec.name.lower().endswith(TASK_FILES),
        conditions=conditions_of(item, case),
    )


def without_entrant(item: pytest.Item) -> str:
    """The node id as it would be with one agent and model named."""
    marker = item.get_closest_marker("webagent_entrant")
    if marker is None:
        return item.nodeid
    label = marker.args[0].encode("unicode_escape").decode()  # As pytest writes an id.
    test, _, parameters = item.nodeid.removesuffix("]").partition("[")
    before, _, after = f"-{parameters}-".rpartition(f"-{label}-")
    rest = "-".join(filter(None, [before.removeprefix("-"), after.removesuffix("-")]))
    return f"{test}[{rest}]" if rest else test
