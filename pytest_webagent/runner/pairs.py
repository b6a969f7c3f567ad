"""Which agents and models a run's episodes are played with."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_webagent.agents.command import COMMAND
from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.model import Model
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.runner.cassette_folder import CassetteFolder
from pytest_webagent.runner.recorded_api import recorded_api
from pytest_webagent.runner.registry import find_agent
from pytest_webagent.settings import Settings


@dataclass(frozen=True, repr=False)
class AgentModelPair:
    """An agent, and the model that it is given if it takes one."""

    agent: AgentKind
    model: Model | None

    def __repr__(self) -> str:
        return f"{self.agent.name}-{self.model.name}" if self.model else self.agent.name


class ModelCache:
    """Loads each named model once per process, so that its connections are used again."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._loaded: dict[tuple[str, str | None, bool], ProviderModel] = {}

    def find(self, model: object, settings: Settings, *, judge: bool = False) -> Model | None:
        """The model for `provider/name,key=value,...`. A Model or None is returned as it is."""
        if isinstance(model, str):
            cassettes = CassetteFolder.of(settings, self._root)
            offline = cassettes is not None and cassettes.mode == "none"
            return self._load(model, None if judge else settings.base_url, offline)
        if model is not None and not (
            hasattr(model, "complete") or hasattr(model, "complete_sync")
        ):
            raise InputError(f"{model!r} is not a model: it has no method `complete`")
        return model  # type: ignore[return-value]

    def judge(self, settings: Settings) -> Model | None:
        """The judge model that the settings name."""
        return self.find(settings.judge_model, settings, judge=True)

    def for_replay(self, model: Model | None) -> Model | None:
        """The same model in the form that needs no key."""
        for (text, base_url, _), loaded in self._loaded.items():
            if loaded is model:
                return self._load(text, base_url, True)
        return model

    def close(self) -> None:
        for model in self._loaded.values():
            model.close()

    def _load(self, text: str, base_url: str | None, offline: bool) -> ProviderModel:
        if (key := (text, base_url, offline)) not in self._loaded:
            self._loaded[key] = load_model(
                Spec.parse(text), base_url=base_url, offline=offline, recorded_api=recorded_api
            )
        return self._loaded[key]


def name_of(model: Model | None) -> str | None:
    """A model's name in records. A user's own model object need not have one."""
    return None if model is None else str(getattr(model, "name", type(model).__name__))


def named_agents_and_models(
    settings: Settings, root: Path
) -> tuple[Sequence[object], Sequence[object]]:
    """The agents and models of the settings. A cassette folder supplies what they leave out."""
    agents, models = settings.agent, settings.model
    cassettes = CassetteFolder.of(settings, root)
    if cassettes is None or models:
        return agents or ["basic" if models or settings.for_a_person else "reference"], models
    pairs = cassettes.recorded_pairs()
    if agents:
        wanted = {find_agent(agent, [root]).name for agent in agents}
        found = {model for agent, model in pairs if agent in wanted and model}
        return agents, list(found) if len(found) == 1 else []
    if len(pairs) == 1 and not COMMAND.match(pairs[0][0]):
        return [pairs[0][0]], [pairs[0][1]] if pairs[0][1] else []
    if not pairs:
        advice = f"Name a {setting('model')} or {setting('agent')}."
        raise InputError(f"{cassettes.folder} holds no cassettes. {advice}")
    choices = "".join(
        f"\n  {setting('agent', shlex.quote(agent))}"
        + (f" {setting('model', model)}" if model else "")
        for agent, model in pairs
    )
    if len(pairs) == 1:
        raise InputError(
            f"{cassettes.folder} holds the cassettes of a command, which is run only if you name "
            f"it:{choices}"
        )
    raise InputError(
        f"{cassettes.folder} holds the cassettes of several agents or models. Name one:{choices}"
    )


def pair_up(agents: Sequence[AgentKind], models: Sequence[Model | None]) -> list[AgentModelPair]:
    """Every agent with every model. An agent that takes no model runs once."""
    pairs = [
        AgentModelPair(agent, model)
        for agent in agents
        for model in (models if agent.takes_model and models else [None])
    ]
    return list({repr(pair): pair for pair in pairs}.values())
