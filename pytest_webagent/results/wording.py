"""Phrases that the gate and `compare` share, and untrusted text made safe to show."""

import re
from collections.abc import Iterator, Sequence

from pytest_webagent.core.errors import setting
from pytest_webagent.core.text import printable
from pytest_webagent.results.paired import Difference
from pytest_webagent.settings import FrontEnd

_LONGEST_LINE = 300


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def dollars(amount: float | None) -> str:
    """A cost, which reads as nothing only if it is known to be nothing."""
    if amount is None:
        return "unknown"
    return "under $0.0001" if 0 < amount < 0.0001 else f"${amount:.4f}"


def pytest_flag(name: str, value: object = None) -> str:
    """A setting as pytest's flag, for advice on a test run that any command may give."""
    return FrontEnd.PYTEST.spell(setting(name, value))


def points(share: float) -> str:
    return f"{round(share * 100, 1) + 0.0:+.1f}"


def change(difference: Difference) -> str:
    d = difference
    return (
        f"{d.before:.1%} -> {d.after:.1%}: {points(d.value)} points (95% interval {points(d.low)} "
        f"to {points(d.high)}; {counted(d.episodes, 'episode')} of {counted(d.tasks, 'task')})"
    )


def sensitivity(difference: Difference) -> str:
    drop = difference.smallest_drop
    size = "none, as too few tasks had passed" if drop is None else f"{drop * 100:.1f} points"
    return f"the smallest drop that this run could have seen: {size}"


def one_line(text: str, longest: int = _LONGEST_LINE) -> str:
    """A text as one short line, with no control code that could forge a line of a report."""
    line = " ".join(text.split())
    line = line if len(line) <= longest else f"{line[:longest]}..."
    return printable(line, keep="")


def code_block(lines: list[str]) -> str:
    """Markdown in which nothing is markup, a link or a mention."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def code_span(text: str) -> str:
    """A short text as Markdown in which nothing is markup, a link or a mention."""
    line = one_line(text, 160).replace("\\|", "\\ |")  # No table cell can hold that pair.
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    pad = " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def markdown_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], title: str = ""
) -> Iterator[str]:
    """The lines of a table whose title and cells may hold any text. There are none without rows."""
    if rows:
        yield from ("", f"#### {code_span(title)}") if title else ()
        yield from ("", f"| {' | '.join(header)} |", "|" + "---|" * len(header))
    for row in rows:
        yield "| " + " | ".join(code_span(cell).replace("|", r"\|") for cell in row) + " |"
