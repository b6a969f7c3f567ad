import pytest

TEXT = "We use cookies to improve your experience."


def banner(text, *labels, attributes="style='position:fixed; bottom:0'"):
    tell = "fetch('/answer?label=' + this.textContent); this.closest('section').remove()"
    buttons = "".join(f'<button onclick="{tell}">{label}</button>' for label in labels)
    return f"<section {attributes}><p>{text}</p><div>{buttons}</div></section>"


def answers(site):
    return [request.query["label"] for request in site.requests if request.path == "/answer"]


@pytest.mark.parametrize(
    ("html", "answer"),
    [
        (banner(TEXT, "Accept all", "Settings", "Reject all"), "Reject all"),
        (banner(TEXT, "Accept", "Accept only necessary"), "Accept only necessary"),
        (banner(TEXT, "Got it!", attributes="id=cookie-notice"), "Got it!"),
        (banner("Wir verwenden Cookies.", "Alle akzeptieren", "Ablehnen"), "Ablehnen"),
        (f"<p><template shadowrootmode=open>{banner(TEXT, 'OK', 'Deny')}</template></p>", "Deny"),
    ],
    ids=["decline", "necessary", "notice", "german", "shadow"],
)
async def test_a_banner_is_dismissed_by_declining_where_it_can_be(visit, site, html, answer):
    v = await visit(f"<h1>Shop</h1>{html}", dismiss_cookie_banners=True)
    assert (v.snapshot.text, answers(site)) == ("Shop", [answer])


async def test_a_banner_in_a_foreign_frame_or_one_that_comes_later(visit, site, other_site):
    frame = other_site.page("/", banner(TEXT, "Accept", "Decline", attributes=""))
    v = await visit(f"<iframe src={frame}></iframe>", dismiss_cookie_banners=True)
    await v.page.evaluate(
        "h => document.body.insertAdjacentHTML('beforeend', h)", banner(TEXT, "OK")
    )
    await v.look()
    assert (v.snapshot.text, answers(other_site), answers(site)) == ("", ["Decline"], ["OK"])


async def test_nothing_else_is_ever_answered(visit, site):
    others = [
        banner("Sign in to go on. We use cookies to remember you.", "OK", "No thanks"),
        banner("Confirm the payment? This site uses cookies.", "Accept", "Decline"),
        banner("Delete your account and its cookie preferences?", "OK", "Reject"),
        banner(f"{TEXT}<input type=password>", "OK"),
        banner("Add chocolate cookies to the basket?", "OK", "No thanks"),
        banner("Accept the invitation?", "Accept", "Decline"),
        banner(f"A proposal: {TEXT}", "Accept", "Reject", attributes=""),
    ]
    await visit("".join(others), dismiss_cookie_banners=True)
    assert answers(site) == []


async def test_banners_stay_unless_asked(visit):
    assert TEXT in (await visit(banner(TEXT, "Reject all"))).tree
