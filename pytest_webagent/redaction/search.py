"""Find secrets in a text: whole or in part, and escaped, in Base64 or in hex.

Each search starts with `str.find` on a few short anchors of the secret, and looks closer only where
one is found. So the time is linear in the text, and small for a text that holds no secret.
"""

import base64
import html
import json
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from html.entities import codepoint2name
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from pytest_webagent.redaction.credentials import Credential

_ENTITIES = {**codepoint2name, ord("'"): "apos"}
_ESCAPERS: tuple[Callable[[str], str], ...] = (
    str,
    partial(quote, safe="", errors="surrogatepass"),
    partial(quote_plus, errors="surrogatepass"),
    html.escape,
    partial(html.escape, quote=False),
    lambda text: json.dumps(text)[1:-1],
)
_BASE64_VARIANTS = {"+": ("+", "-", "%2b", "&#43;", "&#x2b;"), "/": ("/", "_", "%2f", "\\/")}
_LINE_BREAKS = ("\r", "\n", " ", "\t", "\\r", "\\n", "%0d", "%0a")
_HEX_SEPARATORS = (" ", ":", "-", "%", "\\x")
_LONGEST_GAP = 16
_AFTER_LABEL = r"""(?:[\\"'\s]|&quot;){0,8}(?:[:=]|%(?:25)?3[ad])(?:[\\"'\s]|&quot;){0,8}"""
_ELLIPSIS = re.compile(r" ?(?:…|\.\.\.|&hellip;|\\u2026|[*•●]{2})[ .…*•●-]{0,80}")
_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+|.", re.DOTALL)
_UNPRONOUNCEABLE = re.compile(r"^[b-df-hj-np-tv-xz]+$|[b-df-hj-np-tv-xz]{5}|q[^u]|[jqvwxz]{2}")
_SEQUENCES = f"01234567890 {string.ascii_lowercase}"
_PUBLIC = re.compile(r"^\w+://[^/@]*/|@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}$")
_SHORTEST_ANCHOR = 3
_SHORTEST_ENCODED = 4
_SHORTEST_ABRIDGED = 6
_SHORTEST_PART = 8
_SHORTEST_WORDY_PART = 10
_MOST_ANCHORS = 32
_MOST_REMEMBERED = 1024


class Finding(NamedTuple):
    """A place in a text that gives a secret away."""

    start: int
    end: int
    name: str
    whole: bool = True
    form: str = ""
    """The encoding or part that was found, as `spelled` takes it. Empty for the value itself."""


class SecretSearch:
    """Searches texts for a set of named secrets. Its findings may overlap."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._values = [_Value(name, value) for name, value in secrets.items() if value.strip()]
        self._anchors: dict[str, list[tuple[_Encoding, int]]] = defaultdict(list)
        for name, value in secrets.items():
            for encoding in _encodings(name, value):
                for anchor, index in dict.fromkeys(encoding.anchors()):
                    self._anchors[anchor].append((encoding, index))
        self._openings = {anchor[:_SHORTEST_ANCHOR] for anchor in self._anchors}

    def find(self, text: str) -> Iterator[Finding]:
        """Yield each place where a text holds a secret, whole or in part, in no fixed order."""
        folded = _fold(text)
        for value in self._values:
            yield from value.find(text, folded)
        # For the many short texts of a page, one look at the text beats one for each anchor.
        if len(text) < len(self._anchors) and self._openings.isdisjoint(
            folded[at : at + _SHORTEST_ANCHOR] for at in range(len(text))
        ):
            return
        for anchor in filter(folded.__contains__, self._anchors):
            for encoding, index in self._anchors[anchor]:
                at = folded.find(anchor)
                while at >= 0:
                    run = encoding.run_through(folded, at, index)
                    yield from encoding.findings(text, folded, run)
                    at = folded.find(anchor, max(run.end, at + 1))


class KnownValues:
    """A growing set of unnamed secrets, each of which is replaced only where it stands whole.

    A value is found in any letter case and with any escapes or, if `exact`, only as it is and as
    JSON and URLs escape it. One that is shorter than `word_below` must be a word by itself.
    """

    def __init__(
        self, stand_in: str, values: Iterable[str] = (), *, exact: bool = False, word_below: int = 0
    ) -> None:
        self.values: frozenset[str] = frozenset()
        self._stand_in, self._exact, self._word_below = stand_in, exact, word_below
        self._compiled = self.values, re.compile("(?!)")
        self.add(*values)

    def add(self, *values: str) -> None:
        """Add values to the set. Empty and known ones are skipped."""
        for value in values:
            if value and value not in self.values:
                url = (each(value, safe="", errors="replace") for each in (quote, quote_plus))
                self.values |= {value, json.dumps(value)[1:-1], *url} if self._exact else {value}

    def hide(self, text: str) -> str:
        """Return the text with the stand-in for each value. Hiding twice changes nothing."""
        return self.pattern.sub(self._stand_in, text) if self.values else text

    @property
    def pattern(self) -> re.Pattern[str]:
        """A pattern for any of the values, or for the stand-in, which may hold one of them."""
        compiled_for, pattern = self._compiled
        if (values := self.values) is not compiled_for:
            known = sorted(values | {self._stand_in}, key=len, reverse=True)
            flags = re.NOFLAG if self._exact else re.IGNORECASE
            pattern = re.compile("|".join(map(self._pattern_for, known)), flags)
            self._compiled = values, pattern
        return pattern

    def _pattern_for(self, value: str) -> str:
        if value == self._stand_in:
            return f"(?-i:{re.escape(value)})"
        pattern = re.escape(value) if self._exact else spellings(value)
        if len(value) >= self._word_below:
            return pattern
        return rf"\b{pattern}\b" if self._exact else rf"(?<![a-z0-9]){pattern}(?![a-z0-9])"


def spellings(secret: str) -> str:
    """Return a pattern for a secret as a page, a URL, JSON or an error may write it.

    Each encoder escapes another set of characters, so each character is matched by itself.
    """
    gap = r"(?:\s|\+|%(?:25)?(?:20|0a|0d|09|c2%a0)|\\[nrt]|&nbsp;)+"

    def character(each: str) -> str:
        # A site reads a plus sign in its address as a space.
        spaced = each == "+" and len(secret) >= _SHORTEST_PART
        return f"(?:{_character(each)}| |%20)" if spaced else _character(each)

    return gap.join("".join(map(character, word)) for word in secret.split())


def spelled(form: str, value: str) -> str | None:
    """Return a value written in the form of a finding, or None if the form is unknown."""
    data = _bytes(value)
    with suppress(ValueError):
        match form.split("_"):
            case ["part", first, last]:
                return value[int(first) : int(last)]
            case ["tail", length]:
                return value[-int(length) :]
            case ["hex"]:
                return data.hex()
            case ["hex", first, last]:
                return data.hex()[int(first) : int(last)]
            case ["base64" | "base64url" as kind, before, after]:
                data = bytes.fromhex(before) + data + bytes.fromhex(after)
                encode = base64.b64encode if kind == "base64" else base64.urlsafe_b64encode
                return encode(data).decode().rstrip("" if kind == "base64" else "=")
            case ["base64", shift, first, last]:
                return base64.b64encode(bytes(int(shift) % 3) + data).decode()[
                    int(first) : int(last)
                ]
    return None


class _Value:
    """Finds one whole secret, in any letter case and with any escapes."""

    def __init__(self, name: str, value: str) -> None:
        self._name, self._value = name, value
        # No escape changes a letter or digit, so each of these must be in the text.
        self._needed = sorted(re.findall("[a-z0-9]+", _fold(value)), key=len, reverse=True)[:4]

    def find(self, text: str, folded: str) -> Iterator[Finding]:
        if all(map(folded.__contains__, self._needed)):
            for found in self._pattern.finditer(text):
                yield Finding(*found.span(1), self._name)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        value, pattern = self._value, f"({spellings(self._value)})"
        if isinstance(value, Credential) and not value.distinct:
            between = "|".join([_AFTER_LABEL, *[" "] * (value.label.lower() == "bearer")])
            pattern = rf"{spellings(value.label)}(?:{between}){pattern}(?![a-z0-9_-])"
        # Letter case is ignored, because a style sheet can change it.
        return re.compile(pattern, re.IGNORECASE)


class _Run(NamedTuple):
    """The text from `start` to `end`, which spells an encoding's positions `first` to `last`."""

    start: int
    end: int
    first: int
    last: int

    @property
    def length(self) -> int:
        return self.last - self.first


class _Encoding:
    """One way to write a secret: for each position, the texts that may stand there."""

    gaps: tuple[str, ...] = ()
    """What may come between two positions."""

    def __init__(self, name: str, value: str, positions: Sequence[tuple[str, ...]]) -> None:
        self.name, self.value, self.positions = name, value, positions

    def anchors(self) -> Iterable[tuple[str, int]]:
        """Return short texts to search for, with their positions. Any telling run holds one."""
        raise NotImplementedError

    def findings(self, text: str, folded: str, run: _Run) -> Iterable[Finding]:
        """Return the findings that a run amounts to: none if it gives too little away."""
        raise NotImplementedError

    def run_through(self, folded: str, at: int, index: int) -> _Run:
        """Return the longest run in the text that has the encoding's position `index` at `at`."""
        start, end, first, last = at, at, index, index
        while last < len(self.positions) and (step := self._step(folded, end, last, 1)):
            end, last = end + step, last + 1
        while first and (step := self._step(folded, start, first - 1, -1)):
            start, first = start - step, first - 1
        return _Run(start, end, first, last)

    def _step(self, folded: str, at: int, index: int, way: int) -> int:
        """Return how many characters position `index` takes at `at` with any gap: 0 if absent."""
        wanted = self.positions[index]
        if not self.gaps:
            return _length_at(folded, at, wanted, way)
        skipped = 0
        while skipped <= _LONGEST_GAP:
            here = at + way * skipped
            if length := _length_at(folded, here, wanted, way):
                return skipped + length
            if not (gap := _length_at(folded, here, self.gaps, way)):
                break
            skipped += gap
        return 0


class _Text(_Encoding):
    """Finds the parts of a secret that are long enough, and are not just words that it holds."""

    def __init__(self, name: str, value: str) -> None:
        ways = {each: tuple(sorted(_escaped(each), key=len, reverse=True)) for each in set(value)}
        super().__init__(name, value, [ways[each] for each in value])
        # A word of the secret can be on every line of a large file.
        self._gives_away = lru_cache(_MOST_REMEMBERED)(partial(_gives_away, value))

    def anchors(self) -> Iterator[tuple[str, int]]:
        size = len(self.value)
        stride = max(4, size // _MOST_ANCHORS)
        inner = [(index, 5) for index in range(stride, size - 4, stride)]
        for index, length in [(0, 4), *inner, (size - 4, 4)]:
            for anchor in _escaped(self.value[index : index + length]):
                yield anchor, index

    def findings(self, text: str, folded: str, run: _Run) -> Iterator[Finding]:
        size = len(self.value)
        if run.length == size:
            return
        cut, other_end = self._abridgement(folded, run)
        if other_end and run.length + other_end.length >= _SHORTEST_ABRIDGED:
            runs = [run, other_end]
        elif (
            cut
            and run.length >= _SHORTEST_ABRIDGED
            and not _is_word(self.value, run.first, run.last)
        ):
            runs = [run]
        else:
            inside = _is_inside_word(folded, run.start) or _is_inside_word(folded, run.end)
            runs = [run] if self._gives_away(run.first, run.last, inside) else []
        for each in runs:
            form = f"tail_{each.length}" if each.last == size else f"part_{each.first}_{each.last}"
            yield Finding(each.start, each.end, self.name, False, form)

    def _abridgement(self, folded: str, run: _Run) -> tuple[bool, _Run | None]:
        """Return whether an ellipsis cuts a run off, and the secret's other end if beyond it."""
        size = len(self.value)
        if run.first == 0 and (dots := _ELLIPSIS.match(folded, run.end)):
            for index in range(max(run.last, size - 40), size - 1):
                tail = self.run_through(folded, dots.end(), index)
                if tail.last == size and not folded[tail.end : tail.end + 1].isalnum():
                    return True, tail._replace(start=dots.end(), first=index)
            return True, None
        if run.last == size:
            for dots in _ELLIPSIS.finditer(folded, max(run.start - 90, 0), run.start):
                if dots.end() == run.start:
                    for length in range(min(run.first, 3), 1, -1):  # A longer head has an anchor.
                        if folded.endswith(_fold(self.value[:length]), 0, dots.start()):
                            return True, _Run(dots.start() - length, dots.start(), 0, length)
                    return True, None
        return False, None


class _Base64(_Encoding):
    """Finds a secret in Base64 of either alphabet, where `shift` other bytes share its first group.

    The positions are the digits that depend on the secret alone.
    """

    gaps = _LINE_BREAKS

    def __init__(self, name: str, value: str, data: bytes, shift: int) -> None:
        self._data, self._shift = data, shift
        self._lead, bits = -(-shift * 8 // 6), 8 * (shift + len(data))
        self._digits = base64.b64encode(bytes(shift) + data).decode()[self._lead : bits // 6]
        super().__init__(name, value, [_BASE64_VARIANTS.get(d, (d.lower(),)) for d in self._digits])

    def anchors(self) -> Iterator[tuple[str, int]]:
        size = len(self._digits)
        length = max(_SHORTEST_ANCHOR, min(6, size // 2))
        for index in (0, (size - length) // 2, size - length):
            anchor = self._digits[index : index + length]
            for each in (anchor, anchor.replace("+", "-").replace("/", "_"), quote(anchor, "")):
                yield each.lower(), index

    def findings(self, text: str, folded: str, run: _Run) -> Iterator[Finding]:
        if run.length == len(self.positions):
            yield from self._whole(text, run)
        elif run.length >= 12 and _looks_random(self.value, run.first * 3 // 4, run.last * 3 // 4):
            form = f"base64_{self._shift}_{self._lead + run.first}_{self._lead + run.last}"
            yield Finding(run.start, run.end, self.name, False, form)

    def _whole(self, text: str, run: _Run) -> Iterator[Finding]:
        """Yield a whole secret's finding, widened to the Base64 groups that hold bits of it."""
        digit = r"(?:\r?\n|\\n)?(?:[\w+/-]|%2[bf])"
        rest = -(self._lead + len(self._digits)) % 4
        before = re.compile(rf"(?:{digit}){{0,{self._lead}}}(?:\r?\n|\\n)?\Z", re.I | re.ASCII)
        after = re.compile(rf"(?:{digit}|=|%3d){{0,{rest}}}", re.I | re.ASCII)
        head = before.search(text, max(run.start - 16, 0), run.start) if self._lead else None
        tail = after.match(text, run.end)
        start, end = head.start() if head else run.start, tail.end() if tail else run.end
        while text[start] in "\r\n":
            start += 1
        written = re.sub(r"\\[rn]|[\s\\]", "", unquote(html.unescape(text[start:end])))
        decoded = b""
        with suppress(ValueError):
            decoded = base64.urlsafe_b64decode(written + "==")
        if self._data not in decoded and len(self._data) < _SHORTEST_PART:
            return  # So few digits can agree by chance, in all but their letter case.
        left, found, right = decoded.rpartition(_bytes(self.value))
        unpadded = "-" in written or "_" in written or len(written) % 4
        edges = f"{left.hex()}_{right.hex()}" if found else "_"
        yield Finding(start, end, self.name, True, f"base64{'url' if unpadded else ''}_{edges}")


class _Hex(_Encoding):
    """Finds a secret's bytes in hex, with or without separators."""

    gaps = (*_LINE_BREAKS, *_HEX_SEPARATORS)

    def __init__(self, name: str, value: str) -> None:
        super().__init__(name, value, [(f"{byte:02x}",) for byte in _bytes(value)])

    def anchors(self) -> Iterator[tuple[str, int]]:
        pairs = [pair for (pair,) in self.positions]
        for separator in ("", *_HEX_SEPARATORS):
            yield separator.join(pairs[:3]), 0
        for separator in ("", " "):
            yield separator.join(pairs[-3:]), len(pairs) - 3

    def findings(self, text: str, folded: str, run: _Run) -> Iterator[Finding]:
        if run.length == len(self.positions):
            yield Finding(run.start, run.end, self.name, True, "hex")
        elif run.length >= _SHORTEST_PART and _looks_random(self.value, run.first, run.last):
            yield Finding(
                run.start, run.end, self.name, False, f"hex_{2 * run.first}_{2 * run.last}"
            )


def _encodings(name: str, value: str) -> Iterator[_Encoding]:
    """Yield the encodings in which to search for a secret, as far as it is long enough."""
    if isinstance(value, Credential) and not value.distinct:
        if len(login := _bytes(f"{value.label}:{value}")) >= _SHORTEST_ENCODED:
            yield _Base64(name, value, login, 0)
        return
    if len(value) > _SHORTEST_ABRIDGED:
        yield _Text(name, value)
    if len(value) >= _SHORTEST_ENCODED:
        # A script often encodes JSON, or the result of encodeURIComponent.
        escaped = (value, json.dumps(value)[1:-1], quote(value, "!'()*", errors="surrogatepass"))
        for data in dict.fromkeys(map(_bytes, escaped)):
            yield from (_Base64(name, value, data, shift) for shift in range(3))
        if value not in _SEQUENCES:  # In hex, 1234 is a pager's 31 32 33 34.
            yield _Hex(name, value)


def _gives_away(value: str, first: int, last: int, inside: bool) -> bool:
    """Whether a part of a secret must be masked. It is `inside` if a longer word holds it."""
    if last - first < _SHORTEST_PART or (inside and value[first:last].isdigit()):
        return False
    if _looks_random(value, first, last):
        return True
    if inside or _is_word(value, first, last):
        return False
    first, last = _private(value, first, last)
    if last - first < _SHORTEST_WORDY_PART:
        return False
    if _TOKEN.fullmatch(value[first:last].strip(" -_.")):
        return 3 * (last - first) >= 2 * len(value)
    broken = _is_inside_word(value, first) or _is_inside_word(value, last)
    return broken or 5 * (last - first) >= 3 * len(value)


def _is_word(value: str, first: int, last: int) -> bool:
    """Whether a part is one whole word of the secret, as `password` is of `password123`."""
    part = value[first:last].strip(string.punctuation + " ")
    return _is_ordinary(part) and part in _TOKEN.findall(value)


def _looks_random(value: str, first: int, last: int) -> bool:
    """Whether no text would hold this part by chance. A word tells as much as two characters."""
    part = value[slice(*_private(value, first, last))]
    tokens = (token for token in _TOKEN.findall(part) if token not in " -_./:")
    return len(set(part)) > 3 and sum(2 if _is_ordinary(t) else len(t) for t in tokens) >= 7


def _private(value: str, first: int, last: int) -> tuple[int, int]:
    """Narrow a part of a secret to leave out what is public: a URL's host, or a mail domain."""
    for public in _PUBLIC.finditer(value):
        if public.start():
            last = min(last, public.start())
        else:
            first = max(first, public.end())
    return first, max(first, last)


def _is_ordinary(token: str) -> bool:
    """Whether a token could be a word, a year, or a run such as 1234."""
    word = token.lower()
    if len(word) < 3:
        return False
    if word in _SEQUENCES or re.fullmatch(r"(?:19|20)\d\d", word):
        return True
    return word.isalpha() and not _UNPRONOUNCEABLE.search(word)


def _is_inside_word(text: str, at: int) -> bool:
    """Whether a position in a text lies between two ASCII letters, or between two digits."""
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())


def _length_at(folded: str, at: int, texts: tuple[str, ...], way: int) -> int:
    """Return the length of the first of `texts` that starts at `at` or, going back, ends there."""
    for text in texts:
        if folded.startswith(text, at) if way > 0 else folded.endswith(text, 0, at):
            return len(text)
    return 0


def _escaped(text: str) -> list[str]:
    """Return a text in lower case as each of the common encoders escapes it."""
    return list(dict.fromkeys(_fold(escape(text)) for escape in _ESCAPERS))


def _fold(text: str) -> str:
    """Return a text in lower case and of the same length, which a dotted capital I would change."""
    return text.replace("\u0130", "i").lower()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _character(character: str) -> str:
    """Return a pattern for one character, plain or escaped as in a URL, JSON or HTML."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in _bytes(character)),
        "".join(rf"\\u{unit}" for unit in units),
        rf"\\x{code:02x}|&#0*{code};|&#x0*{code:x};",
        *([f"&{_ENTITIES[code]};"] if code in _ENTITIES else []),
        rf"\\{{0,3}}{re.escape(character)}" if character.isascii() else re.escape(character),
        *([re.escape(character.upper())] if len(character.upper()) > 1 else []),
    ]
    return f"(?:{'|'.join(forms)})"
