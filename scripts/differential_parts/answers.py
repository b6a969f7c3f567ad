"""Made-up expected answers, each with an answer that is right, nearly right or junk."""

import json

_WORDS = "the a Blue mug Köln St. rock-n-roll O'Hare 66 3.50 1,000 (new) Infinity true".split()  # noqa: SIM905
_NUMBERS = "0 5 7 14.2 14,2 $1200 15% 1,010,000 2024 1e3 -5 -10 0.001".split()  # noqa: SIM905
_JUNK = ("", " ", "N/A", "null", "true", "[]", "{}", "[[1]]", "[5]", '["5"]', "nan", "?", '"a"')


def _phrase(random):
    return " ".join(random.choices(_WORDS, k=random.randint(1, 3)))


def _changed(random, text):
    changes = (
        *(str, str, str.upper, str.title, " {} ".format, "{}.".format, "The {}".format),
        *("${}".format, "{} sqft".format, "{} square kilometers".format, "{}0".format),
        lambda text: text.replace(" ", random.choice(["", "\t", "\n", "\xa0", "-"])),
        lambda text: text.replace(",", random.choice(["", ";"])),
        lambda text: f"{text} {_phrase(random)}",
        lambda text: text[1:],
        lambda _: random.choice([*_NUMBERS, *_WORDS]),
    )
    return random.choice(changes)(text)


def _some(random, items, more):
    kept = [item for item in items if random.random() < 0.85] + more * random.randrange(2)
    return random.sample(kept, len(kept))


def _value(random):
    numbers = [random.choice(_NUMBERS), random.randrange(30), 2.5]
    return random.choice([_phrase(random), _phrase(random), *numbers, True, [_phrase(random), "x"]])


def _record(random, like=None):
    if like is None:
        return {key: _value(random) for key in random.sample("abcd", random.randint(1, 3))}
    kept = {key: value for key, value in like.items() if random.random() < 0.9}
    return kept | random.choice([{}, {}, _record(random)])


def assistantbench(random):
    kind, count = random.randrange(4), random.randint(1, 5)
    if kind < 2:
        expected = random.choice(_NUMBERS) if kind else _phrase(random)
        answer = _changed(random, expected)
    elif kind == 2:
        items = [_phrase(random) for _ in range(count)]
        given = _some(random, [_changed(random, item) for item in items], [_phrase(random)])
        expected, answer = "\n".join(items), random.choice([json.dumps] * 3 + ["\n".join])(given)
    else:
        records = [_record(random) for _ in range(count)]
        given = _some(random, [_record(random, each) for each in records], [_record(random)])
        expected = "\n".join(map(random.choice([json.dumps] * 4 + [repr]), records))
        answer = random.choice([json.dumps(given), "\n".join(map(json.dumps, given))])
    return random.choice(_JUNK) if random.random() < 0.1 else answer, expected


def gaia(random):
    count = random.choice([1, 1, 2, 3])
    items = [random.choice([_phrase(random), random.choice(_NUMBERS)]) for _ in range(count)]
    given = [_changed(random, item) if random.random() < 0.6 else item for item in items]
    given = _some(random, given, ["x"]) if random.random() < 0.2 else given
    answer, expected = (random.choice([",", ", ", "; "]).join(each) for each in (given, items))
    return random.choice(_JUNK) if random.random() < 0.1 else answer, expected
