"""`webagent run`: one goal, or the chain in a task file."""

import argparse
import json
import os
from pathlib import Path

from pytest_webagent.assistant.chain import follow, read_chain
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.assistant.narration import one_line, verdict_on
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.saving import TaskSaver
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.cli import terminal
from pytest_webagent.cli.flags import add_secrets, add_settings, settings_from
from pytest_webagent.cli.terminal import say
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.text import printable
from pytest_webagent.redaction import mask_of
from pytest_webagent.runner.registry import TASK_FILES

_NOT_FINISHED, _BROKEN = 1, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("goal", metavar="GOAL|FILE", help="What to do, or a task file.")
    parser.add_argument("--url", help="The page to start on. Default: a blank tab.")
    add_secrets(parser)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Do not show the steps.")
    parser.add_argument(
        "--save-task",
        type=Path,
        metavar="FILE",
        help="If the agent finishes, add the goal to this task file, and keep its cassette.",
    )
    parser.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="The most time for a whole chain."
    )
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    is_chain = _names_a_file(arguments.goal)
    for name in ("url", "secret", "save_task") if is_chain else ("time_limit",):
        if getattr(arguments, name) is not None:
            wanted = "one goal, not a task file" if is_chain else "a task file: use --timeout"
            raise InputError(f"--{name.replace('_', '-')} is for {wanted}")
    assistant = Assistant(
        settings_from(arguments),
        on_step=None if arguments.quiet else terminal.show_step,
        ask=terminal.ask if terminal.can_ask() else None,
        tell=say,
    )
    results = assistant.results
    try:
        terminal.until_interrupted((_chain if is_chain else _goal)(assistant, arguments))
    except KeyboardInterrupt:
        say("\nStopped.")
        raise
    finally:
        if results:
            _print_answers(results, is_chain=is_chain, as_json=arguments.json)
            terminal.point_to(results[0].folder)
    if any(result.record.outcome == "error" for result in results):
        return _BROKEN
    return 0 if all(result.finished for result in results) else _NOT_FINISHED


def _names_a_file(text: str) -> bool:
    """Whether the argument is a task file, and not a goal that only ends in a file's name."""
    if not text.lower().endswith(TASK_FILES):
        return False
    return len(text.split()) == 1 or os.path.isfile(text)  # noqa: PTH113, as it may be too long


async def _goal(assistant: Assistant, arguments: argparse.Namespace) -> None:
    """Carry out one goal, and save it as a task if that is asked for."""
    settings = assistant.settings
    task = task_for(arguments.goal, arguments.url, secrets=arguments.secret or ())
    saving = arguments.save_task and TaskSaver(arguments.save_task, task, settings)
    async with assistant:
        result = await (saving.carry_out(assistant) if saving else assistant.do(task))
    _conclude(result)
    if saving and not result.finished:
        say(f"Nothing was added to {saving.path}.")
    elif saving:
        check = printable(json.dumps(saving.task.suggested, ensure_ascii=False))
        say(f"Added to {saving.path}, with a check for you to review: {check}")
        say(f"Replay it, on the real site and with no approvals: {saving.command(result)}")
        if settings.cdp or settings.profile:
            say(
                "A test starts signed out, in a window of another size. If the page differs there, "
                "the replay will fail: give the task a storage_state, and record it again with "
                "--webagent-record=rewrite."
            )


async def _chain(assistant: Assistant, arguments: argparse.Namespace) -> None:
    """Carry out the goals of a task file."""

    def conclude(result: Result) -> None:
        if result.episode is None:
            say(one_line(f"{result.id}: {result.record.goal}"))
        _conclude(result)

    async with assistant:
        await follow(
            assistant,
            read_chain(arguments.goal),
            time_limit=arguments.time_limit,
            on_start=lambda task: say(one_line(f"{task.id}: {mask_of(task).hide(task.goal)}")),
            on_result=conclude,
        )


def _conclude(result: Result) -> None:
    say(verdict_on(result))
    if result.ending == Ending.NOT_APPROVED and not terminal.can_ask():
        say("There is no terminal to ask on. To allow it beforehand, add --approve RULE.")


def _print_answers(results: list[Result], *, is_chain: bool, as_json: bool) -> None:
    if as_json:
        documents = [result.to_json() for result in results]
        print(json.dumps(documents if is_chain else documents[0], indent=2))
        return
    for result in results:
        if result.answer is not None:
            print(printable(f"{result.id}: {result.answer}" if is_chain else result.answer))
