import io
import json
import sys
import zipfile

import pytest
from PIL import Image

from pytest_webagent.benchmarks.gaia import ATTACHMENT_URL, Gaia, matches
from pytest_webagent.benchmarks.gaia.attachments import text_of
from pytest_webagent.core.errors import InputError
from tests.support.episodes import play

_PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /Contents 4 0 R /Resources <</Font <</F <</Subtype /Type1
/BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 28>> stream
BT /F 9 Tf (Nine mugs) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("$1,200.0", "1200", True),
        ("1200 km", "1200", False),
        ("Sea Gull!", "seagull", True),
        ("the seagull", "seagull", False),
        ("A; 2.0", "a, 2", True),
        ("2, a", "a, 2", False),
        ("a., 2", "a, 2", False),
        ("a", "a, 2", False),
        ("1000", "1,000", False),
        ("no idea", "Infinity", False),
    ],
)
def test_numbers_lists_and_strings_each_have_their_rule(answer, expected, right):
    assert matches(answer, expected) is right


def test_documents_in_an_archive_become_text(tmp_path):
    import docx
    import openpyxl
    import pptx

    book, document, slides = openpyxl.Workbook(), docx.Document(), pptx.Presentation()
    book.active.append(["mug", None, 4])
    book.active["A1"].fill = openpyxl.styles.PatternFill("solid", fgColor="00FF00")
    document.add_paragraph("Dear Ada")
    document.add_table(1, 2).cell(0, 1).text = "cup"
    slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = "Teapots"
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in {"a.xlsx": book, "b.docx": document, "c.pptx": slides}.items():
            content.save(file := io.BytesIO())
            archive.writestr(name, file.getvalue())
        archive.writestr("d.PDF", _PDF)
        archive.writestr("__MACOSX/._d.PDF", b"\0\5\x16\7")
        archive.writestr("e.mp3", b"ID3\0")
    assert list(filter(None, text_of(tmp_path / "all.zip").splitlines())) == [
        *("# File a.xlsx", "## Sheet Sheet", "mug [fill #00FF00]\t\t4"),
        *("# File b.docx", "Dear Ada", "\tcup"),
        *("# File c.pptx", "## Slide 1", "Teapots"),
        *("# File d.PDF", "## Page 1", "Nine mugs"),
        *("# File e.mp3", "(no text)"),
    ]


def attaching(folder, name, start_url="http://start.invalid"):
    row = {"task_id": "q", "Question": "How many?", "Final answer": "7", "file_name": name}
    (folder / "metadata.jsonl").write_text(json.dumps(row))
    benchmark = Gaia(str(folder), start_url, hint=False)
    tasks = benchmark.tasks(["q"], None)
    benchmark.check_sites(tasks)
    return tasks[0]


def test_an_attachment_that_cannot_be_used_stops_the_run_before_it_starts(tmp_path, monkeypatch):
    (tmp_path / "secret.txt").write_text("private")
    (folder := tmp_path / "data").mkdir()
    with pytest.raises(InputError, match=r"attachment of q is missing.*data.secret\.txt"):
        attaching(folder, "../secret.txt")
    (folder / "a.xlsx").write_text("not a workbook")
    with pytest.raises(InputError, match=r"a\.xlsx cannot be read"):
        attaching(folder, "a.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[gaia\]'"):
        attaching(folder, "a.xlsx")


async def test_a_long_text_is_a_page_and_a_picture_is_in_the_goal(tmp_path, launcher, site):
    class Reader:
        async def act(self, seen):
            if ATTACHMENT_URL in seen.goal and not seen.step:
                return f"goto({ATTACHMENT_URL!r})"
            return (
                f"send_msg_to_user('{7 * ('<b>7 tassés' in seen.tree or len(seen.goal_images))}')"
            )

    (tmp_path / "long.txt").write_text("<b>7 tassés\n" + "and more\n" * 1000, encoding="utf-8")
    Image.new("RGB", (2, 2)).save(tmp_path / "mugs.png")
    for name in ("long.txt", "mugs.png"):
        task = attaching(tmp_path, name, site.page("/", "Search"))
        episode = await play(task, Reader, launcher=launcher)
        assert episode.passed
        assert episode.final.action_help.endswith(f"Files that you can upload: {name}")
