"""A chain as a client writes it, in web-agent's format."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pytest_webagent.assistant.chain import ChainGoal
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.benchmarks.taskfile import nodes
from pytest_webagent.core.errors import InputError

MOST_NODES = 200


class Node(BaseModel):
    """One goal of a chain."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str = Field(pattern=r"^[\w-]+$", max_length=100)
    goal: str = Field(description="${ID.result} stands for the answer of the node ID.")
    url: str = Field("", description="Where to start. Empty: where the last goal ended.")
    depends_on: list[str] = Field([], description="The ids of nodes that run first.")
    on_failure: Literal["abort", "continue"] = "abort"
    inputs: dict[str, str] = Field({}, description="Named values, shown after the goal.")


class Chain(BaseModel):
    """Goals that run in one browser, each after those that it depends on."""

    model_config = ConfigDict(extra="forbid")

    nodes: list[Node] = Field(min_length=1, max_length=MOST_NODES)


def _parsed(spec: object) -> object:
    if not isinstance(spec, str):
        return spec
    try:
        documents = nodes.parse(spec, ".yaml")
    except nodes.TaskFileError as fault:
        raise ValueError(f"line {fault.line}: {fault}") from None
    if len(documents) != 1 or not isinstance(documents[0].value, dict):
        raise ValueError("it must be an object with `nodes`, or YAML text of one, and not a path")
    return _plain(documents[0])


def _plain(node: nodes.Node) -> object:
    if isinstance(node.value, dict):
        return {key: _plain(each) for key, each in node.value.items() if each.value is not None}
    return [*map(_plain, node.value)] if isinstance(node.value, list) else node.value


Spec = Annotated[Chain, BeforeValidator(_parsed)]


def links_of(chain: Chain) -> list[ChainGoal]:
    links = []
    for node in chain.nodes:
        inputs = "".join(f"\n{name}: {value}" for name, value in node.inputs.items())
        try:
            task = task_for(node.goal.strip() and node.goal + inputs, node.url, node.id)
        except InputError as error:
            raise InputError(f"in {node.id}: {error}") from None
        links.append(ChainGoal(task, after=node.depends_on, on_failure=node.on_failure))
    return links
