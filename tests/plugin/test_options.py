import runpy

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.plugin.options import settings_of
from pytest_webagent.runner.cases import select
from pytest_webagent.settings import Settings


def test_a_flag_beats_a_variable_which_beats_the_ini_file(pytester, monkeypatch):
    pytester.makeini(
        "[pytest]\nwebagent_max_steps = 1\nwebagent_timeout = 1\nwebagent_headed = Yes"
    )
    monkeypatch.setenv("PYTEST_WEBAGENT_MAX_STEPS", "2")
    monkeypatch.setenv("PYTEST_WEBAGENT_TIMEOUT", "2.5")
    monkeypatch.setenv("PYTEST_WEBAGENT_AGENT", "generic,use_plan=true;react")
    settings = settings_of(pytester.parseconfig("--webagent-max-steps=3"))
    assert (settings.max_steps, settings.timeout, settings.headed) == (3, 2.5, True)
    assert settings.agent == ("generic,use_plan=true", "react")
    assert settings.screenshots is True


@pytest.mark.parametrize("table", ["tool.pytest", "tool.pytest.ini_options"])
def test_toml_values_of_their_own_types(pytester, table):
    pytester.makepyprojecttoml(
        f"""
        [{table}]
        webagent_max_steps = 4
        webagent_screenshots = false
        webagent_seeds = 3
        webagent_agent = ["basic"]
        webagent_model = ["openai/a", "openai/b"]
        """
    )
    settings = settings_of(pytester.parseconfig())
    assert (settings.max_steps, settings.screenshots, str(settings.seeds)) == (4, False, "3")
    assert (settings.agent, settings.model) == (("basic",), ("openai/a", "openai/b"))


def test_a_path_in_the_ini_file_starts_from_that_file(pytester, monkeypatch):
    pytester.makeini("[pytest]\nwebagent_cassettes = recorded")
    monkeypatch.chdir(pytester.mkdir("below"))
    settings = settings_of(pytester.parseconfig("--webagent-out=run"))
    assert settings.cassettes == pytester.path / "recorded"
    assert settings.out == pytester.path / "below" / "run"


def test_a_bad_value_names_its_source(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_WEBAGENT_SCORING", "lenient")
    with pytest.raises(InputError, match="PYTEST_WEBAGENT_SCORING must be one of strict, upstream"):
        settings_of(pytester.parseconfig())


@pytest.mark.parametrize("name", ["fail_under", "fail_under_reward"])
def test_a_floor_that_could_be_a_share_of_one_is_refused(pytester, monkeypatch, name):
    flag = f"--webagent-{name.replace('_', '-')}"
    with pytest.raises(InputError, match=r"Write 100 .* or 1% "):
        settings_of(pytester.parseconfig(f"{flag}=1.0"))
    for text, value in {"90": 90, "90%": 90, "0.9%": 0.9, "1 %": 1, "0": 0, "1.5": 1.5}.items():
        settings = settings_of(pytester.parseconfig(f"{flag}={text}"))
        again = settings_of(pytester.parseconfig(*settings.as_flags(pytester.path)[name]))
        assert getattr(settings, name) == getattr(again, name) == value
    pytester.makepyprojecttoml(f"[tool.pytest]\nwebagent_{name} = 0.57")
    with pytest.raises(InputError, match=rf"webagent_{name} .*Write 57 .* or 0.57% "):
        settings_of(pytester.parseconfig())
    monkeypatch.setenv(f"PYTEST_WEBAGENT_{name.upper()}", ".9")
    with pytest.raises(InputError, match=r"PYTEST_.*Write 90 .* or 0.9% "):
        settings_of(pytester.parseconfig())


def test_an_option_is_no_setting_of_a_benchmark_that_only_shares_its_name(pytester):
    pytester.syspathinsert()
    pytester.makepyfile(
        proxied="""
        class Proxied:
            name, splits = "proxied", {"all": ["one"]}

            def __init__(self, proxy=False, start_url=""):
                self.given = proxy, start_url

            def tasks(self, names, seeds):
                return []
        """
    )
    settings = Settings({"proxy": "http://me:secret@proxy", "start_url": "http://start"})
    assert select(Spec("proxied:Proxied"), settings, []).benchmark.given == (False, "http://start")


def test_the_docs_have_each_options_own_line(pytestconfig):
    script = runpy.run_path(str(pytestconfig.rootpath / "scripts" / "document-options"))
    assert script["table"]() in script["PAGE"].read_text(), "run scripts/document-options"
