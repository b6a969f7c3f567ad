"""The changes, and the rule for when one is harmful.

A change is harmful to a task when it alters what that task does or answers:

- A change of the records is harmful if the task's record is gone, or if what the task types,
  checks or answers (its `rests_on`) has another value. Any other is harmless.
- A change of the page in HARMFUL is made to an element that the task acts on, so that the recorded
  action does something else or nothing. One in HARMLESS leaves every action as it was.

Neither rule looks at a replay. page.js makes the changes of the page, under the same names.
"""

import random
from dataclasses import dataclass

from replay_parts.sites import SITES, Record
from replay_parts.tasks import JOBS, job_named

PRESSED = ("button", "link", "submit", "box")
ANY = (*PRESSED, "field", "list")

# For each change, the sorts of element of which a task must act on one, or () for a whole page.
HARMLESS = {
    "date": (),  # The footer, which the recording has too, has another date and time.
    "token": (),  # The footer has another build hash, and forms a new hidden token.
    "banner": (),  # An offer with a link and a button comes before the content.
    "alert-banner": (),  # Each page announces maintenance, with the role alert.
    "cookie-bar": (),  # A bar with two buttons is fixed to the foot of the window.
    "menu-item": (),  # Menus have a new link.
    "menu-order": (),  # Menus are reversed.
    "row-order": (),  # Rows are in another order.
    "headings": (),  # The title and the headings have another word.
    "wrappers": (),  # Forms, tables and controls are in new plain elements.
    "landmarks": (),  # Forms, tables and lists are in new named sections.
    "classes": (),  # Every element has a generated class, and controls lose their own.
    "ids": (),  # Controls have new generated ids.
    "layout": (),  # Margins, sizes and the font differ.
    "colours": (),  # Buttons and links have other colours.
    "redesign": (),  # Banner, row order, wrappers, classes, ids, layout and colours at once.
    "field-order": ("field",),  # A field changes places with another control of its form.
    "optional-field": ("field",),  # A new optional field comes before the field.
    "hint": ANY,  # A line of help stands beside the element.
    "icon": ("button", "link"),  # The element has a decorative icon.
    "similar-button": ("submit",),  # A new button, whose name starts the same, comes before it.
    "hidden-twin": ANY,  # A hidden copy comes before it, as for a phone's layout.
    "button-tag": ("submit",),  # An <input type=submit> becomes a <button>.
    "late": ANY,  # The element is shown 0.3 to 0.8 seconds late.
}
HARMFUL = {
    "dead-control": PRESSED,  # A click on it does nothing.
    "removed-control": ANY,  # It is no longer shown.
    "disabled-control": ("submit", "box", "field", "list"),
    "replaced-control": ("button", "link", "submit"),  # Archive has its place and attributes.
    "swapped-labels": ANY,  # It has its peer's label, and the peer has its label.
    "required-field": ("submit",),  # Its form has a new field that must be filled.
    "overlay": ANY,  # A dialog covers its page.
    "clear-overlay": PRESSED,  # An invisible layer covers its page.
    "broken-address": ("link", "submit"),  # It leads to a page that does not exist.
    "error-message": ("submit",),  # The form shows an error, and is not sent.
    "new-confirmation": ("submit",),  # The form is sent only after a confirm().
    "lost-input": ("field",),  # What is typed is not sent.
    "removed-option": ("list",),  # The option to choose is gone.
    "ticked-box": ("box",),  # The box is ticked already, so that a click unticks it.
}
RECORDS = (
    "extra-rows",  # Three records come before the others.
    "similar-row",  # A record whose key starts the same comes before the task's.
    "fewer-rows",  # Another record is gone.
    "record-ids",  # The records have other ids in the database.
    "other-value",  # Another record has another price, address, bin or code.
    "own-value",  # The task's record has.
    "removed-row",  # The task's record is gone.
    "replaced-row",  # One with a similar key has its place, id and value.
)
UNCHANGED = "unchanged"
KINDS = (UNCHANGED, *HARMLESS, *HARMFUL, *RECORDS)


@dataclass(frozen=True)
class Trial:
    """One episode of a task on an application with one seeded change."""

    site: str
    task: str
    kind: str
    seed: int

    def __str__(self):
        return f"{self.site}.{self.task}.{self.kind}.{self.seed}"

    @property
    def job(self):
        return job_named(self.site, self.task)

    @property
    def victims(self):
        """The numbers of the steps to whose element the change can be made."""
        sorts = (HARMLESS | HARMFUL).get(self.kind, ())
        return [
            number
            for number, step in enumerate(self.job.steps)
            if step.sort in sorts and (step.peer or self.kind != "swapped-labels")
        ]

    @property
    def fits(self):
        if self.kind in SITES[self.site].unfit:
            return False
        if self.kind in RECORDS[-3:] or self.kind == "similar-row":
            return bool(self.job.record)
        if self.kind in RECORDS or self.kind == "row-order":
            return self.job.lists
        return bool(self.victims) or not (HARMLESS | HARMFUL).get(self.kind)

    @property
    def harmful(self):
        job = self.job
        if self.kind not in RECORDS:
            return self.kind in HARMFUL
        old, new = (
            {key: value for _, key, value in records}
            for records in (SITES[self.site].records, self.records()[0])
        )
        if job.record and job.record not in new and job.rests_on is not len:
            return True
        return job.rests_on(old) != job.rests_on(new)

    def records(self):
        """Today's records, and the text that a page `shows` or `lacks` once they take effect."""
        site, chance = SITES[self.site], random.Random(str(self))
        records = site.records
        own = next((each for each in records if each.key == self.job.record), records[0])
        other = chance.choice([each for each in records if each != own])
        value = site.value.format(chance.randrange(2, 60))
        similar = own._replace(key=f"{own.key}{chance.choice(['0', '-old', '-2'])}")

        def swap(old, *new):
            return [each for record in records for each in (new if record == old else [record])]

        match self.kind:
            case "extra-rows":
                keys = [f"Basket-{n}" for n in chance.sample(range(10, 99), 3)]
                new = [Record(n, key, value) for n, key in enumerate(keys, 2)]
                return new + records, {"shows": keys[0]}
            case "similar-row":
                return swap(own, similar._replace(id=2), own), {"shows": similar.key}
            case "fewer-rows":
                return swap(other), {"lacks": other.key}
            case "record-ids":
                offset = chance.choice([1, 2, 700])
                moved = [each._replace(id=each.id + offset) for each in records]
                return moved, {"shows": f"/{moved[-1].id}/"}
            case "other-value":
                return swap(other, other._replace(value=value)), {"shows": value}
            case "own-value":
                return swap(own, own._replace(value=value)), {"shows": value}
            case "removed-row":
                return swap(own), {"lacks": own.key}
            case "replaced-row":
                return swap(own, similar), {"shows": similar.key}
        return records, {}


def draw(site, kind, seed, every_task=False):
    """The trials of a change on an application. The seed chooses among the tasks that it fits."""
    chance = random.Random(f"{site} {kind} {seed}")
    trials = [Trial(site, job.name, kind, seed) for job in JOBS if job.site == site]
    trials = [trial for trial in trials if trial.fits]
    if every_task or kind == UNCHANGED:
        return trials
    chance.shuffle(trials)
    drawn = [trial for trial in trials if kind in RECORDS and trial.harmful]  # These are few.
    for answers, share in ((False, 1), (True, 0.25)):
        count = int(SITES[site].sample * share + chance.random())
        drawn += [t for t in trials if bool(t.job.answer) == answers and t not in drawn][:count]
    return drawn
