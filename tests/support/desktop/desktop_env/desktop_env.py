"""An editor with a field and a Save button. Each call is noted in calls.jsonl, to be checked."""

import io
import json
import os
import threading
from functools import wraps
from pathlib import Path

from PIL import Image

from desktop_env.evaluators import getters, metrics

_NS = "https://accessibility.ubuntu.example.org/ns"
_ON = 'st:visible="true" st:showing="true" st:enabled="true"'
TREE = f"""<desktop-frame xmlns:st="{_NS}/state" xmlns:cp="{_NS}/component" xmlns:val="{_NS}/value">
<application name="editor">
<frame name="Notes" {_ON} st:active="true" cp:screencoord="(0, 0)" cp:size="(320, 200)">
<panel name="" {_ON} cp:screencoord="(0, 0)" cp:size="(320, 200)">
<text name="" {_ON} st:editable="true" cp:screencoord="(0, 50)" cp:size="(320, 900)">TYPED</text>
<push-button name="Save" {_ON} cp:screencoord="(10, 10)" cp:size="(40, 20)"/>
<push-button name="Undo" st:visible="true" st:showing="true" cp:screencoord="(60, 10)"
 cp:size="(40, 20)"/>
<slider name="Zoom" {_ON} val:value="1.5" cp:screencoord="(110, 10)" cp:size="(40, 20)"/>
<label name="Gone" {_ON} cp:screencoord="(-900, 10)" cp:size="(40, 20)"/>
<menu-item name="Quit" st:visible="true"/>
</panel></frame></application></desktop-frame>"""


def noted(method):
    @wraps(method)
    def call(self, *args, **kwargs):
        with Path("calls.jsonl").open("a") as file:
            print(json.dumps([type(self).__name__, method.__name__, args, kwargs]), file=file)
        return method(self, *args, **kwargs)

    return call


class PythonController:
    def __init__(self, env):
        self._env = env

    @noted
    def get_screenshot(self):
        Image.new("RGB", (320, 200), len(self._env.typed)).save(file := io.BytesIO(), "PNG")
        return None if self._env.typed == "unplug" else file.getvalue()

    @noted
    def get_accessibility_tree(self):
        return TREE.replace("TYPED", self._env.typed.replace("<", "&lt;"))


class _Pyautogui:
    def __init__(self, env):
        self._env = env

    def click(self, x, y, button, clicks):
        if 10 <= x < 50 and 10 <= y < 30:
            self._env.saved = self._env.typed

    def write(self, message):
        self._env.typed += message
        if message == "die":
            os._exit(9)
        if message == "hang":
            threading.Event().wait()

    def hotkey(self, *keys):
        self._env.typed += "<" * (keys == ("shift", ","))


class DesktopEnv:
    @noted
    def __init__(self, provider_name, **_):
        if provider_name == "aws":
            raise RuntimeError("no credentials")
        self.controller = PythonController(self)
        self.is_environment_used, self.typed, self.saved = False, "", None

    @noted
    def reset(self, task_config):
        if self.is_environment_used:
            self.is_environment_used, self.typed, self.saved = False, "", None
        self.evaluator, self.last = task_config["evaluator"], None
        if task_config.get("config"):
            self.typed = "half done"
            raise RuntimeError("Setup step 1 failed")

    @noted
    def step(self, action, pause):
        self.is_environment_used, self.last = True, action
        if action != "FAIL":
            exec(action, {"pyautogui": _Pyautogui(self)})

    @noted
    def evaluate(self):
        evaluator = self.evaluator
        if evaluator["func"] == "infeasible" or self.last == "FAIL":
            return int(evaluator["func"] == "infeasible" and self.last == "FAIL")
        states = (evaluator["result"], evaluator["expected"])
        arguments = (getattr(getters, f"get_{each['type']}")(self, each) for each in states)
        return getattr(metrics, evaluator["func"])(*arguments)

    @noted
    def close(self):
        pass
