"""The limits of an episode, from its task, its agent and the user's settings."""

from dataclasses import replace

from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.subsets import ActionSet
from pytest_webagent.core.task import Task

_SECONDS_PER_STEP = 60


def limits_for(
    task: Task, agent: AgentKind, max_steps: int | None, actions: str | None, timeout: float | None
) -> Limits:
    """The task's own step limit beats an option, that beats the agent, and that the benchmark."""
    limits = replace(task.default_limits, **agent.limits)
    max_steps = task.max_steps or max_steps or limits.max_steps
    return replace(
        limits,
        max_steps=max_steps,
        actions=ActionSet(actions or limits.actions).subset,
        timeout=timeout or float(_SECONDS_PER_STEP * max_steps),
    )
