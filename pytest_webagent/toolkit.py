"""The public helpers that the built-in agents and benchmarks are made with, for a user's own.

Nothing in the package imports this module, so it costs nothing until a user does.
"""

from pytest_webagent.bridge.interpreter import BROWSERGYM, Interpreter
from pytest_webagent.bridge.worker import ScriptError, Worker, WorkerPool
from pytest_webagent.browser.observe.placement import intersection
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.browser.observe.stored import stored_snapshot
from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.browser.probes import paths_at, settling
from pytest_webagent.browser.session import session_of
from pytest_webagent.core.actions import DEFINITIONS
from pytest_webagent.core.agent import actions_in, arguments_of, text_of
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.checks.judging import Scale, consult, ruling_in
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.errors import setting, unknown
from pytest_webagent.core.folders import cache_folder, user_path
from pytest_webagent.core.graph import in_order
from pytest_webagent.core.observation import WIDGET_ROLES, Tab
from pytest_webagent.core.selection import parse_seeds, repeats_of
from pytest_webagent.core.task import NOWHERE, is_address
from pytest_webagent.core.text import literal, printable
from pytest_webagent.core.truncation import (
    CHARACTERS_PER_TOKEN,
    CUT,
    FEWEST_TOKENS,
    fit,
    in_view,
    shorten,
)
from pytest_webagent.models.shrink import size_of
from pytest_webagent.redaction.credentials import redacted

__all__ = [
    "BROWSERGYM",
    "CHARACTERS_PER_TOKEN",
    "CUT",
    "DEFINITIONS",
    "FEWEST_TOKENS",
    "NOWHERE",
    "WIDGET_ROLES",
    "Interpreter",
    "Scale",
    "ScriptError",
    "Tab",
    "Worker",
    "WorkerPool",
    "actions_in",
    "arguments_of",
    "cache_folder",
    "cause_of",
    "consult",
    "fit",
    "in_order",
    "in_view",
    "intersection",
    "is_address",
    "literal",
    "off_the_clock",
    "parse_seeds",
    "paths_at",
    "printable",
    "redacted",
    "repeats_of",
    "ruling_in",
    "session_of",
    "setting",
    "settling",
    "shorten",
    "size_of",
    "stored_snapshot",
    "text_of",
    "tidy",
    "unknown",
    "user_path",
    "write_atomically",
]
