import asyncio
from pathlib import Path

import pytest

from pytest_webagent import arun_chain
from pytest_webagent.assistant.chain import ChainGoal, follow
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.assistant.settings import read_settings
from pytest_webagent.benchmarks.taskfile import TaskFile
from pytest_webagent.core.errors import InputError
from pytest_webagent.memory import Memory, site_of
from pytest_webagent.results.folder import RunFolder

CHAIN = """
base_url: {url}
tasks:
  - id: quote
    goal: Say it costs ${{price.answer}}
    after: price
  - {{id: price, goal: Read the price}}
  - {{id: wrong, goal: Say 3, check: {{answer: "4"}}}}
  - {{id: needy, goal: "Say ${{wrong.answer}}", check: {{answer: "3"}}}}
  - {{id: slow, goal: Hang, after: wrong}}
"""


class Reader:
    async def act(self, observation):
        if observation.goal.startswith("Hang"):
            await asyncio.Event().wait()
        price = observation.tree.partition("Mug: ")[2][:5]
        goal = observation.goal
        said = goal.removeprefix("Say ") if goal.startswith("Say") else price
        return f"send_msg_to_user({said!r})"


async def test_a_chain_passes_an_answer_on(folder, shop):
    Path("chain.yaml").write_text(CHAIN.format(url=shop.url()).replace("Hang", "Say bye"))
    results = await arun_chain("chain.yaml", agent=Reader, memory=False)
    assert [(each.id, each.finished, each.answer) for each in results] == [
        ("price", True, "12.50"),
        ("quote", True, "it costs 12.50"),
        ("wrong", False, "3"),
        ("needy", False, None),
        ("slow", True, "bye"),
    ]
    assert results[3].detail == "it needs wrong, which did not finish"
    assert results[3].record.blocked
    assert [each.record for each in results] == RunFolder(results[0].folder).records()
    with pytest.raises(InputError, match=r"\$\{price.answer\} is filled in only by"):
        TaskFile("chain.yaml").tasks(["quote"], None)


async def test_a_goal_goes_on_in_the_same_tab_until_time_is_up(folder, shop):
    async with Assistant(
        read_settings({"agent": Reader, "memory_file": folder / "m.db"})
    ) as assistant:
        await assistant.do(task_for("Say hello", shop.url()))
        assert (await assistant.do(task_for("Read the price"))).answer == "12.50"
        links = [ChainGoal(task_for("Hang", id="a")), ChainGoal(task_for("Say b", id="b"))]
        first, second = await follow(assistant, links, time_limit=0.5)
    assert shop.paths == ["/"]
    assert (first.ending, second.record.outcome) == ("timeout", "skipped")
    assert first.trace.is_dir()
    assert Memory("m.db").entries(site_of(shop.url()))[0].result == "failed (timeout)"


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ([("a", "${b.answer}")], "in a: unknown goal 'b'"),
        ([("a", "${b.answer}"), ("b", "${a.result}")], "in a cycle"),
        ([("a", "One"), ("a", "Two")], "an id of its own"),
    ],
)
async def test_a_bad_chain_runs_nothing(folder, goals, message):
    assistant = Assistant(read_settings({"agent": Reader, "memory": False}))
    with pytest.raises(InputError, match=message):
        await follow(assistant, [ChainGoal(task_for(goal, id=name)) for name, goal in goals])
    assert not [*folder.iterdir()]
