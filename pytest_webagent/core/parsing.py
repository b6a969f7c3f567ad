"""Find the actions in a model's reply. The text is parsed and never executed."""

import ast
import re
import warnings
from dataclasses import dataclass
from enum import IntEnum

from pytest_webagent.core.actions import Action, definition_of
from pytest_webagent.core.errors import ActionError

MAX_REPLY_CHARACTERS = 200_000
_MOST_REREAD = 2 * MAX_REPLY_CHARACTERS  # An open bracket can cost a scan to the end of the reply.
_MOST_ACTIONS = 200

_MARKUP_OR_CALL = re.compile(
    r"(?P<think><(?P<tag>think|thinking|reasoning|plan|memory|action_draft|criticise)>)"
    r"|(?P<thought_end></think(?:ing)?>)"
    r"|(?P<open><action>)|(?P<close></action>)|(?P<fence>```)"
    r"|(?P<comment>(?:^|(?<=\)))[ \t]*\#[^\n]*)"
    r"|(?<![\w.])(?P<call>[A-Za-z_]\w{0,40})\(",
    re.IGNORECASE | re.MULTILINE,
)
_STRING = "|".join(
    rf"{quote * 3}(?:\\.|[^\\])*?(?:{quote * 3}|\\?\Z)|{quote}(?:\\.|[^\\{quote}])*+{quote}"
    for quote in "'\""
)
_ARGUMENT_PIECE = re.compile(rf"(?P<string>{_STRING})|#[^\n]*|[()'\"]", re.DOTALL)
_LABEL = re.compile(r"\baction[*_]*[ \t]*:[\s*_`]*\Z", re.IGNORECASE)
_LINE_START = re.compile(r"\n[ \t>*`-]*(?:\d{1,2}[.)][ \t`]*)?\Z")
_LINE_END = re.compile(r"[ \t`*.,]*(?:[;#\r\n<]|\Z|\w+\()")


class _Place(IntEnum):
    """Where a call stands in a reply. Only the calls in the highest-ranking place are run."""

    PROSE = 0
    OWN_LINE = 1
    FENCED = 2
    LABELLED = 3
    TAGGED = 4


@dataclass(frozen=True)
class _Call:
    """The source text of one call that was found in a reply, not yet parsed."""

    place: _Place
    name: str
    source: str


def parse_actions(text: str) -> tuple[Action, ...]:
    """Return the actions in a reply, or raise an ActionError that tells the agent what is wrong."""
    if len(text) > MAX_REPLY_CHARACTERS:
        raise ActionError(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    calls = _scan(text)
    if not calls:
        raise ActionError("no action was found in the reply. Write a call such as click('12')")
    place = max(call.place for call in calls)
    chosen = [call for call in calls if call.place == place]
    if len(chosen) > _MOST_ACTIONS:
        raise ActionError(f"the reply holds more than {_MOST_ACTIONS} actions")
    results = [_read(call.name, call.source) for call in chosen]
    actions = tuple(result for result in results if isinstance(result, Action))
    if place == _Place.PROSE and actions:
        if len(set(actions)) > 1:
            raise ActionError("the reply mentions several actions. Put yours on a line of its own")
        return actions[:1]
    for result in results:
        if isinstance(result, ActionError):
            raise result
    return actions


def _scan(text: str) -> list[_Call]:
    """Find a reply's calls in one pass, so that markup inside a string argument is only text."""
    calls: list[_Call] = []
    position = reread = previous_end = 0
    tagged = fenced = False
    block: _Place | None = None  # The place of the call before, which a following call shares.
    while found := _MARKUP_OR_CALL.search(text, position):
        if reread > _MOST_REREAD:
            raise ActionError("the reply could not be read. Close every quote and bracket")
        position = found.end()
        if found["think"]:
            closing = re.compile(f"</{found['tag']}>|(?=<action>)", re.IGNORECASE)
            end = closing.search(text, position)
            position = end.end() if end else len(text)
        elif found["thought_end"]:  # Some servers put the opening tag into the prompt.
            calls.clear()
        elif found["open"] or found["close"]:
            tagged = bool(found["open"])
        elif found["fence"]:
            fenced = not fenced
        elif found["comment"]:
            heading, colon, rest = found["comment"].partition(":")
            if tagged or fenced or not _LABEL.search(heading + colon):
                previous_end = position if _joined(text, previous_end, found.start()) else 0
            else:  # A Markdown heading such as "## Action: click('1')".
                position, reread = found.start() + len(heading), reread + len(rest)
        else:
            name, start = found["call"], found.start()
            before = ("\n" if start < 80 else "") + text[max(0, start - 80) : start]
            end_of_call, source = _call_source(text, start, position)
            if tagged:
                place = _Place.TAGGED
            elif block and previous_end and _joined(text, previous_end, start):
                place = block
            elif _LABEL.search(before.removesuffix("python\n")):
                place = _Place.LABELLED
            elif fenced:
                place = _Place.FENCED
            elif _LINE_START.search(before) and _LINE_END.match(text, end_of_call or len(text)):
                place = _Place.OWN_LINE
            else:
                place = _Place.PROSE
            skipped = place == _Place.PROSE and definition_of(name) is None
            if skipped or not end_of_call:
                reread += (end_of_call or len(text)) - position
            if skipped:
                continue
            calls.append(_Call(place, name, source))
            block, previous_end = place, end_of_call
            position = end_of_call or position
    return calls


def _joined(text: str, end: int, start: int) -> bool:
    """Whether only white space, commas and semicolons lie between two places in a text."""
    return start - end < 200 and not text[end:start].strip(" \t\r\n;,")


def _call_source(text: str, start: int, position: int) -> tuple[int, str]:
    """Return where a call ends (0 if never), and its source with raw line breaks escaped."""
    depth, pieces, copied = 1, [], start
    for piece in _ARGUMENT_PIECE.finditer(text, position):
        if string := piece["string"]:
            escaped = string.replace("\r", r"\r").replace("\n", r"\n").replace("\0", r"\0")
            pieces += [text[copied : piece.start()], escaped]
            copied = piece.end()
        elif piece[0] in "'\"":
            break
        depth += {"(": 1, ")": -1}.get(piece[0], 0)
        if depth == 0:
            return piece.end(), "".join(pieces) + text[copied : piece.end()]
    return 0, ""


def _read(name: str, source: str) -> Action | ActionError:
    """Parse one call's source into an action, or return the error that says why it is none."""
    try:
        with warnings.catch_warnings(action="ignore"):  # '\d' is a backslash and a d.
            call = ast.parse(source, mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError
        args = [_literal(node) for node in call.args]
        kwargs = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return ActionError(
            f"{name}(...) could not be read. Close every quote and bracket, "
            "and give only plain strings, numbers and lists"
        )
    try:
        return Action(name, *args, **kwargs)
    except ActionError as error:
        return error


def _literal(node: ast.expr) -> object:
    """Evaluate an argument that is a Python literal, or JSON's `true` or `false`."""
    if isinstance(node, ast.Name) and node.id in ("true", "false"):
        return node.id == "true"
    return ast.literal_eval(node)
