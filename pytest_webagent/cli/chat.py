"""`webagent chat`: a visible browser, and a conversation with the agent that works in it."""

import argparse

from pytest_webagent.assistant.chat.conversation import Conversation
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.cli import terminal
from pytest_webagent.cli.flags import add_secrets, add_settings, settings_from
from pytest_webagent.core.errors import InputError
from pytest_webagent.settings import has_screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="The page to start on. Default: a blank tab.")
    add_secrets(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    start = task_for("chat", arguments.url, secrets=arguments.secret or ())
    if settings.headed is False or not has_screen():
        raise InputError("a chat needs a screen and a window. Without them, use `webagent run`.")
    conversation = Conversation(settings.replaced(headed=True), start)
    terminal.say("To end the chat, close its window or press Ctrl-C.")
    try:
        terminal.until_interrupted(_hold(conversation))
    finally:
        for result in conversation.assistant.results[:1]:
            terminal.point_to(result.folder)
    return 0


async def _hold(conversation: Conversation) -> None:
    async with conversation.opened():
        await conversation.hold()
