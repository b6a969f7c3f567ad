from pytest_webagent.results.progress import CircuitBreaker, Progress
from tests.support.records import record, records


def test_time_left_comes_from_this_session_alone():
    progress, done = Progress(100, 400, now=0), records("PF")
    progress.done += 20
    assert progress.line(done, 1.5, now=9) is None
    line = "webagent: 120 of 400 done, 50.0% success, $1.50 spent, about 14 min left"
    assert progress.line(done, 1.5, now=60) == line
    assert progress.line(done, 1.5, now=61) is None


def test_only_a_majority_of_errors_stops_a_run():
    breaker, error = CircuitBreaker(), record("a", "E", ending="site", detail="down\nand out")
    assert not any(breaker.add(each) for each in [record("b", "F"), error] * 100)
    said = "26 of the last 50 episodes ended in an error, 26 of them as `site`. The latest: down"
    assert breaker.add(error) == said
