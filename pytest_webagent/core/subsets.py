"""Which actions an episode allows. All named subsets but `osworld` are BrowserGym's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_webagent.core.action import Action
from pytest_webagent.core.catalog import CUSTOM, DEFINITIONS, definition_of
from pytest_webagent.core.definition import Definition
from pytest_webagent.core.errors import ActionError, InputError, unknown
from pytest_webagent.core.model import Tool

ENDING_ACTIONS = ("send_msg_to_user", "report_infeasible")

# A member is an action or an earlier subset.
SUBSETS = {
    "all": " ".join(DEFINITIONS),
    "chat": "send_msg_to_user",
    "infeas": "report_infeasible",
    "bid": "scroll fill select_option click dblclick hover press focus clear drag_and_drop "
    "upload_file",
    "coord": "scroll_at mouse_move mouse_up mouse_down mouse_click mouse_dblclick "
    "mouse_drag_and_drop mouse_upload_file keyboard_down keyboard_up keyboard_press "
    "keyboard_type keyboard_insert_text",
    "nav": "go_back go_forward goto",
    "tab": "tab_close tab_focus new_tab",
    "miniwob_liu18": "click fill",
    "miniwob_shi17": "mouse_click mouse_dblclick mouse_down mouse_up scroll keyboard_press",
    "miniwob_humphreys22": "miniwob_shi17 mouse_move keyboard_type",
    "miniwob_all": "miniwob_humphreys22 miniwob_liu18",
    "webarena": "scroll keyboard_press click fill hover select_option nav tab",
    "visualwebarena": "webarena upload_file",
    "workarena": "scroll fill select_option click dblclick hover press focus clear drag_and_drop",
    "workarena++": "workarena nav tab",
    "assistantbench": "scroll fill select_option click press go_back goto",
    "weblinx": "click hover fill goto scroll tab",
    "timewarp": "scroll fill click press go_back goto tab",
    "osworld": "click dblclick hover drag_and_drop scroll scroll_at mouse_move mouse_up mouse_down "
    "mouse_click mouse_dblclick mouse_drag_and_drop keyboard_down keyboard_up keyboard_press "
    "keyboard_type",
}


def _members(name: str) -> set[str]:
    """Return the names of the actions that a subset, or a single action's name, stands for."""
    if name in CUSTOM:
        return {name}
    if name.lower() in SUBSETS:
        return set().union(*map(_members, SUBSETS[name.lower()].split()))
    if name.lower() in DEFINITIONS:
        return {name.lower()}
    raise InputError(unknown("action or subset", name, [*SUBSETS, *DEFINITIONS, *CUSTOM]))


@dataclass(frozen=True)
class ActionSet:
    """The actions that an episode allows, with the help text and tools that describe them."""

    subset: str = "all"
    """The names of the allowed subsets and single actions, separated by commas."""
    several: bool = True
    """Whether one step may hold more than one action."""

    def __post_init__(self) -> None:
        _ = self.names  # An unknown name is refused here, not at the first step.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the allowed actions. `noop` and the two that end a task are always in."""
        parts = [part for part in re.split(r"[,\s]+", self.subset) if part]
        chosen = {"noop", *ENDING_ACTIONS}.union(*map(_members, parts))
        return tuple(name for name in (*DEFINITIONS, *sorted(CUSTOM)) if name in chosen)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        return tuple(filter(None, map(definition_of, self.names)))

    @cached_property
    def help(self) -> str:
        """The prompt text that lists the allowed actions, one on each line."""
        count = "one or more actions, one per line" if self.several else "exactly one action"
        lines = (f"{each.usage}: {each.summary}" for each in self.definitions)
        rule = f"Reply with {count}. A bid is an element's id from the page, in quotes."
        return "\n".join([rule, *lines])

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(each.tool for each in self.definitions)

    def admit(self, actions: Sequence[Action]) -> None:
        """Raise ActionError if a step has an action that is not allowed, or too many actions."""
        if len(actions) > 1 and not self.several:
            raise ActionError(f"one action per step is allowed, and the reply has {len(actions)}")
        for action in actions:
            if action.name not in self.names:
                raise ActionError(f"{action.name} is not allowed here. Use {', '.join(self.names)}")
