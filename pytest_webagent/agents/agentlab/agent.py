"""`agentlab:module:ARGS`: an agent that lives in a worker, and acts through our loop."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from pytest_webagent.agents.agentlab.chat import Chat
from pytest_webagent.agents.agentlab.relay import Relay
from pytest_webagent.agents.agentlab.shared_page import SharedPage
from pytest_webagent.agents.agentlab.source import LOAD_SECONDS, AgentSource
from pytest_webagent.bridge.worker import ScriptError, Worker
from pytest_webagent.browser.observe.masking import draws_secret
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.cassettes import unrecorded
from pytest_webagent.core.actions import ActionSet
from pytest_webagent.core.agent import Decision
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.parsing import parse_actions
from pytest_webagent.core.task import Task

_BACK_OFF_SECONDS = 900
"""A step's limit beyond the episode's own, whose clock stands still after a provider's error."""


class AgentLabAgent:
    """An AgentLab or BrowserGym agent, named as agentlab:module:ARGS."""

    needs_screenshot = True
    _path: ClassVar[str] = ""
    _roots: ClassVar[tuple[str, ...]] = ()

    def __init__(self, python: str | None = None) -> None:
        self._source = AgentSource.find(self._path, self._roots, python)
        self._acting = threading.Lock()
        self._shared: SharedPage | None = None
        with off_the_clock(), unrecorded():  # A new worker's threads outlive the episode.
            self._worker: Worker = self._source.pool.take()

    @classmethod
    def named(cls, path: str, roots: Sequence[Path]) -> type:
        """A subclass for the agent at `module:ARGS`, whose module is looked for in `roots`."""
        return type(cls.__name__, (cls,), {"_path": path, "_roots": tuple(map(str, roots))})

    @classmethod
    def limits(cls, python: str | None = None) -> dict[str, Any]:
        """The limits that the agent's own action set implies. Refuses an agent that cannot run."""
        return AgentSource.find(cls._path, cls._roots, python).limits

    def embed(self, task: Task, limits: Limits, environment: Environment) -> None:
        self._task, self._limits, self._environment = task, limits, environment
        self._chat, self._loop = Chat(task), asyncio.get_running_loop()

    def release(self) -> None:
        """Return the worker to its pool, or stop it if the agent is still acting."""
        if self._acting.acquire(blocking=False):
            self._source.pool.give_back(self._worker)
        else:
            threading.Thread(target=self._worker.stop, name="bridge").start()

    def act(self, observation: Observation) -> Decision:
        error = observation.error or ""
        error = self._shared.with_their_ids(error) if self._shared else error
        with self._acting:
            with off_the_clock():
                if observation.step == 0:
                    self._begin()
                self._shared = self._show_page(observation)
            seen = self._chat.seen(observation, error)
            reply = self._ask("act", seen=seen, screenshot=observation.screenshot)
        if reply["action"] is None:
            raise EpisodeStop(Ending.UNPARSABLE, "the agent gave no action, which ends its episode")
        self._chat.last_action = reply["action"]
        try:
            actions = parse_actions(reply["action"])
        except ActionError:  # The runner finds the same, and keeps the text and the thought.
            return Decision(reply["action"], reply["thought"])
        self._chat.note(actions)
        ours = [*map(self._shared.with_our_ids, actions)] if self._shared else actions
        return Decision(ours, reply["thought"])

    def _begin(self) -> None:
        """Make a new agent in the worker for this episode."""
        self._source.load(self._worker)
        task = self._task.id.removeprefix("browsergym/").replace("/", ".")
        actions = ActionSet(self._limits.actions)
        self._ask(
            "begin",
            task=task,
            benchmark=task.partition(".")[0].replace("-", "_"),
            subset=actions.subset,
            actions=actions.names,
            several=self._limits.multi_action,
        )

    def _show_page(self, observation: Observation) -> SharedPage | None:
        """Let the worker read the page, or else send it our observation and return None.

        Only our own observation is sure to hold no secret, and only it can show a dialog.
        """
        session = self._environment
        if isinstance(session, BrowserSession) and not (
            session.frozen
            or session.mask.has_typed_secrets
            or draws_secret(observation, session.mask)
        ):
            shared = SharedPage(session, self._loop)
            shared.drop_accessibility_tree()
            try:
                shared.locations = self._worker.call(
                    "read_page",
                    {"scale": session.executor.scale},
                    seconds=LOAD_SECONDS,
                    blame=Ending.BROWSER,
                    services={"use": shared.use},
                )
            except ScriptError:
                if not session.frozen:
                    raise
            else:
                return shared
        page = {"nodes": [*map(asdict, observation.nodes)], "html": observation.html}
        self._worker.call("take_page", page, seconds=LOAD_SECONDS, blame=Ending.AGENT_CRASH)
        return None

    def _ask(self, function: str, **arguments: object) -> Any:
        """Run the agent's own code, which may call its model."""
        with closing(Relay()) as relay:
            try:
                result = self._worker.call(
                    function,
                    arguments,
                    seconds=self._limits.timeout + _BACK_OFF_SECONDS,
                    blame=Ending.AGENT_CRASH,
                    services={"cassette": relay},
                )
            except ScriptError as error:
                raise relay.stop or relay.failure or error from None
        if relay.stop:
            raise relay.stop
        if relay.failure and function == "act" and result["action"] is None:
            raise relay.failure
        return result
