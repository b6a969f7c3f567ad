"""Follow docs/tutorial.md as a reader would, with a loopback server in the provider's place."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.model_server import ModelServer

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
PORT = "8000"


def shop_assistant(request):
    """Stand in for the model: read the price, or click the button once and then answer."""
    page = request.text.rpartition("RootWebArea")[2]
    if "Goal: What" in page:
        return "send_msg_to_user('The blue mug costs $12.50.')"
    if "Items in the cart: 0" in page:
        button = re.search(r"\[(\d+)\] button", page)[1]
        return f"click('{button}')"
    return "send_msg_to_user('The mug is in the cart.')"


def code_blocks():
    """Yield the language, text and preceding paragraph of each block after the installation."""
    text = PAGE.read_text()
    paragraph = ""
    for token in MarkdownIt().parse(text[text.index("## Start a site") :]):
        if token.type == "inline":
            paragraph = token.content
        elif token.type == "fence":
            yield token.info, token.content, paragraph
            paragraph = ""


class Reader:
    """Does what each block of the page says, in a folder of its own."""

    def __init__(self, project, monkeypatch, cleanup):
        self.project, self.monkeypatch, self.cleanup = project, monkeypatch, cleanup
        self.port = PORT
        self.result = None
        self.exit_codes = []

    def follow(self, language, text, paragraph):
        if language == "sh":
            for line in text.splitlines():
                self.run(*shlex.split(line, comments=True))
        elif language == "text":
            self.compare_output(text, paragraph)
        else:
            path = self.project.path / re.search(r"`([\w.]+)`:$", paragraph)[1]
            if language == "diff":
                old, new = (line[1:] for line in text.splitlines())
                assert old in path.read_text()
                text = path.read_text().replace(old, new)
            path.write_text(text.replace(PORT, self.port))

    def run(self, *words):
        match words:
            case "export", assignment:
                self.monkeypatch.setenv(*assignment.split("="))
            case "unset", name:
                self.monkeypatch.delenv(name)
            case "python3", *arguments:
                self.serve(arguments)
            case "pytest", *arguments:
                self.result = self.project.run(*arguments, out=False)
                self.exit_codes.append(self.result.ret)
            case "webagent", *arguments:
                program = Path(sys.executable).with_name("webagent")
                subprocess.run([program, *arguments], check=True, timeout=60)
            case _:
                raise AssertionError(f"this test cannot run {words}")

    def serve(self, arguments):
        """Start the page's web server on a free port, which then replaces the page's port."""
        command = [sys.executable, "-u", *(word.replace(PORT, "0") for word in arguments)]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.terminate)
        self.port = re.search(r"port (\d+)", server.stdout.readline())[1]

    def compare_output(self, shown, paragraph):
        """Require the shown lines in order, whatever their spacing. `...` stands for any text."""
        stated = re.search(r"exits with (\d)", paragraph)
        assert self.result.ret == (int(stated[1]) if stated else 0)
        pieces = (" ".join(piece.split()) for piece in re.split(r"\n|\.\.\.", shown))
        assert re.search(".*".join(map(re.escape, pieces)), " ".join(self.result.text.split()))


def test_the_tutorial_works_as_written(project, monkeypatch):
    with ModelServer(shop_assistant, key="your-key") as server, ExitStack() as cleanup:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("BROWSER", "true")  # So that --open shows no window.
        reader = Reader(project, monkeypatch, cleanup)
        for block in code_blocks():
            reader.follow(*block)
    assert reader.exit_codes == [0, 0, 1]
    assert len(server.requests) == 3
    assert (project.path / "broken" / "report" / "index.html").exists()
