from functools import partial

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, InputError
from pytest_webagent.guards.approvals import Approvals
from tests.support.browsing import find, on, scripted
from tests.support.episodes import counting, play

FORM = """<form method=post action=/done><input type=password name=word aria-label=Word>
<input name=to aria-label=To><button>Send &#27;[2J to hunter22</button></form>"""


class Person:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, request):
        self.asked.append(request)
        answer = self.answers.pop(0)
        return await answer() if callable(answer) else answer


async def test_a_no_keeps_the_action_from_the_site_and_a_request_shows_no_secret(run, site):
    person = Person(True, False)
    steps = on("Word", "fill", "opensesame"), "keyboard_type('!')", on("To", "press", "Enter")
    episode = await run(FORM, Approvals(ask=person), *steps, secrets={"name": "hunter22"})
    assert (episode.ending, site.paths) == (Ending.NOT_APPROVED, ["/"])
    field, button = person.asked
    assert (field.rules, field.action, field.target) == (("sensitive-field",), "fill(...)", "Word")
    assert (button.rules, button.target) == (("send",), r"Send \x1b[2J to {{name}}")
    assert episode.detail == f"{button} It was declined"
    assert find(episode.final, "Word").value


async def test_rules_approved_beforehand_run_and_others_are_refused_with_nobody_to_ask(run, site):
    steps = on("To", "press", "Enter"), "go_back()", on("Word", "fill", "x")
    episode = await run(FORM, Approvals(["Send, pay"]), *steps)
    assert (episode.ending, len(episode.steps)) == (Ending.NOT_APPROVED, 3)
    assert "(sensitive-field). Nobody could be asked" in episode.detail
    assert site.paths.count("/done") == 1


async def test_a_yes_covers_one_click_on_the_control_that_was_shown(run, site):
    html = """<button style="position: fixed; inset: 0; width: 200px; height: 50px"
        onclick="fetch('/' + this.innerText.split(' ')[0])">Send in 9 s</button>"""

    async def relabel(text):
        await guard._session.page.eval_on_selector(
            "button", "(e, text) => e.innerText = text", text
        )
        return True

    async def object_to_it():
        raise ActionError("the person said no")

    person = Person(partial(relabel, "Send in 8 s"), partial(relabel, "Delete"), object_to_it)
    guard = Approvals(ask=person)
    episode = await run(html, guard, "mouse_down(9, 9)", "mouse_up(9, 9)", "mouse_click(9, 9)")
    assert [request.target for request in person.asked] == ["Send in 9 s", "Send in 8 s", "Delete"]
    assert site.paths == ["/", "/Send"]
    assert (episode.ending, episode.steps[2].error) == (Ending.ANSWERED, "the person said no")


async def test_bad_input():
    with pytest.raises(InputError, match=r"unknown approval rule 'pya'\. Did you mean pay"):
        Approvals(["send,pya"])
    with pytest.raises(InputError, match="approvals cannot be used on a task that does not run"):
        await play(counting(), scripted([]), guards=[Approvals()])
