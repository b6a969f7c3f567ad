"""`webagent memory`: list or clear what is remembered of a site."""

import argparse
import json
from pathlib import Path

from pytest_webagent.assistant.settings import load_env_file
from pytest_webagent.core.errors import InputError
from pytest_webagent.memory import Memory, site_of
from pytest_webagent.memory.notes import account_of, tally
from pytest_webagent.memory.store import domain_of
from pytest_webagent.results.wording import counted, one_line

_LONGEST = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "site",
        nargs="?",
        metavar="SITE",
        help="a domain, or an address for its origin alone; none lists the sites",
    )
    parser.add_argument("--clear", action="store_true", help="forget all of the site's runs")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--memory-file", type=Path, metavar="FILE", help="default: your own")


def run(arguments: argparse.Namespace) -> int:
    load_env_file()
    memory = Memory(arguments.memory_file)
    if arguments.memory_file and not memory.path.exists():
        raise InputError(f"--memory-file: {memory.path} does not exist")
    if arguments.limit < 1:
        raise InputError(f"--limit must be at least 1, not {arguments.limit}")
    if arguments.site is None:
        if arguments.clear:
            raise InputError("--clear needs the site to forget")
        sites = memory.sites()
        print(json.dumps(sites, indent=2) if arguments.json else _sites(sites, memory))
        return 0
    site = site_of(arguments.site)
    if arguments.clear:
        count = memory.clear(site)
        said = f"Forgot {counted(count, 'run')} on {site}"
        print(json.dumps({"site": site, "forgotten": count}) if arguments.json else said)
    elif arguments.json:
        print(json.dumps(account_of(site, memory, arguments.limit), indent=2))
    else:
        print(_runs(site, memory, arguments.limit))
    return 0


def _sites(sites: dict[str, int], memory: Memory) -> str:
    lines = [f"{one_line(site)}: {counted(count, 'run')}" for site, count in sites.items()]
    return "\n".join(lines) or f"Nothing is remembered in {memory.path}"


def _runs(site: str, memory: Memory, limit: int) -> str:
    if not (entries := memory.entries(site, limit)):
        domain = domain_of(site)
        others = (
            f". Try all of its host: webagent memory {domain}" if memory.entries(domain, 1) else ""
        )
        return f"Nothing is remembered of {site} in {memory.path}{others}"
    lines, several = [], len({entry.site for entry in entries}) > 1
    for entry in entries:
        head = f"{entry.time} {entry.result}, {counted(entry.steps, 'step')}"
        lines.append(one_line(f"{head}, on {entry.site}" if several else head))
        parts = {"goal": entry.goal, "answer": entry.answer, "lesson": entry.lesson}
        lines += [f"  {name:8}{one_line(text, _LONGEST)}" for name, text in parts.items() if text]
    return "\n".join([*lines, one_line(tally(memory.results(site)), _LONGEST)])
