"""The other side. It runs in BrowserGym's or AgentLab's environment, with their defaults."""

import json
import logging
import os
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path


def episodes(tasks, seeds, steps):
    import browsergym.miniwob  # noqa: F401 (registers the tasks)
    import gymnasium
    from browsergym.core.action.highlevel import HighLevelActionSet

    actions = HighLevelActionSet(["miniwob_all"], multiaction=False, retry_with_force=True)
    goals, ends = {}, []
    for task in tasks:
        for seed in range(seeds):
            name = f"browsergym/miniwob.{task}"
            env = gymnasium.make(name, action_mapping=actions.to_python_code)
            observation, _ = env.reset(seed=seed)
            goals[f"miniwob/{task} {seed}"] = observation["goal"]
            for step in steps:
                _as_text(observation)
                observation, _, ended, _, _ = env.step(step)
                if ended or observation["last_action_error"]:
                    sys.exit(f"BrowserGym could not take the step {step} on {task}")
            env.close()
            ends.append(time.time())
    return {"goals": goals, "ends": ends}


def observe(url, repeats):
    import browsergym.core  # noqa: F401 (registers the task)
    import gymnasium

    env = gymnasium.make("browsergym/openended", task_kwargs={"start_url": url})
    env.reset()
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        _as_text(env.unwrapped._get_obs())  # What `step` does after its waits.
        seconds.append(time.perf_counter() - started)
    elements = env.unwrapped.page.evaluate("document.querySelectorAll('*').length")
    env.close()
    return {"seconds": seconds, "elements": elements}


def steps_on(url, steps):
    import browsergym.core  # noqa: F401 (registers the task)
    import gymnasium
    from browsergym.core.action.highlevel import HighLevelActionSet

    env = gymnasium.make(
        "browsergym/openended",
        task_kwargs={"start_url": url},
        viewport={"width": 1440, "height": 900},
        slow_mo=0,  # The task's default is a second for each call, for a person who watches.
        action_mapping=HighLevelActionSet(["coord"]).to_python_code,
    )
    env.reset()
    seconds = []
    for step in steps:
        started = time.perf_counter()
        observation = env.step(step)[0]
        _as_text(observation)
        seconds.append(time.perf_counter() - started)
        if observation["last_action_error"]:
            sys.exit(f"BrowserGym could not take the step {step} on {url}")
    env.close()
    return {"seconds": seconds}


def job(task, steps):
    """One episode of GenericAgent, as a worker of an AgentLab study runs it."""
    with tempfile.TemporaryDirectory() as scratch:
        # Importing AgentLab would otherwise download these.
        Path(scratch, "tokenizers", "punkt_tab").mkdir(parents=True)
        litellm = Path(find_spec("litellm").origin).parent
        os.environ.update(
            NLTK_DATA=scratch,
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            TIKTOKEN_CACHE_DIR=str(litellm / "litellm_core_utils" / "tokenizers"),
            AGENTLAB_EXP_ROOT=scratch,
        )
        from agentlab.agents.generic_agent import AGENT_4o_MINI
        from agentlab.experiments.loop import EnvArgs, ExpArgs
        from bgym import DEFAULT_BENCHMARKS

        AGENT_4o_MINI.set_benchmark(DEFAULT_BENCHMARKS["miniwob_tiny_test"](), demo_mode=False)
        env = EnvArgs(f"miniwob.{task}", task_seed=0, max_steps=steps)
        experiment = ExpArgs(
            agent_args=AGENT_4o_MINI, env_args=env, logging_level_stdout=logging.WARNING
        )
        experiment.prepare(scratch)
        experiment.run()
        summary = json.loads((experiment.exp_dir / "summary_info.json").read_text())
    if summary["err_msg"] or summary["n_steps"] != steps:
        sys.exit(f"AgentLab did not take every step: {summary['err_msg']}")
    return {}


def _as_text(observation):
    from browsergym.utils.obs import flatten_axtree_to_str, flatten_dom_to_str, prune_html

    flatten_axtree_to_str(observation["axtree_object"])
    prune_html(flatten_dom_to_str(observation["dom_object"]))


if __name__ == "__main__":
    from playwright.sync_api import BrowserType

    arguments = json.loads(sys.argv[2])
    # Its chat window starts a second browser, for which it takes no path.
    launch, browser = BrowserType.launch, arguments.pop("browser")
    BrowserType.launch = lambda self, **options: launch(self, executable_path=browser, **options)
    print(json.dumps(globals()[sys.argv[1]](**arguments)))
