"""Split a text into words, numbers and marks, and work out what each number stands for."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

_DOLLARS = "usd cad aud nzd sgd hkd mxn"
_CODES = f"{_DOLLARS} eur gbp jpy cny inr krw rub chf sek nok dkk pln czk huf brl zar aed ils thb"
# For each currency mark, the currencies that it can stand for.
_CURRENCIES = {code: frozenset([code]) for code in _CODES.split()} | {
    mark: frozenset(codes.split())
    for marks, codes in {
        "$ dollar dollars": _DOLLARS,
        "€ euro euros": "eur",
        "£ pound pounds": "gbp",
        "¥ yen yuan 円 元": "jpy cny",
        "₹ rupee rupees": "inr",
        "₩": "krw",
        "₽": "rub",
        "₪": "ils",
        "₺": "try",
        "zł": "pln",
        "kč": "czk",
        "kr": "sek nok dkk",
    }.items()
    for mark in marks.split()
}
_SIGNS = "$€£¥₹₩₽₪₺"
_SCALE = re.compile(
    r"(?:hundred|thousand|[mb]illion|trillion|lakh|crore|dozen)s?|k|bn|mn|mln|mil|mio|tn|pct"
    r"|[%‰百千万萬億亿]"
)
_SHORT_SCALES = ("m", "b", "t")  # In "5 m" it is a unit, and in "5m" and "$5 m" a scale.
_MONTH = re.compile(
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
)
JOINERS = ("-", "/", ":")

# Thai, Chinese, Japanese and Korean: a word can end at any character.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
# It is slow to compile and most runs have no use for it, so `re` compiles it on first use.
_TOKEN = rf"""(?x) (?P<gap>\s*) (?:
      (?<![\w%-]) (?P<minus>-) (?=[{_SIGNS}]?\.?[0-9])
    | (?P<dotted> [1-9][0-9]{{0,2}}                     # 1.234,50 and 1.234.567
        (?: (?:\.[0-9]{{3}})+ ,[0-9]{{1,2}} | (?:\.[0-9]{{3}}){{2,}} ) (?![.,]?[0-9]) )
    | (?P<code>
        [0-9]+ (?:\.[0-9]+){{2,}}                       # A version or an address.
      | [0-9]+ {_LETTER}+ [0-9] (?:{_LETTER}|[0-9])*    # A code, where 12kg is a number and a word.
      | (?:{"|".join(_CODES.split())}) (?=[0-9]) )
    | (?P<grouped> [0-9]{{1,3}} (?: (?:,[0-9]{{2}}){{0,4}} (?:,[0-9]{{3}})+ | (?:'[0-9]{{3}})+ )
        (?![0-9]) (?:\.[0-9]+)? )
    | (?P<plain>
        (?<![0-9],) [0-9]+ , [0-9]{{1,2}} (?![.,]?[0-9])  # A decimal comma, where 1,2,3 is a list.
      | [0-9]+ (?:\.[0-9]+)?
      | (?<![\w.]) \.[0-9]+ )
    | (?P<word> {_LETTER} (?:{_LETTER}|[0-9]|(?<=[0-9])\.(?=[0-9]))* (?:'t\b)? | \S ) )
    """
_PLAIN = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2212\u2010\u2011\u2012\u2013\u2044",
    "''\"\"-----/",
    "\u00ad\u200b\u200e\u200f\u2060\ufeff",
)
# A space that does not break, or that comes before a zero, can only be a thousands separator.
_CERTAINLY_GROUPED = re.compile(
    r"(?<![\w.,:/+-])[1-9][0-9]{0,2}(?:[\u00a0\u2009\u202f][0-9]{3}| 0[0-9]{2})+(?![0-9])"
)
_PERHAPS_GROUPED = re.compile(r"(?<![\w.,:/+-])[1-9][0-9]{0,2}(?:[^\S\n\t][0-9]{3})+(?![0-9])")
_PHONE = re.compile(
    r"(?<![\w+])\+[0-9]{1,3}(?:[ -]\(?[0-9]{1,4}\)?){2,5}(?![0-9])"
    r"|\([0-9]{2,4}\) ?[0-9]{3,4}[ -][0-9]{4}|\b[0-9]{3} [0-9]{3} [0-9]{4}\b"
)
_RANGE = re.compile(rf"\bbetween [{_SIGNS}]?[0-9][0-9.,]* and [{_SIGNS}]?[0-9][0-9.,]*")
_MIXED_FRACTION = re.compile(r"(?<![\w.,/:-])[0-9]+ [1-7]/[2-8](?![0-9/])")


@dataclass(slots=True)
class Token:
    """A word, a mark or a number. A number's text has no thousands separators."""

    text: str
    gap: str
    """The space before the token: nothing, a space, or a newline after a line or a table cell."""
    value: Decimal | None = None
    """A number's signed value. None for a word, and for a code with leading zeros."""
    is_number: bool = False
    currency: frozenset[str] = frozenset()
    """The currencies that the mark beside a number can stand for."""
    figure: range | None = None
    """The tokens of the date, time, range, fraction or scaled amount that a number is part of."""

    @property
    def is_currency(self) -> bool:
        return self.text in _CURRENCIES

    @property
    def is_word(self) -> bool:
        return not self.is_number and self.text[:1].isalnum()


def normal(text: str) -> str:
    """Return a text with letter case, white space, quotes and dashes normalised."""
    return " ".join(_folded(text).split())


def readings(text: str) -> list[list[Token]]:
    """Return each way to tokenize a text. "1 250" is two numbers or one, so it gives two."""
    joined = _without_spaces(_PERHAPS_GROUPED, text)
    return [tokenize(each) for each in dict.fromkeys([text, joined])]


def tokenize(text: str) -> list[Token]:
    """Split a text into tokens, and give each number its sign, currency and larger figure."""
    text = re.sub(r"(?<=[0-9])(?=[¼-¾⅐-⅞])", " ", _without_spaces(_CERTAINLY_GROUPED, text))
    text = re.sub(r"(?<=-[0-9]{2})t(?=[0-9]{2}:)", " ", _folded(text)).rstrip()
    text = re.sub(r"(?<=[0-9]) ?per ?cent\b", "%", text)
    matches = list(re.finditer(_TOKEN, text))
    tokens = [_token(found) for found in matches]
    index_at = {found.end("gap"): index for index, found in enumerate(matches)}
    minuses = {index for index, found in enumerate(matches) if found["minus"]}
    for index, token in enumerate(tokens):
        if token.is_number:
            _read_amount(tokens, index, minuses)
            token.figure = token.figure or _figure_at(tokens, index)
            for inner in token.figure if token.figure and token.figure[0] == index else ():
                tokens[inner].figure = token.figure
    for pattern in (_PHONE, _RANGE, _MIXED_FRACTION):
        for found in pattern.finditer(text):
            inside = [index_at[place] for place in range(*found.span()) if place in index_at]
            numbers = [index for index in inside if tokens[index].is_number]
            for index in numbers:
                tokens[index].figure = range(numbers[0], numbers[-1] + 1)
    return tokens


def token_at(tokens: Sequence[Token], index: int) -> Token:
    """Return the token at an index or, beyond either end, an empty one on a line of its own."""
    return tokens[index] if 0 <= index < len(tokens) else Token("", "\n")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()


def _without_spaces(number: re.Pattern[str], text: str) -> str:
    return number.sub(lambda found: "".join(found[0].split()), text)


def _token(found: re.Match[str]) -> Token:
    """Make a token from a match of the token pattern, parsing it if it is a number."""
    space, kind = found["gap"], found.lastgroup or ""
    gap = "\n" if "\n" in space or "\t" in space else " " * bool(space)
    text = found[kind]
    if kind not in ("dotted", "grouped", "plain"):
        return Token(text, gap)
    separators = {"dotted": r"\.", "grouped": "[,']", "plain": " "}[kind]
    text = re.sub(separators, "", text).replace(",", ".")
    text = "0" + text if text.startswith(".") else text
    return Token(text, gap, None if re.match("0[0-9]", text) else Decimal(text), is_number=True)


def _read_amount(tokens: list[Token], index: int, minuses: set[int]) -> None:
    """Give a number the sign and the currency that the marks beside it state."""
    token, place = tokens[index], index - 1 - (index - 1 in minuses)
    before, after = token_at(tokens, place), token_at(tokens, index + 1)
    # A mark between two numbers belongs to the one that it is closer to, or else to the first.
    taken = token_at(tokens, place - 1).is_number and len(before.gap) <= len(token.gap)
    leads = before.is_currency and not (taken and before.gap != "\n")
    following = token_at(tokens, index + 2)
    trails = after.is_currency and not (following.is_number and after.gap and not following.gap)
    if leads or trails:
        token.currency = _CURRENCIES[before.text if leads else after.text]
        if leads and trails and after.gap != "\n":  # As in "$5 CAD".
            token.currency = token.currency & _CURRENCIES[after.text] or token.currency
    if token.value and (index - 1 in minuses or (leads and place - 1 in minuses)):
        token.value = token.value.copy_negate()


def _figure_at(tokens: list[Token], index: int) -> range | None:
    """Return the tokens of the date, range or scaled amount whose first number is at `index`."""
    token, end = tokens[index], index + 1
    while (joiner := token_at(tokens, end)).text in JOINERS and not joiner.gap:
        place = end + 1 + (token_at(tokens, end + 1).text in tuple(_SIGNS))
        if not token_at(tokens, place).is_number or tokens[end + 1].gap or tokens[place].gap:
            break
        end = place + 1
    if end == index + 3 and tokens[index + 1].text == "/" and "." in token.text:
        tokens[index + 2].figure = range(index, end)
        return None  # In "4.5/5", the first number is the rating itself.
    after = token_at(tokens, end)
    if after.text == "-" and not after.gap and _SCALE.fullmatch(token_at(tokens, end + 1).text):
        return range(index, end + 2)
    short = after.text in _SHORT_SCALES and (not after.gap or bool(token.currency))
    short |= after.text == "mm" and bool(token.currency)
    if after.gap != "\n" and (short or _SCALE.fullmatch(after.text)):
        return range(index, end + 1)
    if end > index + 1:
        return range(index, end)
    if token.currency or not re.fullmatch("[0-3]?[0-9]", token.text):
        return None
    before = token_at(tokens, index - 1)
    if token.gap == " " and _MONTH.fullmatch(before.text):
        return range(index - 1, end)
    end += after.text in ("st", "nd", "rd", "th")
    end += token_at(tokens, end).text == "of"
    after = token_at(tokens, end)
    is_verb = after.text == "may" and token_at(tokens, end + 1).is_word
    is_day = after.gap == " " and _MONTH.fullmatch(after.text) and not is_verb
    return range(index, end + 1) if is_day else None
