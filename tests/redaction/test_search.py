import base64
import json
import string
import textwrap
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.redaction.mask import Mask, replaced
from pytest_webagent.redaction.search import spelled

KEY = "Zq7xK9mPw2Lr5t"
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
SECRETS = st.text(string.ascii_letters + string.digits + '?>~&"/é', min_size=6, max_size=30)


def hide(secret, text):
    return Mask({"s": secret}, {}).hide(text)


@SEEDED
@given(SECRETS, st.binary(max_size=7), st.binary(max_size=7), st.booleans())
def test_base64_is_masked_at_any_alignment_and_can_be_written_again(secret, left, right, urlsafe):
    encode = base64.urlsafe_b64encode if urlsafe else base64.b64encode
    text = encode(left + secret.encode() + right).decode()
    mask = Mask({"s": secret}, {})
    around = len(left) // 3 * 4 + len(right) // 3 * 4 + 4
    for written in (text, text.rstrip("="), quote(text, safe="")):
        assert mask.carried_secrets(f"a={written};") == ["s"]
    assert len(mask.hide(text).replace("{{s}}", "")) <= around
    again = replaced(text, mask.findings(text), lambda found: spelled(found.form, secret))
    assert base64.urlsafe_b64decode(again + "==") == left + secret.encode() + right


@pytest.mark.parametrize("lead", range(50, 58))
def test_base64_is_masked_across_a_line_break(lead):
    lines = base64.encodebytes(b"." * lead + KEY.encode()).decode()
    for text in (lines, lines.replace("\n", "\r\n"), lines.replace("\n", " "), json.dumps(lines)):
        assert Mask({"s": KEY}, {}).carried_secrets(text) == ["s"]
        assert hide(KEY, text).rstrip('\\rn"\r\n ').endswith("{{s}}")


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        (KEY, KEY.encode().hex().upper(), "{{s}}"),
        (KEY, KEY.encode().hex(":"), "{{s}}"),
        (KEY, textwrap.fill(KEY.encode().hex(" "), 20), "{{s}}"),
        (KEY, "%" + KEY.encode().hex("%"), "%{{s}}"),
        (KEY, KEY.encode().hex()[:20], "{{s}}"),
        (KEY, base64.b64encode(KEY.encode()).decode()[:14] + "…", "{{s}}…"),
        ("4821", "pin NDgyMQ==, not ndgymq==", "pin {{s}}, not ndgymq=="),
        (KEY, "Key Zq7xK9mPw2.", "Key {{s}}."),
        (KEY, "?k=K9MPW2LR5T&", "?k={{s}}&"),
        (KEY, "ab7xK9mPw2Lcd", "ab{{s}}cd"),
        (KEY, "Zq7xK9...", "{{s}}..."),
        (KEY, "••••••w2Lr5t", "••••••{{s}}"),
        (KEY, "Zq7x…r5t or Zq **** Lr5t", "{{s}}…{{s}} or {{s}} **** {{s}}"),
        ('a&b<9 Kx"7Qz/41', "a&amp;b&lt;9 Kx&quot;7Q a%26b%3C9+Kx%227Q", "{{s}} {{s}}"),
        ("hunter2-Secret", "hunter2-Se", "{{s}}"),
        ("marmaladetoast", "marmaladet", "{{s}}"),
        ("password123", "password12", "{{s}}"),
        ("correct-horse-battery", "correct-ho, horse-battery", "{{s}}, {{s}}"),
        ("4111222233334444", "4111222233 4111 **** **** 4444", "{{s}} {{s}} **** **** {{s}}"),
    ],
)
def test_an_encoding_or_a_telling_part_is_masked(secret, text, shown):
    assert hide(secret, text) == shown == hide(secret, shown)


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("password123", "Password * Forgot your password? Password... id_password1 passwords 123"),
        ("correct-horse-battery", "The correct horse has a battery. correct… horse-drawn"),
        ("correct horse battery staple", "Pick the correct horse, then a battery."),
        ("administrator1", "Administrator, administrators"),
        ("my-test-password", "/reset-password, test-pass"),
        ("test-user-password", "Hello test-user"),
        ("integrationtestpassword", "An integration test"),
        ("Summer2024!", "Summer 2024, summer sale"),
        ("ada@example.com", "bob@example.com at example.com"),
        (f"https://hooks.chat.test/{KEY}", "https://hooks.chat.test/help"),
        (f"sk_test_{KEY}", "Keys start with sk_test_."),
        ("Test1234567890", "0123456789abcdef"),
        ("4111222233334444", "Card •••• 4444, order 9411122223"),
        ("1234", "31 32 33 34 31323334"),
        (KEY, "Zq7x, r5t… Zq7xK9m"),
    ],
)
def test_words_that_a_secret_shares_with_the_page_stay(secret, text):
    assert hide(secret, text) == text


def test_a_part_is_shown_but_not_carried():
    mask = Mask({"s": KEY}, {})
    assert (mask.shows_secret(KEY[:10]), mask.carried_secrets(KEY[:10])) == (True, [])


PIECES = [KEY, KEY[:10], KEY.encode().hex(), base64.b64encode(KEY.encode()).decode(), "{{s}}"]


@SEEDED
@given(
    st.lists(st.sampled_from([*PIECES, " ", "İ", "mug " * 230, "." * 700]), max_size=12),
    st.integers(50, 1500),
)
def test_a_stream_is_masked_as_the_whole_text_is(pieces, size):
    text, mask = "".join(pieces), Mask({"s": KEY}, {})
    chunks = (text[at : at + size] for at in range(0, len(text), size))
    assert "".join(mask.hide_stream(chunks)) == mask.hide(text)
    assert KEY[:10] not in mask.hide(text)
