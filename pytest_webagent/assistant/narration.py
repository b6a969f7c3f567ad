"""Steps and results in a person's words. Page text in them is made printable."""

from pytest_webagent.assistant.result import Result
from pytest_webagent.core.episode import Step
from pytest_webagent.core.text import printable
from pytest_webagent.core.truncation import shorten

_LONGEST_LINE = 200


def lines_of(step: Step) -> list[str]:
    """A step as lines: each action with the element that it aimed at, then what went wrong."""
    named = {element.id: element for element in step.observation.elements}
    lines = []
    for action in step.actions:
        element = named.get(action.arguments.get("bid", ""))
        lines.append(f"{action} on {element.role} {element.name!r}" if element else str(action))
    lines += [f"failed: {step.error}"] if step.error else []
    return [one_line(line) for line in lines]


def verdict_on(result: Result) -> str:
    """One line that says whether a goal was finished, and what it took."""
    record = result.record
    if result.episode is None:
        return f"Skipped: {one_line(result.detail)}"
    figures = f"{record.steps} step{'s' * (record.steps != 1)}, {record.seconds:.1f} s"
    figures += f", ${record.cost:.4f}" if record.cost else ""
    if result.finished:
        return f"Finished ({figures})"
    return f"Not finished ({result.ending}; {figures}): {printable(result.detail)}"


def one_line(text: str) -> str:
    return printable(shorten(" ".join(text.split()), _LONGEST_LINE))
