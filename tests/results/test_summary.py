from pytest_webagent.results.summary import scores
from tests.support.records import record


def test_agents_are_ranked_and_ties_share_a_place():
    outcomes = {"a": "F", "b": "P", "c": "P", "d": "S"}
    lines = list(scores(record("t", letter, agent=agent) for agent, letter in outcomes.items()))
    ranking = [line.partition(":")[0] for line in lines[lines.index("shop, ranking") + 1 :]]
    assert ranking == ["  1. b", "  1. c", "  3. a"]


def test_a_ranking_of_different_episodes_says_so():
    lines = list(scores([record("easy", agent="a"), record("hard", "F", agent="b")]))
    assert "shop, ranking: these scores are not of the same episodes" in lines


def test_the_mean_reward_counts_an_error_as_nothing():
    records = [record("a", "F", reward=0.6, partial_credit=True), record("b", "E")]
    assert "  reward   mean 30.0%, with partial credit" in list(scores(records))
    assert not any("reward" in line or "ranking" in line for line in scores(records[1:]))
