import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pytest_webagent.core.episode import ModelCall, PageChange
from pytest_webagent.core.model import Usage
from pytest_webagent.core.task import Task
from pytest_webagent.results.trace import write_trace
from tests.support.episodes import play

DOCS = (Path(__file__).parents[2] / "docs" / "trace.md").read_text()
PAGE = """<ul><li>Mug <button onclick="confirm('Sure?'); fetch('/buy')">Buy</button>
<li><b>Pot</b> <button onclick="fetch('/buy')">Buy</button></ul><iframe srcdoc="<canvas></canvas>
<a href=/done target=_blank>On</a><a href=/done target=_blank>On</a>"></iframe>"""


class Agent:
    async def act(self, observation):
        named = {element.name or element.role: element for element in observation.elements}
        first = next((each for each in observation.elements if each.name == "Buy"), None)
        steps = [
            lambda: f"click('{first.id}')",
            lambda: "click('ok')",
            lambda: f"click('{named['Buy'].id}')",
            lambda: f"mouse_click{named['canvas'].box.center}",
            lambda: f"click('{named['On'].id}')",
            lambda: "send_msg_to_user('Done')",
        ]
        return steps[observation.step]()


def documented():
    """For each section's anchor, its fields, each with the section that describes its value."""
    sections = {}
    for title, body in re.findall(r"^## (.+)\n([^#]+(?:(?<!\n)#[^#]+)*)", DOCS, re.MULTILINE):
        sections[title.lower().replace(" ", "-")] = {
            name: next(iter(re.findall(r"\]\(#(.+?)\)", meaning)), None)
            for names, meaning in re.findall(r"^\| (`.+?) \| (.+) \|$", body, re.MULTILINE)
            for name in re.findall(r"`(\w+)`", names)
        }
    return sections


async def test_the_docs_name_every_field_of_a_trace_and_no_other(launcher, site, tmp_path):
    site.page("/done", "Done")
    task = Task("Go", site.page("/", PAGE), check={"text": "Done", "url": "/done"})
    episode = await play(task, Agent, launcher=launcher)
    call = ModelCall(step=0, prompt="", reply="", usage=Usage(), seconds=0, live=True)
    change = PageChange(step=0, recorded_url="", recorded_tree="")
    write_trace(tmp_path, "id", replace(episode, calls=(call,), changes=(change,)))
    sections, found = documented(), defaultdict(set)

    def visit(value, section):
        for each in value if isinstance(value, list) else [value]:
            found[section].update(each)
            for name, inner in each.items():
                if described_in := sections[section].get(name):
                    visit(inner, described_in)

    visit(json.loads((tmp_path / "trace.json").read_text()), "the-trace")
    assert found == {section: set(fields) for section, fields in sections.items()}
