"""`alert`, `confirm`, `prompt` and `beforeunload`, shown as elements that actions can answer."""

from functools import partial

from playwright.async_api import Dialog

from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.observation import Element

_LEAVING = "Leave this page? Changes that you made may not be saved."


class OpenDialog:
    """A JavaScript dialog that is open, which the agent sees as elements and answers by actions."""

    def __init__(self, dialog: Dialog) -> None:
        self.dialog = dialog
        self._text = dialog.default_value

    @property
    def nodes(self) -> list[Element]:
        """The dialog as lines of the tree. Their ids have no digit, unlike a page's own."""
        message = self.dialog.message or (_LEAVING if self.dialog.type == "beforeunload" else "")
        properties = {"type": self.dialog.type, "modal": True}
        nodes = [Element("dialog", "dialog", message, visible=True, properties=properties, depth=1)]
        control = partial(Element, clickable=True, visible=True, depth=2)
        if self.dialog.type == "prompt":
            nodes.append(control("answer", "textbox", "", self._text or None))
        return [*nodes, control("ok", "button", "OK"), control("cancel", "button", "Cancel")]

    def accepts(self, action: Action) -> bool:
        """Whether the action would press the dialog's OK button."""
        return _presses(action, "ok", "Enter")

    async def answer(self, action: Action) -> bool:
        """Carry out an action on the dialog, and say whether that closed it."""
        arguments, prompt = action.arguments, self.dialog.type == "prompt"
        bid = arguments.get("bid")
        if self.accepts(action):
            await self.dialog.accept(self._text if prompt else None)
            return True
        if _presses(action, "cancel", "Escape"):
            await self.dialog.dismiss()
            return True
        if prompt and bid == "answer" and action.name in ("fill", "clear"):
            self._text = arguments.get("value", "")
        elif prompt and action.name in ("keyboard_type", "keyboard_insert_text"):
            untouched = self._text == self.dialog.default_value  # It opens selected.
            self._text = ("" if untouched else self._text) + arguments["text"]
        elif action.name != "noop" and not (prompt and bid == "answer"):
            raise ActionError(
                "a dialog is open: answer it first, with click('ok') or click('cancel')"
            )
        return False


def _presses(action: Action, button: str, key: str) -> bool:
    """Whether an action presses a dialog's `button`, directly or by its shortcut `key`."""
    arguments = action.arguments
    bid, pressed = arguments.get("bid"), arguments.get("key_comb") or arguments.get("key")
    if bid in ("ok", "cancel") and (action.name == "click" or pressed in ("Enter", "Space")):
        return bool(bid == button)
    return bool(pressed == key)
