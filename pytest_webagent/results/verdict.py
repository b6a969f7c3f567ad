"""What the gate found, and how it reads in a terminal and in Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import code_block, one_line

VERDICT_FILE = "gate.md"
MOST_LISTED = 20
_MOST_IN_MARKDOWN = 200
_LONGEST_LINE = 2000


@dataclass
class GateVerdict:
    """What the gate found. The run passes if there are no `faults`."""

    name_entrants: bool = False
    """Whether the run has several agents or models, so that each line must name its own."""
    lists: dict[str, list[str]] = field(default_factory=dict)
    """Regressed, fixed, new and missing episodes, and what broke, each under its heading."""
    figures: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    """Why the replays that are red are so, and what to do next."""
    faults: list[str] = field(default_factory=list)
    """The reasons why the gate fails. Each is enough alone."""
    grounds: list[str] = field(default_factory=list)
    """The conditions that held, which a passing headline names."""

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def headline(self) -> str:
        reasons = "; ".join(self.faults or self.grounds)
        return one_line(f"gate {'passed' if self.passed else 'FAILED'}: {reasons}", _LONGEST_LINE)

    def details(self, most: int | None = None) -> list[str]:
        """The lines above the headline, with every regression and `most` of each other kind."""
        lines = []
        for heading, entries in self.lists.items():
            shown = entries if heading == "regressed" else entries[:most]
            lines += [f"{heading} ({len(entries)}):"] if entries else []
            lines += (f"  {one_line(entry, _LONGEST_LINE)}" for entry in shown)
            if len(shown) < len(entries):
                lines.append(f"  ... and {len(entries) - len(shown)} more")
        return [*lines, *self.advice, *(one_line(figure, _LONGEST_LINE) for figure in self.figures)]

    def lines(self, most: int | None = None) -> list[str]:
        return [*self.details(most), self.headline]

    def markdown(self) -> str:
        title = f"### Web agent gate: {'passed' if self.passed else 'failed'}"
        return f"{title}\n\n{code_block(self.lines(_MOST_IN_MARKDOWN))}\n"

    def whose(self, entrant: str) -> str:
        """The start of a line about one agent and model, or nothing if the run has only one."""
        return f"{entrant}: " if self.name_entrants else ""

    def list_episodes(self, heading: str, episodes: Iterable[tuple[Record, str]]) -> None:
        self.lists[heading] = [
            self.whose(record.entrant) + record.case + (f" ({note})" if note else "")
            for record, note in episodes
        ]
