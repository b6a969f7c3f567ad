import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.checks.matching import equal, in_answer, in_page, same_place
from pytest_webagent.core.checks.tokens import normal

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def contains(expected, found):
    return in_page([expected], found)[0]


def cases(right, wrong):
    rows = [(*pair, True) for pair in right] + [(*pair, False) for pair in wrong]
    return pytest.mark.parametrize(("expected", "found", "holds"), rows)


@cases(
    [
        *[("Paris", text) for text in ("paris", " Paris.\n", '"Paris".', "**Paris**", "“Paris”")],
        *[("12.50", text) for text in ("$12.5", "$12.50", "12.50.", "12,50 €", "12.5 USD")],
        *[("$12.50", "12.5"), ("1,000 items", "1000 items"), ("5%", "5 percent")],
        *[("1234.50", t) for t in ("1,234.50", "1.234,50", "1 234,50 €", "CHF 1'234.5")],
        *[("0", "$0.00"), ("0", "0."), ("1000", "1,000"), ("$5", "5"), ("007", "007")],
        *[("-3", "\u22123"), ("0.5", ".5"), ("-5", "-$5"), ("Straße", "STRASSE")],
    ],
    [
        *[("Paris", text) for text in ("", "not Paris", "Paris or Rome", "Parisian")],
        *[("0", "10"), ("0", ""), ("007", "7"), ("7", "007"), ("3", "-3"), ("5", ".5")],
        *[("$5", "€5"), ("5", "5%"), ("1", "1 2"), ("1", "1,000"), ("125", "12,5"), ("*", "")],
        *[("3.10", "3.1"), ("3.1", "3.10"), ("12", "12.0"), ("$5", "$5 million"), ("5", "5k")],
        *[("USD 5", "5 CAD"), ("v 3.10", "v 3.1")],
        ("9007199254740993", "9007199254740992"),
        ("-" + "1" * 40, "-" + "1" * 39 + "2"),
    ],
)
def test_equal(expected, found, holds):
    assert equal(expected, found).holds is holds


@cases(
    [
        *[
            ("12.50", t)
            for t in ("It is $12.50.", "12.5 dollars", "12,50 €", "_12.50_", "USD 12.50")
        ],
        *[("1", t) for t in ("Cart (1)", "1 item", "Items: 1.", "1,2,3", "0,1,2", "x - 1", "1kg")],
        *[("$12", "costs $12.00"), ("1234", "1,234 rows"), ("-3", "it is -3")],
        *[("blue mug", "The BLUE\n mug!"), ("Ada", "Ada's"), ("007", "agent 007."), ("1", "共1件")],
        *[("東京", "首都は東京です"), ("C++", "in C++."), ("a@b.com", "Mail a@b.com.")],
        *[("12 kg", "12kg"), ("café", "cafe\u0301"), ("mug", "m\u00adug")],
        *[("1.2.3", "is 1.2.3."), ("#12", "order #12"), ("10-20", "10\u201320"), ("€5", "5 €")],
    ],
    [
        *[("1", t) for t in ("10", "21", "1.5", "0.1", ".1", "-1", "1,000", "A1", "1,50 €", "")],
        *[("12.50", t) for t in ("112.50", "12.505", "-$12.50", "$-12.50", "1,012.50", "12.50.1")],
        *[("no", "not known"), ("can", "I can't"), ("correct", "incorrect"), ("7", "007")],
        *[("$5", "5 items"), ("$5", "$50"), ("$5", "€5"), ("7", "7f3a"), ("2", "v1.2")],
        *[("Python 3.1", "Python 3.10"), ("order 12", "order 123"), ("1.2", "1.2.3")],
        *[("000", "1,000"), ("a@b.com", "ba@b.com"), ("कम", "कमी"), ("-3", "3"), ("50", "12,50")],
    ],
)
def test_contains(expected, found, holds):
    assert contains(expected, found).holds is holds


def table(rows):
    """Each row is a value, and then the texts to look for it in, with "|" between."""
    split = ([cell.strip() for cell in row.split("|")] for row in rows.strip().split("\n"))
    return [
        (value, text.replace("¶", "\n").replace("→", "\t"))
        for value, *texts in split
        for text in texts
    ]


@cases(
    table("""
    12 | Total: 12 | 12 items | 12-inch | ORD-12 | 12 m | 12 may be right | 12→% of total | 12/month
    5 | 5 kg | 5 km | 5 stars | 5 months | from 7 to 5 | Order 5 - 3 items | 5 150 each
    4.5 | 4.5/5 | 4.5 out of 5
    1998 | on March 3, 1998
    $5 | 5 USD | USD5 | US$5.00 | 5 dollars | 2 $5 notes | $5/month | $5, 10% off | $→5
    $5 million | It raised $5 million.
    5% | 5 % off | 5 per cent
    1250 | 1 250 | 1,250 | 1\u202f250
    125000 | 1,25,000 | 125 000
    1,000 items | 1000 items
    Total $12.50 | Total $12.5
    2025-12-01 | on 2025-12-01. | 2025-12-01T10:00 | 2025-12-01/2025-12-05
    9:30 | at 9:30am | 9:30-11:00 | 9:30:15
    December 12 | December 12, 2025
    555-1234 | (415) 555-1234
    """),
    table("""
    12 | 2025-12-01 | 12/01/2025 | 12.01.2025 | 12:30 | 10:12 | 10-12 | 12\u201314 | $10-$12 | 1/12
    12 | Dec 12 | 12 December 2025 | 12 May | between 10 and 12 | 12 1/2 | 12½ | 1.12.0 | 12.0
    5 | 5k | 5 K | 5M | 5bn | 5% | 5 percent | 5 thousand | 5 dozen | 5万 | 5 000 | 4.5/5
    $5 | $5 million | $5m | $5 M | $5B | $5-10 | 5 €, $6 | 5 $10 notes
    415 | (415) 555-1234 | 415-555-1234 | +1 415 555 1234 | 415 555 1234
    2024 | 2024-01-05
    3 | the 3rd of May | a 3-million deal | $3mm
    3.10 | Python 3.1
    costs $5 | It costs $5 million
    order 12 | order 12-345
    12-01 | 2025-12-01
    5% | -5% | 15% | 0.5% | 3-5%
    """),
)
def test_a_number_counts_only_as_a_whole_figure(expected, found, holds):
    assert contains(expected, found).holds is holds


@cases(
    table("""
    paid | Not paid¶Paid | It was not paid, and is now paid | Not only paid but sent | No, paid
    paid | Why not¶Paid | No→Paid | not shipped, paid | not shipped but paid | pre-paid
    paid | whether or not paid | Paid, not shipped | Paid: no fees due | Do not worry it is paid
    12.50 | No, it is 12.50 | No it is 12.50 | 12.50, down from 15.00 | not 99 but 12.50
    12.50 | 12.50 rather than 99 | Not 99, 12.50 | Believe it or not it is 12.50
    12.50 | not more than 12.50 | The price with no discount is 12.50 | No. 12.50
    12 | Order no. 12 | Order no 12 | Order 12 is not paid | Room 12: no
    not paid | It is not paid
    No results | No results
    invoice | Invoice: No. 12
    password | Password is incorrect
    """),
    table("""
    paid | not paid | NOT  PAID | never paid | isn't paid | wasn\u2019t paid | un-paid
    paid | not yet paid
    paid | has not been paid | hasn't yet been fully paid | no longer paid | non-paid | unpaid
    paid | cannot be paid | due rather than paid | due instead of paid | neither sent nor paid
    paid | not **paid** | not marked as "paid" | yet to be paid | Paid: no | Nothing was paid
    paid | not sent or paid | not-paid | No invoice has been paid | Paid? Not yet. | nicht paid
    12.50 | It is not 12.50, it is 99 | It isn't $12.50 | It doesn't cost USD 12.50 | ≠ 12.50
    12.50 | 99 instead of $12.50 | I don't think it is 12.50 | I don't think it's 12.50
    12.50 | not 10, 11 or 12.50 | not equal to 12.50 | 12.50? No, 99 | I could not find 12.50
    12.50 | It is not, in fact, 12.50 | not about 12.50 | It is not: 12.50
    saved | No changes saved
    -5 | It is not -5
    results | No results | without any results
    in stock | Not in stock
    支付 | 未支付
    """),
)
def test_a_negated_value_does_not_count(expected, found, holds):
    assert contains(expected, found).holds is holds


@cases(
    table("""
    12.50 | 12.50, down from 15.00 | It was 15, it is 12.50 | $12.50 or €11 | 12.50 or so
    12.50 | It costs 12.50, or 15.00 with shipping | 12.50, 3 left | Mug: 12.50¶Pot: 30¶Cup: 8
    12.50 | The prices are 10, 11, 12.50 and 13. The mug is 12.50. | It fell from 15 to 12.50
    12.50 | $12.50 (was $15) | I opened 3 pages. 12.50 | 1. Opened the shop¶2. It costs 12.50
    3 | 2 mugs, 3 teapots, 5 spoons | It comes in sizes 1, 3 and 5
    Paris | Paris, France | Yes, Paris, of course | Paris, Lyon and Nice are in France
    Paris | Done. Paris. Thanks. | It is Paris, not Rome or Oslo | You can fly to Paris or Rome
    mug | The cart holds a mug, a teapot and a spoon | I added these:¶- mug¶- teapot¶- spoon
    order placed | Opened cart, clicked checkout, order placed
    Springfield | 12 Main Street, Springfield, IL
    9:30 | 9:30 to 17:00
    docs | /usr/share/docs
    tea or coffee | Tea or coffee
    10+11+12 | 10, 11, 12 | 12, 10 or 11 | - 10¶- 11¶- 12¶- 13
    mug+teapot | mug, teapot | mug, teapot and spoon | 1. Mug¶2. Teapot
    """),
    table("""
    12.50 | 10, 11, 12.50 or 13 | 10 11 12.50 13 | 10¶11¶12.50¶13 | - $10¶- $12.50¶- $13 | 12.50, 13
    12.50 | 1. 10¶2. 12.50¶3. 13 | 12.50 or 13 | It is either 10 or 12.50. | [10, 12.50, 13]
    12.50 | Prices: $10; $12.50; $13 | It is one of:¶• 10¶• 12.50¶• 13 | 10 / 12.50 / 13
    12.50 | 10 USD, 12.50 USD, 13 USD | Maybe 10, maybe 12.50 | 10? 12.50? 13? | 10 to 12.50
    12.50 | I saw 1, 2, 3, 12.50 and 13 there | It could be 10, 11, 12.50 or 13, I am not sure
    12.50 | 12.50 is not the price | 12.50 is wrong; it is 99 | 10 € 12.50 € 13 € | $10 $12.50 $13
    3 | 3 or 4 days | Room 1, room 2, room 3 | 1. mug¶2. pot¶3. cup | 1,2,3,4
    9:30 | 9:00, 9:30, 10:00
    Paris | Paris or Rome | London, Paris, Rome | London¶Paris¶Rome | * London¶* Paris¶* New York
    Paris | The capital is Paris or Rome. | Possible answers: London, Paris, Rome
    Paris | It could be London, Paris, or Rome | "London", "Paris" and "Rome" | Oslo / Paris / Rome
    Paris | - Paris¶- Rome | a) Rome¶b) Paris¶c) Oslo
    yes | yes or no
    in stock | in stock or sold out
    10+11 | 10, 11 or 12 | 9, 10, 11, 12
    """),
)
def test_a_value_in_a_bare_list_of_guesses_does_not_count(expected, found, holds):
    assert all(in_answer(expected.split("+"), found)) is holds


@cases(
    [
        *[("/viewed", url) for url in ("/viewed", "/viewed/", "/viewed?a=1", "/viewed#top")],
        *[("/s?q=blue mug", "/s?page=2&q=blue+mug"), ("/orders/*", "/orders/7"), ("/é", "/%C3%A9")],
        *[("/#/cart", "/#/cart/"), ("", "/"), (":80/a", "/a"), ("/s?q=*", "/s?q=x")],
    ],
    [
        *[("/viewed", url) for url in ("/viewedasdf", "/viewed/1", "/x/viewed", "/?to=/viewed")],
        *[("/", "/cart"), ("/s?q=mug", "/s?q=mugs"), ("/s?q=mug", "/s"), ("/orders/*", "/orders/")],
        *[("/#/cart", "/#/"), ("/a", ":81/a"), ("/a", ".evil.test/a"), ("/a.b", "/aXb")],
        ("/s?q=a", "/s?q=a/"),
    ],
)
def test_same_place(expected, found, holds):
    assert same_place(f"http://shop.test{expected}", f"http://shop.test{found}") is holds


@quick
@given(st.text() | st.text("01.,-$a '"))
def test_a_text_equals_and_holds_itself(text):
    assert equal(text, text)
    assert not normal(text) or contains(text, text)


@quick
@given(st.integers(-(10**7), 10**7), st.integers(-(10**7), 10**7))
def test_a_price_holds_its_own_amount_and_no_other(cents, other):
    sentence = f"It costs {cents / 100:,.2f} EUR, all told."
    assert contains(str(cents / 100), sentence)
    assert contains(str(other / 100), sentence).holds is (other == cents)


@quick
@given(
    st.lists(st.integers(1, 10**6), min_size=3, max_size=12, unique=True),
    st.sampled_from([", ", "; ", " or ", "\n", "\n- ", " | "]),
    st.sampled_from(["{}", "${:,}", "{} EUR", "{} items"]),
)
def test_a_page_may_list_what_an_answer_may_not(numbers, separator, form):
    values, text = [*map(str, numbers)], separator.join(map(form.format, numbers))
    assert all(contains(value, text) for value in values)
    assert not any(in_answer([value], text)[0] for value in values)
    assert all(in_answer(values, text))


@quick
@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "1",
                    "2.5",
                    "000",
                    "$",
                    "-",
                    "/",
                    ":",
                    ",",
                    ".",
                    "(",
                    ")",
                    "+",
                    "%",
                    "k",
                    "or",
                    "not",
                    "may",
                    "x",
                ],
                " ",
                "\n",
            ]
        )
    )
)
def test_no_text_breaks_the_search(parts):
    text = "".join(parts)
    assert not in_answer(["absent", "1", text], text)[0]
