import base64
import gzip
import json
from urllib.parse import quote, urlencode

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.browser.network.hosts import is_same_origin
from pytest_webagent.browser.network.leaks import LeakDetector

ENCODINGS = (
    lambda text: urlencode({"a": text}).encode(),
    lambda text: json.dumps({"a": text}).encode(),
    lambda text: base64.b64encode(f"ada:{text}".encode()),
    lambda text: gzip.compress(text.encode()),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text('abXY019&+/"é', min_size=5, max_size=20).map("Q7{}".format))
def test_a_secret_is_found_in_each_encoding(secret):
    leaks = LeakDetector({"word": secret})
    assert leaks.in_request(f"https://cdn.example/x{quote(secret)}x", {}, b"", static=True)
    assert all(leaks.in_body(encode(secret)) for encode in ENCODINGS)
    assert not any(leaks.in_body(encode("nothing much")) for encode in ENCODINGS)


def test_a_common_secret_counts_only_as_a_value_and_after_it_was_typed():
    leaks = LeakDetector({"a": "admin", "b": "password", "c": "202401"})

    def found(path, **options):
        return leaks.in_request(f"https://cdn.example{path}", {}, b"", **options)

    told = ["/?user=admin", "/?q=it+is+admin.", "/?pin=202401", "/got/password"]
    chance = ["/admin/a", "/admin.css", "/?t=20240131", "/?password=x", "/?to=%2Fadmin%2F"]
    assert not any(map(found, told))
    leaks.typed = True
    assert list(filter(found, told + chance)) == told
    assert not found("/app.js?theme=admin", static=True)
    assert all(leaks.in_body(encode("admin")) for encode in ENCODINGS)
    assert not leaks.in_body(b'{"password": "other", "page": "/admin/"}')


def test_an_origin_includes_its_sockets_and_its_upgrade_to_https():
    same = ["http://SHOP.example:80/a", "ws://shop.example", "https://shop.example"]
    others = ["http://shop.example:81", "https://shop.example:80", "http://a.shop.example"]
    others += ["http://shop.example@far.example", "http://far.example\\@shop.example", "data:,"]
    assert [url for url in same + others if is_same_origin(url, "http://shop.example/")] == same
    assert not is_same_origin("http://shop.example", "https://shop.example")
