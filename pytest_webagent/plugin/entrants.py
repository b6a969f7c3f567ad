"""Which agents and models a test is run with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.plugin.options import Settings
from pytest_webagent.runner.registry import find_agent


@dataclass(frozen=True, repr=False)
class Entrant:
    agent: AgentKind
    model: Model | None

    def __repr__(self) -> str:
        return f"{self.agent.name}-{self.model.name}" if self.model else self.agent.name


@dataclass(frozen=True)
class Cassettes:
    folder: Path
    mode: str
    staged: bool = False
    """New recordings go to the run folder alone, until the gate puts them in `folder`."""

    @classmethod
    def of(cls, settings: Settings, root: Path) -> "Cassettes | None":
        """None when calls are live and recorded in the run folder alone."""
        if settings.cassettes is None and settings.record is None:
            return None
        folder = settings.cassettes or root / "cassettes"
        return cls(
            folder / "cassettes" if (folder / "run.json").exists() else folder,
            settings.record or "none",
            staged=settings.baseline is not None and settings.record in ("once", "rewrite"),
        )

    def records(self, cassette: Path) -> bool:
        """Whether the episode that has this cassette is recorded, and not replayed."""
        return self.mode == "rewrite" or (self.mode == "once" and not cassette.exists())

    def records_har(self, cassette: Path, *, has_model: bool) -> bool:
        """Whether the site's traffic is recorded for the episode that has this cassette."""
        # A live model takes its own way through the site, which an old HAR would not cover.
        return self.records(cassette.with_suffix(".har")) or (has_model and self.records(cassette))

    def check(self) -> None:
        if not self.folder.is_dir() and (self.mode == "none" or self.folder.exists()):
            raise InputError(
                f"--webagent-cassettes: {self.folder} is not a folder. "
                "To record into a new one, add --webagent-record=once."
            )


class Models:
    """Each model is loaded once per process, so that its connections are used again."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._loaded: dict[tuple[str, str | None, bool], ProviderModel] = {}

    def find(self, model: object, settings: Settings, *, judge: bool = False) -> Model | None:
        """`model` is `provider/name,key=value,...`, a Model or None."""
        if isinstance(model, str):
            cassettes = Cassettes.of(settings, self._root)
            offline = cassettes is not None and cassettes.mode == "none"
            return self._load(model, None if judge else settings.base_url, offline)
        if model is not None and not (
            hasattr(model, "complete") or hasattr(model, "complete_sync")
        ):
            raise InputError(f"{model!r} is not a model: it has no method `complete`")
        return model  # type: ignore[return-value]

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
            self._loaded[key] = load_model(Spec.parse(text), base_url=base_url, offline=offline)
        return self._loaded[key]


def name_of(model: Model | None) -> str | None:
    return None if model is None else str(getattr(model, "name", type(model).__name__))


def named_pair(settings: Settings, root: Path) -> tuple[Sequence[object], Sequence[object]]:
    """The agents and models of the settings. A cassette folder supplies what they leave out."""
    agents, models = settings.agent, settings.model
    cassettes = Cassettes.of(settings, root)
    if cassettes is None or models:
        return agents or ["basic" if models else "reference"], models
    from pytest_webagent.cassettes import pairs_in

    cassettes.check()
    pairs = pairs_in(cassettes.folder)
    if agents:
        wanted = {find_agent(agent, [root]).name for agent in agents}
        found = {model for agent, model in pairs if agent in wanted and model}
        return agents, list(found) if len(found) == 1 else []
    if len(pairs) == 1:
        return [pairs[0][0]], [pairs[0][1]] if pairs[0][1] else []
    choices = "".join(
        f"\n  --webagent-agent={agent}" + (f" --webagent-model={model}" if model else "")
        for agent, model in pairs
    )
    raise InputError(
        f"{cassettes.folder} holds the cassettes of several agents or models. Name one:{choices}"
        if pairs
        else f"{cassettes.folder} holds no cassettes. Name a --webagent-model or --webagent-agent."
    )


def pair_up(agents: Sequence[AgentKind], models: Sequence[Model | None]) -> list[Entrant]:
    """Every agent with every model. An agent that takes no model runs once."""
    entrants = [
        Entrant(agent, model)
        for agent in agents
        for model in (models if agent.takes_model and models else [None])
    ]
    return list({repr(entrant): entrant for entrant in entrants}.values())
