"""What each test is run with: its settings, its tasks, its agents and its models."""

from typing import Any

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import Task
from pytest_webagent.plugin.collect.benchmarks import (
    case_name,
    case_of,
    id_without_pair,
    is_generated,
    parameters_of,
    task_file_path,
)
from pytest_webagent.plugin.collect.module import BenchmarkModule, marks_of
from pytest_webagent.results.record import Identity
from pytest_webagent.runner.cases import Selection, select
from pytest_webagent.runner.conditions import conditions_of
from pytest_webagent.runner.pairs import (
    AgentModelPair,
    ModelCache,
    name_of,
    named_agents_and_models,
    pair_up,
)
from pytest_webagent.runner.registry import TASK_FILES, find_agent
from pytest_webagent.settings import Settings

MARKER_SETTINGS = frozenset(
    {"tasks", "split", "seeds", "data", "agent", "model", "actions", "max_steps", "timeout"}
    | {"loop_limit", "scoring", "screenshots", "observe", "observation_tokens"}
)
"""The settings that `webagent_benchmark` can give. Its other arguments go to the benchmark."""


class Matrix:
    """Makes a test of each task, seed, agent and model, and names the episodes that they play."""

    def __init__(self, config: pytest.Config, settings: Settings, models: ModelCache) -> None:
        self.settings, self.models, self._root = settings, models, config.rootpath
        self.roots = list(dict.fromkeys([config.invocation_params.dir, config.rootpath]))
        """The folders in which task files and the modules of agents are looked for."""
        self.selections: list[Selection] = []
        """The chosen tasks of each benchmark that is run from the root, with no test file."""
        self.bad_input: list[str] = []
        """Errors found during collection, where pytest would print them with a traceback."""
        self._named: dict[object, tuple[list[AgentModelPair], list[Model]]] = {}

    def settings_for(self, node: Any) -> Settings:
        """The run's settings, with those of the test's `webagent_benchmark` marker over them."""
        marker = node.get_closest_marker("webagent_benchmark") if node else None
        values = {
            name: Settings.DEFINITIONS[name].read(value, f"webagent_benchmark: {name}", self._root)
            for name, value in (marker.kwargs.items() if marker else ())
            if name in MARKER_SETTINGS and value is not None
        }
        return self.settings.replaced(**values)

    def pairs_for(self, node: Any) -> list[AgentModelPair]:
        """The agents and models that a test is run with, or with None, those of the run."""
        return self._named_for(node)[0]

    def models_for(self, node: Any) -> list[Model]:
        """The models that are named for a test, whether or not its agents take one."""
        return self._named_for(node)[1]

    def pair(self, agent: object, model: Model | None) -> AgentModelPair:
        """The pair for an agent's name, class or instance, and a model that it may not take."""
        kind = find_agent(agent, self.roots)
        return AgentModelPair(kind, model if kind.takes_model else None)

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            self._over_cases(metafunc)
            self._over_pairs(metafunc)
        except InputError as error:
            self.bad_input.append(f"{error} (in {metafunc.definition.nodeid})")

    def identify(
        self,
        item: pytest.Item,
        task: Task | None,
        pair: AgentModelPair,
        *,
        number: int = 1,
        named: bool = True,
    ) -> Identity:
        """Name one of a test's episodes, uniquely in the run and alike in the next run.

        `number` counts the test's episodes. `named` is false for an agent that the test chose.
        """
        case, settings = case_of(item), self.settings_for(item)
        if case and is_generated(item):
            key = case_name(item)
        else:
            key = id_without_pair(item) if named else item.nodeid
        key += f"#{number}" if number > 1 else ""
        task = task or (case.task if case else None)
        return Identity(
            case=key,
            task=(task and task.id) or key,
            seed=task.seed if task else None,
            agent=pair.agent.name,
            model=name_of(pair.model),
            benchmark=case.benchmark if case and task and task.id == case.task.id else None,
            test=item.nodeid,
            scripted=pair.agent.scripted,
            key_nodes=getattr(task, "key_nodes", None),
            task_file=case is not None and case.spec.name.lower().endswith(TASK_FILES),
            file=task_file_path(item),
            conditions=conditions_of(settings, case, name_of(self.models.judge(settings))),
        )

    def planned(self, item: pytest.Item) -> Identity:
        """The identity of a test's first episode, as far as can be told before the test runs."""
        values = {**parameters_of(item), **(getattr(item, "funcargs", None) or {})}
        default = self.pairs_for(item)[0]
        try:
            agent = values.get("webagent_agent") or values.get("_webagent_agent") or default.agent
            named = values.get("webagent_model", values.get("_webagent_model", default.model))
            pair = self.pair(agent, self.models.find(named, self.settings_for(item)))
            return self.identify(item, None, pair)
        except InputError:  # The test itself will say what is wrong with its override.
            return self.identify(item, None, default)

    def _named_for(self, node: Any) -> tuple[list[AgentModelPair], list[Model]]:
        settings = self.settings_for(node)
        if (key := (settings.agent, settings.model)) not in self._named:
            agents, named = named_agents_and_models(settings, self._root)
            models = [found for each in named if (found := self.models.find(each, settings))]
            kinds = [find_agent(agent, self.roots) for agent in agents]
            self._named[key] = pair_up(kinds, models), models
        return self._named[key]

    def _over_cases(self, metafunc: pytest.Metafunc) -> None:
        """Parametrize a benchmark's test, or a marked one, by task and seed."""
        definition = metafunc.definition
        if isinstance(definition.parent, BenchmarkModule):
            cases = definition.parent.parameters
        elif marker := definition.get_closest_marker("webagent_benchmark"):
            if len(marker.args) != 1 or not isinstance(marker.args[0], str):
                raise InputError("the marker webagent_benchmark takes one name, such as 'miniwob'")
            if "webagent_task" not in metafunc.fixturenames:
                raise InputError(
                    "a test marked webagent_benchmark must take the fixture webagent_task"
                )
            spec = Spec.parse(marker.args[0])
            own = {k: str(v) for k, v in marker.kwargs.items() if k not in MARKER_SETTINGS}
            spec = Spec(spec.name, {**spec.settings, **own})
            cases = [
                pytest.param(case, id=case.label, marks=list(marks_of(case)))
                for case in select(spec, self.settings_for(definition), self.roots).cases
            ]
        else:
            return
        metafunc.parametrize("webagent_task", cases, indirect=True)

    def _over_pairs(self, metafunc: pytest.Metafunc) -> None:
        """Parametrize a test by agent and model. With only one of each, it keeps its plain id."""
        definition, used = metafunc.definition, set(metafunc.fixturenames)
        rows: dict[str, dict[str, Any]] = {}
        if "_webagent_agent" in used:
            for pair in self.pairs_for(definition):
                if "_webagent_model" in used:
                    rows[repr(pair)] = {
                        "_webagent_agent": pair.agent,
                        "_webagent_model": pair.model,
                    }
                else:
                    rows[pair.agent.name] = {"_webagent_agent": pair.agent}
        elif "_webagent_model" in used:
            rows = {str(name_of(m)): {"_webagent_model": m} for m in self.models_for(definition)}
        if len(rows) > 1:
            marked = [
                pytest.param(*row.values(), id=label, marks=pytest.mark.webagent_pair(label))
                for label, row in rows.items()
            ]
            metafunc.parametrize(list(next(iter(rows.values()))), marked, indirect=True)
