"""Get the agenda from where tests are collected to where they are handed out."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin import preflight
from pytest_webagent.plugin.collection import put_sync_playwright_last
from pytest_webagent.plugin.controller import Outline
from pytest_webagent.plugin.definitions import Definitions
from pytest_webagent.plugin.identity import case_of
from pytest_webagent.plugin.link import SWITCHBOARD
from pytest_webagent.plugin.overrides import is_overridden
from pytest_webagent.plugin.scheduling.agenda import Agenda, parse_shard
from pytest_webagent.plugin.scheduling.board import Board, Order, Permit
from pytest_webagent.plugin.scheduling.graph import Graph
from pytest_webagent.plugin.scheduling.scheduler import DependencyScheduling
from pytest_webagent.plugin.scheduling.usher import Usher
from pytest_webagent.plugin.scope import scope_of

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


class Dispatch:
    def __init__(self, run: "Run") -> None:
        self._run, self._config = run, run.config
        self._begun = False
        self._scheduling: tuple[DependencyScheduling, Board] | None = None
        if run.settings.shard:
            parse_shard(run.settings.shard)

    def arrange(self, collected: Sequence[pytest.Item], items: list[pytest.Item]) -> None:
        """In a process that collects. `items` becomes the tests to run, in an order that holds."""
        run, config = self._run, self._config
        if run.bad_input:
            raise InputError(run.bad_input[0])
        put_sync_playwright_last(items)
        definitions, past = self._definitions(items), run.past
        changed = [
            item
            for item in items
            if past.definitions.get(item.nodeid) not in (None, definitions.get(item.nodeid))
        ]
        agenda = Agenda(collected, items, run.settings, past.finished, past.holders, changed)
        if agenda.elsewhere:
            config.hook.pytest_deselected(items=agenda.elsewhere)
        items[:] = agenda.items
        preflight.check_items(run, items)
        outline, order = self._outline(agenda, definitions), agenda.order
        if run.link is None:
            run.controller.begin(outline)
        alone = run.link is None or config.workerinput["webagent_each"]  # type: ignore[attr-defined]
        board = Board(order, run.controller.note_holder) if alone else None
        if run.link is not None:
            shared = order.binds and not alone
            plain = {**vars(order), "graph": vars(order.graph)} if shared else None
            run.link.tell("agenda", {"outline": vars(outline), "order": plain})
        config.pluginmanager.register(Usher(run, agenda, board), "webagent-usher")

    def take_over(self, agenda: dict[str, Any]) -> None:
        """On xdist's controller, as a worker's collection arrives. The first one decides."""
        if self._begun:
            return
        self._begun, controller = True, self._run.controller
        controller.begin(Outline(**agenda["outline"]))
        if (plain := agenda["order"]) is None:
            return
        if (mode := self._config.option.dist) not in ("load", "worksteal"):
            text = f"webagent: these tests have dependencies, so --dist={mode} has no effect"
            self._config.issue_config_time_warning(pytest.PytestConfigWarning(text), 2)
        board = Board(Order(**plain | {"graph": Graph(**plain["graph"])}), controller.note_holder)
        session: Any = self._config.pluginmanager.get_plugin("dsession")
        workers = len(session.nodemanager.specs)
        scheduler = DependencyScheduling(session, board, workers, controller.passed, self._permit)
        # xdist chooses its scheduler before anything is collected, when it is too early to know.
        for node in session.sched.nodes:
            scheduler.add_node(node)
        session.sched, self._scheduling = scheduler, (scheduler, board)

    def receive(self, report: pytest.TestReport) -> None:
        if self._scheduling and getattr(report, "webagent_reset", False):
            scheduler, board = self._scheduling
            board.has_reset(report.item_index)
            scheduler.schedule()

    def _permit(self, node: Any, permit: Permit | None) -> None:
        self._config.stash[SWITCHBOARD].tell(node, "permit", permit and tuple(permit))

    def _definitions(self, items: Sequence[pytest.Item]) -> dict[str, str]:
        """The hash of each test that plays episodes, before any is moved to a site's instance."""
        definitions = Definitions(self._config.rootpath)
        return {item.nodeid: definitions.of(item) for item in items if _plays_episodes(item)}

    def _outline(self, agenda: Agenda, definitions: dict[str, str]) -> Outline:
        run, shard = self._run, None
        if run.settings.shard:
            index, count = parse_shard(run.settings.shard)
            tests = len(agenda.whole) + len(agenda.elsewhere)
            shard = {"index": index, "count": count, "tests": tests, "of": agenda.fingerprint}
        ours = [item for item in agenda.items if _plays_episodes(item)]
        return Outline(
            selected=[item.nodeid for item in agenda.whole],
            to_run=[item.nodeid for item in agenda.items],
            planned={item.nodeid: asdict(run.worker.planned(item)) for item in ours},
            shard=shard,
            scope=asdict(scope_of(run, agenda.whole)),
            definitions=definitions,
            own_agent=[item.nodeid for item in ours if _may_choose_its_agent(run, item)],
        )


def _plays_episodes(item: pytest.Item) -> bool:
    return "webagent" in getattr(item, "fixturenames", ())


def _may_choose_its_agent(run: "Run", item: pytest.Item) -> bool:
    """Whether the agent and model that a test is planned with are only a guess."""
    if any(is_overridden(item, name) for name in ("webagent_agent", "webagent_model")):
        return True
    # The default agent knows only MiniWoB, so a test with its own task passes one to `run`.
    return case_of(item) is None and run.entrants_for(item)[0].agent.scripted
