"""Runs in upstream's environment: weblinx-browsergym's own task, on made-up demonstrations."""

import logging
import os

for split in ("TRAIN", "VALID", "TEST", "TEST_OOD"):  # Or its import would download the data set.
    os.environ[f"BROWSERGYM_WEBLINX_REGISTER_{split}"] = "false"
os.environ["HF_HUB_OFFLINE"] = "1"

import weblinx_browsergym  # noqa: E402
from browsergym.core.action.highlevel import HighLevelActionSet  # noqa: E402

logging.disable()
ACTIONS = HighLevelActionSet(["weblinx"], multiaction=False, strict=False)


def names(folder):
    return weblinx_browsergym.list_tasks(metadata_path=f"{folder}/metadata.json")


def play(folder, name, replies):
    os.chdir(folder)  # It keeps a cache there.
    task = weblinx_browsergym.make_pseudo_env(
        name, "test_iid", cache_dir=folder, action_mapping=ACTIONS.to_python_code
    )
    return task.reset()[0]["goal"], [task.step(reply)[1] for reply in replies]
