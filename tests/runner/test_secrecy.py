from dataclasses import replace

from pytest_webagent import Verdict
from tests.support.episodes import counting, play

KEY = "Zq7xK9mPw2Lr5t"


async def test_a_value_that_an_agent_or_a_grader_has_read_is_not_stored():
    def check(episode):
        evidence = {"evidence.json": f'{{"url": "/?token={KEY}", "n": 42}}'.encode()}
        return Verdict(episode.answer == f"It is {KEY}", attachments=evidence)

    task = counting(check=check, secrets={"pin": "42"})
    task = replace(task, url=f"{task.url}/?token={KEY}")
    episode = await play(task, lambda observation: f"send_msg_to_user('It is {KEY}')")
    assert (episode.passed, episode.answer) == (True, "It is {{url.token}}")
    [step] = episode.steps
    assert step.reply == str(*step.actions) == "send_msg_to_user('It is {{url.token}}')"
    assert episode.verdict.attachments == {
        "evidence.json": b'{"url": "/?token={{url.token}}", "n": 42}'
    }
