import argparse
import ast
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pytest_webagent.cli import COMMANDS
from pytest_webagent.settings import FrontEnd, Settings
from tests.support.model_server import ModelServer

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]
TOKENS = {page: MarkdownIt().enable("table").parse(page.read_text()) for page in PAGES}


def blocks(language, pages=PAGES):
    return [t.content for p in pages for t in TOKENS[p] if t.type == "fence" and t.info == language]


def commands(program):
    """The arguments of each use of it in a shell block."""
    for line in "".join(blocks("sh")).replace("\\\n", " ").splitlines():
        for part in re.split(r" && | \| | > ", line):
            words = shlex.split(part, comments=True)
            if program in words:
                yield words[words.index(program) + 1 :]


def anchors(page):
    tokens = TOKENS[page]
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    reached, broken = set(), []
    for page in PAGES:
        inline = (child for token in TOKENS[page] for child in token.children or ())
        for link in filter(None, (t.attrGet("href") or t.attrGet("src") for t in inline)):
            if "://" not in link:
                path, _, anchor = link.partition("#")
                target = (page.parent / path).resolve() if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append((page.name, link))
                reached |= {target} if page == PAGES[0] else set()
    assert broken == []
    assert set(ROOT.glob("docs/*.md")) - reached == set()


def test_every_flag_exists():
    flags = {FrontEnd.PYTEST.flag(each.name) for each in Settings.offered_by(FrontEnd.PYTEST)}
    named = set(re.findall(r"--webagent-[a-z-]*[a-z]", "".join(p.read_text() for p in PAGES)))
    assert named - {"--webagent-x"} == flags


@pytest.mark.parametrize("words", list(commands("webagent")), ids=" ".join)
def test_a_command_is_understood(words):
    assert words[0] in COMMANDS
    parser = argparse.ArgumentParser()
    import_module(f"pytest_webagent.cli.{words[0]}").add_arguments(parser)
    assert parser.parse_known_args(words[1:])[1] == []


def test_python_examples_parse_and_import_only_public_names():
    for node in (node for block in blocks("python") for node in ast.walk(ast.parse(block))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pytest_webagent"):
            assert node.module in ("pytest_webagent", "pytest_webagent.toolkit")
            assert {each.name for each in node.names} <= set(import_module(node.module).__all__)


SITE = """
import pytest
from tests.support.site import Site

PAGE = '''<button onclick="this.after('Welcome'); cart.innerText = 1">Go</button><p id=cart>0'''

@pytest.fixture
def shop_url():
    with Site() as site:
        yield site.page("/", PAGE)

@pytest.fixture
def page(webagent_page):
    return webagent_page
"""


def press_the_button(request):
    """A script in a model's place."""
    if "How many items" in request.text:
        return """send_msg_to_user('{"items": 0}')"""
    page = request.text.rpartition("RootWebArea")[2]
    button = re.search(r"\[(\d+)\] button '(Go|Click Me!|ONE)'", page)[1]
    return "send_msg_to_user('Done')" if "Welcome" in page else f"click('{button}')"


def test_the_example_tests_pass(project):
    sources = {"readme": PAGES[0], "tests": ROOT / "docs/tests.md"}
    project.write(conftest=SITE)
    project.write(**{f"test_{n}": "\n".join(blocks("python", [p])) for n, p in sources.items()})
    shutil.copytree(ROOT / "tests" / "support", project.path / "tests" / "support")
    with ModelServer(press_the_button) as server:
        model = "--webagent-model=openai/script", f"--webagent-base-url={server.url}"
        result = project.run(*model, "--ignore=tests")
    result.assert_outcomes(passed=12)
