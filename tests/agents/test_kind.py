import pytest

from pytest_webagent.cli import main
from pytest_webagent.core.errors import InputError
from pytest_webagent.runner.registry import find_agent
from tests.support.episodes import ScriptedModel


def test_each_variant_has_one_name():
    kind = find_agent("Generic, use-plan=ON,max_retry=2,actions=bid,nav")
    assert kind.name == "generic,actions=bid,nav,max_retry=2,use_plan=true"
    assert find_agent(kind.name).name == kind.name
    assert kind.limits == {"actions": "bid,nav"}


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("generic,use_pan=true", "Nearest: use_plan.*Choose from: actions, .*use_tools"),
        ("react,examples=1", "Choose from: extra_instructions, max_prompt_tokens"),
        ("generic,use_plan=maybe", "use_plan must be true or false"),
        ("generic,preset=best", "preset must be one of default, minimal"),
        ("generic,actions=bids", "unknown action or subset 'bids'"),
        ("generic,use_ax_tree=false", "would see nothing"),
        ("generic,preset=vision", "scripted takes no images"),
        ("generic,max_retry=0", "max_retry must be 1 or more"),
        ("react,max_prompt_tokens=0", "max_prompt_tokens must be 500 or more"),
        ("vision,marks=false", "scripted takes no images"),
        ("human", "add -s"),
    ],
)
def test_a_wrong_setting_is_found_before_any_episode(spec, problem, monkeypatch, tmp_path):
    with (tmp_path / "captured").open("w") as unreadable:
        monkeypatch.setattr("sys.stdin", unreadable)
        with pytest.raises(InputError, match=problem):
            find_agent(spec).check(ScriptedModel(takes_images=False))


def test_what_is_no_agent():
    class Blocking:
        def run(self, task, page): ...

    with pytest.raises(InputError, match="must be an `async def`"):
        find_agent(Blocking)
    with pytest.raises(InputError, match="is not an agent"):
        find_agent(dict)


def test_the_list_shows_each_setting_with_its_default_and_choices(capsys):
    assert main(["list"]) == 0
    shown = capsys.readouterr().out
    for text in ("miniwob", "human", "use_plan=false", "max_retry=4", "(auto, low, high)"):
        assert text in shown
