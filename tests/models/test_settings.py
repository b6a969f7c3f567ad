import subprocess
import sys

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("claude-opus-5", "anthropic/claude-opus-5"),
        ("o4-mini", "openai/o4-mini"),
        ("kimi-k3", "kimi/kimi-k3"),
        ("us.anthropic.claude-opus-5", "bedrock/us.anthropic.claude-opus-5"),
        ("OpenAI/Org/Model:7b", "openai/Org/Model:7b"),
        ("gpt-5.5,top-p=.50,Temperature=0.0", "openai/gpt-5.5,temperature=0,top_p=0.5"),
        ("gpt-5.5,api=chat,tool_choice=auto,max_tokens=none", "openai/gpt-5.5"),
        ("gpt-5.5,images=off,api=Responses", "openai/gpt-5.5,api=responses,images=false"),
        (
            "gpt-5.5,reasoning=none,context_length=100",
            "openai/gpt-5.5,context_length=100,reasoning=off",
        ),
        ("gpt-5.5,base_url=http://127.0.0.1:1,key_env=K,timeout=9,retries=0", "openai/gpt-5.5"),
        ("azure/a,auth=entra,api_version=1,input_price=1,output_price=2", "azure/a"),
    ],
)
def test_a_name_has_one_spelling_and_only_what_changes_replies(spec, name):
    assert load_model(Spec.parse(spec)).name == name
    assert load_model(Spec.parse(name), offline=True).name == name


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("antropic/claude", "Did you mean anthropic"),
        ("Qwen/Qwen3", "write openai/Qwen/Qwen3"),
        ("llama3", "implies no provider"),
        ("openai/", "names no model"),
        ("gpt-5.5,temprature=0", "Nearest: temperature"),
        ("gpt-5.5,temperature=hot", "must be a number"),
        ("gpt-5.5,top_p=2", "from 0 to 1"),
        ("gpt-5.5,max_tokens=0", "at least 1"),
        ("gpt-5.5,max_tokens=9,context_length=9", "less than context_length"),
        ("gpt-5.5,region=x", "unknown setting 'region'"),
        ("claude-opus-5,api=responses", "api must be messages"),
        ("claude-haiku-4-5,temperature=0", "takes no temperature"),
        ("us.anthropic.claude-sonnet-4-6,top_p=1", "takes no top_p"),
        ("openrouter/anthropic/claude-opus-4.7,temperature=0", "takes no temperature"),
        ("claude-opus-5-5,reasoning=off", "cannot turn its thinking off"),
        ("claude-sonnet-5-6,reasoning=off", "cannot turn its thinking off"),
        ("claude-sonnet-5-5,tool_choice=required", "cannot be made to call a tool"),
        ("kimi-k3,reasoning=off", "one of low, high, max"),
        ("gpt-5.5,input_price=1", "both input_price and output_price"),
        ("gpt-5.5,base_url=localhost:8000", "a URL like"),
        ("gpt-5.5,base_url=http://localhost:port", "a URL like"),
        ("gpt-5.5,base_url=http://me:s3cret@localhost", "no password"),
        ("gpt-5.5,api_key=s3cret", "Set OPENAI_API_KEY"),
        ("gpt-5.5,key_env=sk-s3cret", "not the key itself"),
    ],
)
def test_a_bad_spec_is_explained(spec, problem):
    with pytest.raises(InputError, match=problem) as error:
        load_model(Spec.parse(spec))
    assert "s3cret" not in str(error.value)


def test_agents_can_read_what_a_model_takes():
    specs = ["gpt-5.5", "kimi-k2.6", "o3-mini", "o3-mini,images=true", "gpt-5.5,images=false"]
    takes = [load_model(Spec.parse(spec)).takes_images for spec in specs]
    assert takes == [True, True, False, True, False]
    assert load_model(Spec.parse("gpt-5.5,context_length=8192")).context_length == 8192


def test_loading_and_checking_import_no_sdk(environment):
    environment(OPENAI_API_KEY="dummy")
    code = """
import sys
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
load_model(Spec("gpt-5.5"), base_url="http://127.0.0.1:1").check_credentials()
print({"anthropic", "openai", "httpx2", "genai_prices"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
