import json
import shutil
from pathlib import Path

from pytest_webagent.cli import main
from tests.support.site import Site

OLD_MEMORY = Path(__file__).parents[1] / "release" / "samples" / "1" / "memory.db"


class Parrot:
    def act(self, observation):
        return f"send_msg_to_user({observation.goal!r})"


def test_local_apps_on_other_ports_keep_their_goals_apart(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(OLD_MEMORY, "m.db")

    def output(*arguments):
        assert main([*arguments, "--memory-file=m.db"]) == 0
        return capsys.readouterr().out

    def prompt(goal, site):
        return output("run", goal, "--url", site.page("/", "Hi"), f"--agent={__name__}:Parrot")

    def goals(site):
        return [run["goal"] for run in json.loads(output("memory", site, "--json"))["runs"]]

    with Site() as payroll, Site() as blog:
        assert "Earlier run" not in prompt("Raise a salary", payroll)
        assert "Earlier run" not in prompt("Write a post", blog)
        assert prompt("Pay", payroll).count("Earlier run, answered, unchecked: Raise") == 1
    assert goals(blog.url()) == goals(blog.host) == ["Write a post"]
    assert len(goals("127.0.0.1")) == 3 + 3
    assert "Forgot 2 runs" in output("memory", payroll.url(), "--clear")
    assert "Forgot 4 runs" in output("memory", "127.0.0.1", "--clear")
