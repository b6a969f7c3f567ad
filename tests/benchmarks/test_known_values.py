"""What benchmarks take from other libraries. A release that changes it would change a score."""

import pytest
from PIL import Image

from pytest_webagent.benchmarks.gaia.attachments import text_of
from pytest_webagent.benchmarks.miniwob.seeding import page_seed
from pytest_webagent.benchmarks.timewarp.checks import normal
from pytest_webagent.benchmarks.webarena.pictures import similarity
from pytest_webagent.benchmarks.webarena.published import word_tokens
from pytest_webagent.benchmarks.weblinx import scoring
from pytest_webagent.core.actions import Action

PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /Contents 4 0 R /Resources <</Font <</F <</Subtype /Type1
/BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 98>> stream
BT /F 9 Tf 9 90 Td (Mug) Tj 90 0 Td (12.50) Tj -90 -20 Td [(Te) -20 (a) -600 (pot)] TJ (\\351) ' ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("it is 0. that is all", "it is 0. that is all"),
        ("it is 5.", "it is 5 ."),
        ("the 'blue' mug", "the ' blue ' mug"),
        ("10\u201320 mugs\u2014blue", "10 \u2013 20 mugs \u2014 blue"),
        (
            "dr. ada's mug/cup is $1,200.50, isn't it?",
            "dr. ada 's mug/cup is $ 1,200.50 , is n't it ?",
        ),
        ('she said "no." then (b) *left*...', "she said `` no . '' then ( b ) * left * ..."),
    ],
)
def test_nltk_s_word_tokens(text, tokens):
    assert word_tokens(text) == tuple(tokens.split())


def test_pillow_s_resampling_and_greys():
    def pattern(width, height):
        values = (index * index // 7 % 256 for index in range(width * height * 3))
        return Image.frombytes("RGB", (width, height), bytes(values))

    assert similarity(pattern(16, 12), pattern(23, 9)) == pytest.approx(0.1559383713, abs=1e-9)


def test_pypdf_s_spaces_and_lines(tmp_path):
    (tmp_path / "a.pdf").write_bytes(PDF)
    assert text_of(tmp_path / "a.pdf") == "## Page 1\nMug 12.50\nTea pot\xd8"


@pytest.mark.skipif(bool(scoring.missing_requirement()), reason="weblinx is missing")
def test_sacrebleu_s_chrf():
    turn = {"intent": "say", "args": {"utterance": "Here is the blue mug."}}
    reward = scoring.reward_of(Action("send_msg_to_user", "here is a blue  cup"), None, turn)
    assert reward == pytest.approx(0.3070087936, abs=1e-9)


def test_python_s_random_bits_and_character_tables():
    assert [page_seed(seed) for seed in (0, 1, 42)] == [985772, 128037, 121958]
    assert normal("Ångström™ «Łódź» 5€ ½ \ufb01n") == "angstrom \u0142odz 5 \xbd \ufb01n"
