"""WebArena's text and URL rules as upstream applies them, quirks included."""

import operator
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any
from urllib.parse import parse_qs, urlparse

from pytest_webagent.benchmarks.webarena.checks import INEQUALITY, OR, Rule

TOLERANCE = 1e-8
# Of NLTK's English sentence model, only these two lists bear on lower-case text.
_ABBREVIATIONS = """
a.a a.c a.d a.g a.h a.m a.m.e a.s a.t adm ala ariz aug ave b.f b.v bros c c.i.t c.o.m.b c.v calif
chg cie co col colo conn corp cos ct d d.c d.h d.w dec dr e e.f e.h e.l e.m f f.g f.j feb fla fri
ft g g.d g.f g.k ga gen h h.c h.f h.m i.m.s ill inc j.b j.c j.j j.k j.p j.r jan jr k kan ky l l.a
l.f l.p lt ltd m m.b.a m.d.c m.j maj messrs mg mich minn mr mrs ms n n.c n.d n.h n.j n.m n.v n.y
nev nov oct ok okla ore p p.a.m p.m pa ph.d prof r r.a r.h r.i r.j r.k r.t rep reps s s.a s.a.y s.c
s.g s.p.a s.s sen sep sept sr st sw t t.j tenn tues u.k u.n u.s u.s.a u.s.s.r v va vs vt w w.c w.r
w.va w.w wash wed wis yr
"""
_LOWER_CASE_STARTERS = ("administrators", "b-week", "r-revised", "z-holiday")


def cleaned(text: str, *, visual: bool) -> str:
    """Lower-case a text and remove the quotes around it, as upstream does before comparing."""
    text = text if visual else text.strip()
    quoted = text[:1] in ("'", '"') and text.endswith(text[0])
    return (text[1:-1] if quoted else text).lower()


def satisfies(value: str | float, rule: Rule, *, visual: bool, is_answer: bool) -> bool:
    """Apply a text rule as upstream does, which cleans an already cleaned answer again."""
    text, references = cleaned(str(value), visual=visual), rule.references

    def includes(reference: str) -> bool:
        wanted = cleaned(reference, visual=visual)
        by_token = visual or (is_answer and len(references) == 1 and len(wanted) == 1)
        return wanted in (word_tokens(text) if by_token and len(word_tokens(wanted)) == 1 else text)

    match rule.kind:
        case "exact_match":
            return text == cleaned(references[0], visual=visual)
        case "must_include" if is_answer and not visual:
            return all(map(includes, references))
        case "must_include":
            return all(any(map(includes, each.split(OR))) for each in references)
        case "must_exclude":
            return not any(map(includes, references))
        case "one_of":
            return any(cleaned(each, visual=visual) in str(value) for each in references)
    try:
        number = int(value.replace(",", "")) if isinstance(value, str) else value
    except ValueError:
        return False
    return all(any(_holds(number, one) for one in each.split(OR)) for each in references)


def _holds(number: float, inequality: str) -> bool:
    """Test a number against an inequality. Upstream's tolerance turns < into <= and > into >=."""
    found = INEQUALITY.fullmatch(inequality)
    assert found
    side = {"<": operator.le, ">": operator.ge, "=": operator.eq}[found[1][0]]
    return abs(number - float(found[2])) <= TOLERANCE or bool(side(number, float(found[2])))


def url_matches(url: str, references: Sequence[str], *, visual: bool, exact: bool) -> bool:
    """Tell whether a URL matches any reference by upstream's rule."""
    if visual or exact:
        url, *wanted = (
            each.replace("localhost", "127.0.0.1").removesuffix("/") for each in (url, *references)
        )
        return url in wanted if exact else any(each in url for each in wanted)
    at, *parsed = (urlparse(each.rstrip("/")) for each in (url, *references))
    # The alternatives' queries are pooled: each key of any of them must have a value of any.
    pooled: dict[str, set[str]] = {}
    for each in parsed:
        for key, values in parse_qs(each.query).items():
            pooled.setdefault(key, set()).update(values)
    query = parse_qs(at.query)
    return any(each.netloc + each.path in at.netloc + at.path for each in parsed) and all(
        values.intersection(query.get(key, ())) for key, values in pooled.items()
    )


@lru_cache(maxsize=16)  # A page is searched once for each reference.
def word_tokens(text: str) -> tuple[str, ...]:
    """Split lower-case text as NLTK's `word_tokenize` does, without its data download."""
    sentences, words = _tokenizers()
    return tuple(token for each in sentences.tokenize(text) for token in words.tokenize(each))


@cache
def _tokenizers() -> tuple[Any, Any]:
    from nltk.tokenize import NLTKWordTokenizer, punkt

    model = punkt.PunktParameters()
    model.abbrev_types = set(_ABBREVIATIONS.split())
    for word in _LOWER_CASE_STARTERS:
        model.add_ortho_context(word, punkt._ORTHO_BEG_LC)
    return punkt.PunktSentenceTokenizer(model), NLTKWordTokenizer()
