"""The listed instances of FlightWoB, and the form that each one's goal describes.

Upstream's answer to an instance is a form that a person once submitted. Some of those contradict
the goal, or choose one airport of a city for which the other instances choose all.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pytest_webagent.benchmarks.miniwob import pages


class _Form(NamedTuple):
    """The names of a site's fields, and how it writes a date."""

    cities: Mapping[str, str]
    """The field for each of the goal's keys that holds a city."""
    dates: Mapping[str, str]
    """The field for each leg of the trip, by the word that the goal has before Month and Day."""
    date_format: str


_FORMS = {
    "AA": _Form(
        {"Departure City": "segments[0].origin", "Destination City": "segments[0].destination"},
        {"Departure": "segments[0].travelDate", "Returning": "segments[1].travelDate"},
        "{:02}/{:02}/2017",
    ),
    "Alaska": _Form(
        {
            "Departure City": "SearchFields.DepartureCity",
            "Destination City": "SearchFields.ArrivalCity",
        },
        {"Departure": "SearchFields.DepartureDate", "Returning": "SearchFields.ReturnDate"},
        "{}/{}/2017",
    ),
}


@dataclass(frozen=True)
class Instance:
    """One goal of a site's data set."""

    split: str
    question: Mapping[str, Any]
    """Upstream's entry: the goal is its `instruction`, and its answer is its `request`."""
    accepted: Mapping[str, Sequence[str]]
    """The values of the city and date fields that agree with the goal."""


@cache
def instances() -> dict[str, Instance]:
    """Return the listed instances of both airlines, by names like `AA/53e9a0c8ca`."""
    return {f"{site}/{each.question['id']}": each for site in _FORMS for each in _read(site)}


def _read(site: str) -> Iterator[Instance]:
    """Read a site's data set, a script that assigns a JSON list for each split."""
    script = (pages.folder() / "flight" / site / f"dataset-{site}.js").read_text(encoding="utf-8")
    questions = [
        (found[1].lower(), question)
        for found in re.finditer(r"var DATA_(\w+) = ", script)
        for question in json.JSONDecoder().raw_decode(script, found.end())[0]
    ]
    form, airports = _FORMS[site], defaultdict[str, Counter[str]](Counter)
    for _, question in questions:
        for key, field in form.cities.items():
            airports[question["instruction"][key]][question["request"][field]] += 1
    for split, question in questions:
        goal = question["instruction"]
        accepted = {
            field: [form.date_format.format(goal[f"{leg} Month"], goal[f"{leg} Day"])]
            for leg, field in form.dates.items()
        }
        for key, field in form.cities.items():
            usual, own = airports[goal[key]].most_common(1)[0][0], question["request"][field]
            accepted[field] = [usual, own] if _city_of(own) == _city_of(usual) else [usual]
        yield Instance(split, question, accepted)


def _city_of(airport: str) -> str:
    """Return the city of `New York, NY (JFK-Kennedy)`, or an airport's code, in lower case."""
    return airport.partition(",")[0].lower()
