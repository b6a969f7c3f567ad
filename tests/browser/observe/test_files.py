"""The text of a PDF that a link opens, which one browser downloads and the other shows."""

import random

import pytest

from pytest_webagent.browser.observe.files import pdf_lines
from tests.support.browsing import on
from tests.support.site import Reply


def pdf(*pages):
    """A PDF with one page for each text."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for text in pages:
        shown = " ".join(f"({line}) Tj 0 -20 Td" for line in text.splitlines())
        content = f"BT /F 12 Tf 50 700 Td {shown} ET"
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF"
    return (file + table + trailer).encode()


@pytest.mark.parametrize(
    "chosen", ["launcher", pytest.param("full_launcher", marks=pytest.mark.slow)], indirect=True
)
async def test_a_pdf_is_read_without_its_secrets_while_it_is_open(play, site):
    minutes = pdf("Present: four\nKey Zq7xK9mPw2Lr5t", "Closed at noon")
    site.page("/minutes.pdf", Reply(minutes, content_type="application/pdf"))
    site.page("/next", "<iframe src=/minutes.pdf></iframe>")
    episode = await play(
        "<a href=/minutes.pdf target=_blank>Minutes</a>",
        on("Minutes"),
        *("goto('/minutes.pdf#page=2')", "goto('/')", "goto('/next')"),
        secrets={"key": "Zq7xK9mPw2Lr5t"},
    )
    _, opened, later, left, framed = (step.observation.tree for step in episode.steps)
    assert [line.strip() for line in opened.splitlines()[-5:]] == [
        "page '1 of 2'",
        "StaticText 'Present: four'",
        "StaticText 'Key {{key}}'",
        "page '2 of 2'",
        "StaticText 'Closed at noon'",
    ]
    assert ("Present" in later, "Closed" in later, "Closed" in left) == (False, True, False)
    assert "Present" in framed
    assert "Zoom" not in opened
    assert [step.error for step in episode.steps] == [None] * 5


def test_a_long_pdf_says_how_to_read_on():
    lines = pdf_lines(pdf("One", "", "Three", "Four"), 1, 60, str)
    assert [line.name for line in lines] == [
        *("1 of 4", "One", "2 of 4", "this page has no text"),
        "to read on, open the PDF's address with #page=3 at its end",
    ]


def test_a_damaged_pdf_is_a_note_and_never_an_error():
    whole, rng = pdf("One", "Two"), random.Random(0)
    assert "damaged" in pdf_lines(b"<html>Sign in", 1, None, str)[0].name
    for _ in range(30):
        start = rng.randrange(len(whole))
        lines = pdf_lines(whole[:start] + rng.randbytes(9) + whole[start + 20 :], 1, None, str)
        assert {line.role for line in lines} <= {"page", "StaticText", "note"}
