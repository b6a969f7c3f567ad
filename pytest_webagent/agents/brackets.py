"""WebArena's action syntax, such as `click [12]`, read as our actions."""

import re

from pytest_webagent.core.action import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.observation import Observation

_CALL = re.compile(
    r"(?P<name>click|hover|type|press|scroll|goto|tab_focus|stop)[ \t]*\[(?P<rest>.*)\]"
    r"|(?P<bare>new_tab|close_tab|go_back|go_forward|stop)",
    re.DOTALL | re.IGNORECASE,
)
_NEXT_ARGUMENT = re.compile(r"\][ \t]{0,9}\[")
_ENTER_FLAG = re.compile(r"\][ \t]{0,9}\[(?:press_enter_after=)?([01])\Z")
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "enter": "Enter"}
_USUAL_HEIGHT = 720


def read_brackets(text: str, observation: Observation) -> tuple[Action, ...] | None:
    """None if `text` is not one such action. `type` is a `fill`, and then Enter unless told not."""
    if not (call := _CALL.fullmatch(text.strip())):
        return None
    name, rest = (call["name"] or call["bare"]).lower(), call["rest"] or ""
    match name:
        case "type":
            return _typing(rest, observation)
        case "stop" if rest.strip().upper() == "N/A":
            return (Action("report_infeasible", "N/A"),)
        case "stop":
            return (Action("send_msg_to_user", rest),)
        case "press":
            keys = "+".join(_KEYS.get(key.lower(), key) for key in rest.split("+"))
            return (Action("keyboard_press", keys),)
        case "scroll":
            sign = {"down": 1, "up": -1}.get(rest.lower().removeprefix("direction="))
            if sign is None:
                raise ActionError("write scroll [down] or scroll [up]")
            view = observation.nodes[0].box if observation.nodes else None
            return (Action("scroll", 0, sign * round(view.height if view else _USUAL_HEIGHT)),)
        case "close_tab":
            return (Action("tab_close"),)
        case "click" | "hover":  # A model often repeats the element's name after its id.
            return (Action(name, rest.partition("]")[0].strip()),)
    return (Action(name, rest.strip()) if call["name"] else Action(name),)


def _typing(arguments: str, observation: Observation) -> tuple[Action, ...]:
    bid, *rest = _NEXT_ARGUMENT.split(arguments, maxsplit=1)
    if not rest:
        raise ActionError("write type [id] [text], with [0] after it to leave out Enter")
    flag = _ENTER_FLAG.search(rest[0])
    fill = Action("fill", bid.strip(), rest[0][: flag.start()] if flag else rest[0])
    if flag and flag[1] == "0":
        return (fill,)
    enters = (Action("keyboard_press", "Enter"), Action("press", bid.strip(), "Enter"))
    return (fill, *[each for each in enters if each.name in observation.allowed_actions.names][:1])
