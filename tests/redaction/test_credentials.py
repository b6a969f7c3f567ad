import base64
import json

import pytest

from pytest_webagent import Action, Task
from pytest_webagent.core.errors import ActionError, InputError
from pytest_webagent.redaction import in_context, secrets_of
from pytest_webagent.redaction.mask import Mask

KEY = "Zq7xK9mPw2Lr5t"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.c2lnbmVk"


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def mask_of(url="http://shop.test/", goal="Look", **settings):
    return Mask(secrets_of(Task(goal, url, **settings)), {})


@pytest.mark.parametrize(
    ("url", "hidden"),
    [
        ("http://ada:p%40ss%2Fword@a.test/", {"url.password": "p@ss/word"}),
        (f"http://{KEY}@a.test/", {"url.user": KEY}),
        (f"http://a.test/?q=mug&apiKey={KEY}", {"url.apikey": KEY}),
        (f"http://a.test/?key={KEY}#/in?id_token=t0ken", {"url.key": KEY, "url.id_token": "t0ken"}),
        (f"http://a.test/a;jsessionid={KEY}/b", {"url.jsessionid": KEY}),
        (f"http://a.test/?next=%2Fin%3Ftoken%3D{KEY}%26a%3D1", {"url.token": KEY}),
        (f"http://a.test/?t={JWT}", {"url.t": JWT}),
        ("http://a.test/?sig=a1&sig=b2", {"url.sig": "a1", "url.sig.2": "b2"}),
        ("http://ada@a.test/?q=mug&author=ada&key=PROJ-12&code=SUMMER2024&token=&auth=1", {}),
    ],
)
def test_the_credentials_of_an_address(url, hidden):
    assert secrets_of(Task("Look", url)) == hidden


@pytest.mark.parametrize(
    ("headers", "hidden"),
    [
        ({"Authorization": f"Bearer {KEY}"}, {"header.authorization": KEY}),
        ({"authorization": f"Token {KEY}"}, {"header.authorization": KEY}),
        ({"Authorization": basic(f"ada:{KEY}")}, {"header.authorization": KEY}),
        ({"X-API-Key": "swordfish"}, {"header.x-api-key": "swordfish"}),
        ({"X-Gate": KEY * 2}, {"header.x-gate": KEY * 2}),
        ({"Cookie": f"theme=dark; session={KEY}"}, {"cookie.session": KEY}),
        ({"Accept-Language": "en", "X-Team": "blue", "X-Request-Id": KEY * 2}, {}),
        ({"User-Agent": "Robot/1.2.3-abcdefghijklm", "Cookie": "lang=en"}, {}),
    ],
)
def test_the_credentials_of_headers_wherever_they_are_given(headers, hidden):
    options = {"extra_http_headers": headers}
    assert secrets_of(Task("Look", "http://a.test", headers=headers)) == hidden
    assert secrets_of(Task("Look", "http://a.test", context_args=options)) == hidden
    assert secrets_of(in_context(Task("Look", "http://a.test"), options)) == hidden


def test_a_stored_login_is_masked_but_may_go_where_the_browser_sends_it(tmp_path):
    cookies = {"sessionid": KEY, "_ga": "GA1.2.1234567890.1700000000", "auth": "guest"}
    stored = {"name": "user", "value": json.dumps({"name": "ada", "tokens": {"access": JWT}})}
    state = {
        "cookies": [{"name": name, "value": value} for name, value in cookies.items()],
        "origins": [{"localStorage": [stored]}],
    }
    (path := tmp_path / "state.json").write_text(json.dumps(state))
    login = {"http_credentials": {"username": "ada", "password": "hunter2"}}
    mask = mask_of(storage_state=path, context_args=login)
    text = f"ada guest GA1.2.1234567890.1700000000 {KEY} {JWT} hunter2"
    assert mask.hide(text) == (
        "ada guest GA1.2.1234567890.1700000000 {{cookie.sessionid}} {{storage.access}} "
        "{{http.password}}"
    )
    assert mask.carried_secrets(text) == ["http.password"]


def test_a_short_or_common_value_is_masked_only_after_its_label():
    url = "http://admin:admin@shop.test/admin?auth=google&pin=12"
    mask = mask_of(url, headers={"Authorization": "Bearer secret"})
    assert mask.hide(url) == (
        "http://admin:{{url.password}}@shop.test/admin?auth={{url.auth}}&pin={{url.pin}}"
    )
    assert mask.hide(f"""{basic("admin:admin")} Bearer secret {{"pin": "12"}}""") == (
        'Basic {{url.password}} Bearer {{header.authorization}} {"pin": "{{url.pin}}"}'
    )
    harmless = "Django admin: 12 secret pins. Sign in with Google. pin=123"
    assert mask.hide(harmless) == mask.hide_entry(harmless) == harmless
    assert (
        mask_of("http://a.test/?token=swordfish").hide("It is swordfish") == "It is {{url.token}}"
    )


@pytest.mark.parametrize("secrets", [{}, {"mine": "a/b+c9Xk"}])
def test_the_agent_can_return_to_the_start_address_and_take_it_nowhere_else(secrets):
    url = "http://ada:p%40ssw0rd@shop.test:81/in?token=a%2Fb+c9Xk"
    mask = mask_of(url, secrets=secrets)
    shown = mask.hide(url)
    query = shown.partition("?")[2]

    def opened(address, here=""):
        return mask.reveal(Action("goto", address), here).arguments["url"]

    assert (shown.count("{{"), opened(shown)) == (2, url)
    assert opened(f"/b?{query}", shown) == "/b?token=a%2Fb+c9Xk"
    for address in (
        shown.replace(":81", ":82"),
        shown.replace("http:", "https:"),
        shown.replace("shop.test:81", "shop.test:81@other.test"),
        f"http://other.test\\@shop.test:81/?{query}",
        f"//other.test/?{query}",
        f"/search?q={query.partition('=')[2]}",
    ):
        assert opened(address, shown) == address
    assert opened(f"/b?{query}", "http://other.test/") == f"/b?{query}"


def test_an_undeclared_credential_is_typed_only_if_the_goal_states_it():
    url, typing = f"http://ada:{KEY}@shop.test/", Action("fill", "3", "{{url.password}}")
    assert mask_of(url, f"Sign in with {KEY}").reveal(typing).arguments["value"] == KEY
    with pytest.raises(ActionError, match="cannot be typed"):
        mask_of(url).reveal(typing)


@pytest.mark.parametrize(
    "url",
    [
        *[f"htp://ada:{KEY}@a.test", f"ada:{KEY}@a.test", f"http://ada:a#{KEY}@a.test"],
        *[f"http://ada:a/b@{KEY}@a.test:x", f"a.test/?token={KEY}", f"http://[a:{KEY}@a.test"],
    ],
)
def test_a_refused_address_is_quoted_without_its_credentials(url):
    with pytest.raises(InputError, match=r"a\.test") as caught:
        Task("Look", url)
    assert KEY not in str(caught.getrepr(funcargs=True)).rpartition("self = ")[2]


def test_a_tasks_repr_holds_no_secret():
    task = Task("Type hunter2", f"http://a.test/?token={KEY}", secrets={"pin": "hunter2"})
    assert repr(task).startswith(
        "Task(goal='Type {{pin}}', url='http://a.test/?token={{url.token}}'"
    )
