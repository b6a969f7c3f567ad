"""The captchas here are stand-ins, with the markup that their makers document."""

import os
import sys

import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.task import Task
from pytest_webagent.guards.captchas import Captchas, captcha_in, command_for, notify
from tests.support.browsing import on, scripted
from tests.support.episodes import play

ARTICLE = "<p>" + "Words and more words. " * 30
BOX = "<div class=g-recaptcha><iframe src=/recaptcha/api2/anchor></iframe>{}</div>"
TOKEN = "<textarea hidden name=g-recaptcha-response>{}</textarea>"
PICTURE = "<img src=/captcha.png width=90 height=30><input name=captcha value='{}'>"
PAGES = [
    ("a reCAPTCHA", BOX.format(TOKEN.format(""))),
    ("a reCAPTCHA", "<div class=g-recaptcha data-sitekey=k></div>"),
    ("a reCAPTCHA", "<iframe src=/inner></iframe>"),
    ("a reCAPTCHA", BOX.format(TOKEN.format("passed")) + BOX.format(TOKEN.format(""))),
    ("an hCaptcha", "<div class=h-captcha style='height: 70px'></div>"),
    ("a Turnstile captcha", "<div style='height: 65px'><input hidden name=cf-turnstile-response>"),
    ("a captcha", f"{ARTICLE}<label><input type=checkbox> I'm not a robot</label>"),
    ("a captcha", "<h1>Verify you are human</h1>"),
    ("a captcha", f"{ARTICLE}<div role=dialog>请完成安全验证</div>"),
    ("a captcha", PICTURE.format("")),
    (None, PICTURE.format("x7k2")),
    (None, BOX.format(TOKEN.format("passed"))),
    (None, f"<div hidden>{BOX.format('')}</div>"),
    (None, "<iframe hidden src=/inner></iframe>"),
    (None, "<iframe src='/recaptcha/api2/anchor?size=invisible'></iframe>"),
    (None, "<button class=g-recaptcha data-sitekey=k>Sign up</button>"),
    (None, "<label><input type=checkbox checked> I'm not a robot</label>"),
    (None, f'<h1>Why sites say "I\'m not a robot"</h1>{ARTICLE}'),
    (None, "<a href=/film>I am not a robot</a> This site is protected by reCAPTCHA."),
]


async def test_what_counts_as_a_captcha(launcher, site):
    site.page("/recaptcha/api2/anchor", "I'm not a robot")
    site.page("/inner", BOX.format(""))
    async with fresh_page(await launcher.browser(), {}) as page:
        await page.goto(site.page("/", ""))
        found = []
        for _, html in PAGES:
            await page.set_content(html)
            found.append((await captcha_in(page.main_frame), html))
    assert found == PAGES


@pytest.fixture
def notices(tmp_path, monkeypatch):
    """The arguments of each desktop notification, a line each."""
    if sys.platform != "linux":
        pytest.skip("it stands in for notify-send")
    program = tmp_path / "notify-send"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >> "$0.log"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: (tmp_path / "notify-send.log").read_text().splitlines()


async def test_the_run_pauses_until_a_person_clears_it(launcher, site, notices):
    site.page("/shop", "<h1>The shop</h1>")
    site.page("/wall", "<button onclick=\"location = '/shop'\">I'm not a robot</button>")
    told = []

    async def person(message):
        told.append(message)
        await guard._session.page.evaluate("setTimeout(() => document.body.lastChild.click(), 600)")

    guard = Captchas(60, person)
    task = Task("Go in", site.page("/", "<a href=/wall>In</a>"))
    episode = await play(task, scripted([on("In")]), launcher=launcher, guards=[guard])
    assert episode.ending is Ending.ANSWERED
    assert [step.observation.url for step in episode.steps] == [task.url, site.url("/shop")]
    assert told == ["Please clear a captcha on 127.0.0.1. The agent waits for up to 60 s."]
    assert notices()[-1] == told[0]


@pytest.mark.parametrize(("limit", "detail"), [(0.3, "nobody cleared"), (0, "none can be asked")])
async def test_past_the_limit_it_is_an_error_and_not_the_agents_timeout(
    launcher, site, limit, detail
):
    told, task = [], Task("Go in", site.page("/", "<div class=h-captcha></div>"))
    guards = [Captchas(limit, told.append, desktop=False)]
    episode = await play(
        task, scripted([]), launcher=launcher, guards=guards, limits={"timeout": 0.1}
    )
    assert (episode.ending, episode.steps, len(told)) == (Ending.CAPTCHA, (), bool(limit))
    assert detail in episode.detail


async def test_a_notification_stays_text(notices):
    text = '-x "$(echo a)" <b>\\n'
    await notify(text)
    assert notices()[-3:] == ["--", "webagent", '-x "$(echo a)" &lt;b&gt;\\\\n']
    *program, argument = command_for("darwin", text)
    assert argument == text
    assert "echo" not in " ".join(program + command_for("win32", text))
