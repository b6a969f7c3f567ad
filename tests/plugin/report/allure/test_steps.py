import io

from PIL import Image

from pytest_webagent.plugin.report.allure.steps import _marked, clipped


def test_the_target_is_marked_and_a_wild_aim_is_not(tmp_path):
    Image.new("RGB", (200, 100), "white").save(path := tmp_path / "000.jpg")
    wild = [[1e300, 0, 0, 0], [float("nan"), 0, 0, 0], [0, float("-inf"), 0, 0]]
    image = Image.open(io.BytesIO(_marked(path, [*wild, [50, 40, 60, 20]]))).convert("L")
    assert image.getpixel((80, 38)) < 128 < image.getpixel((80, 50))
    assert image.getpixel((5, 5)) > 240


def test_a_long_text_keeps_both_ends_and_says_what_is_missing():
    assert clipped("start" + "." * 1000 + "end\x1b!", 10) == (
        "start [1,000 characters left out] end\\x1b!"
    )
