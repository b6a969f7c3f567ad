PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests start pytest hundreds of times, and each start would compile everything again.
unexport PYTHONDONTWRITEBYTECODE
PINNED := --constraint constraints.txt --editable '.[dev]'

.PHONY: run test test-all lint install replay cassettes benchmark constraints

run: install  ## All of MiniWoB with the reference agent
	$(BIN)/pytest --webagent-benchmark=miniwob -n 8

# One worker more than there are cores: a test often waits for a browser or a time limit.
TEST := $(BIN)/pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal \
	-p no:django -p no:faker

test: install
	$(TEST) -m 'not slow'

test-all: install
	$(TEST)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed
	$(BIN)/webagent setup

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	@# uv is many times faster, but does not read pip's settings, such as an index of your own.
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(PINNED) --build-constraint constraints.txt \
		|| $(BIN)/python -m pip install --quiet --no-compile $(PINNED)
	touch $@

constraints:  ## Pin the newest versions that pyproject.toml allows on the oldest Python
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command 'make constraints' --output-file constraints.txt pyproject.toml

benchmark: install  ## Side by side with BrowserGym and AgentLab
	$(BIN)/webagent setup browsergym
	$(BIN)/webagent setup agentlab
	$(BIN)/python scripts/benchmark

MODEL := --webagent-model=openai/HuggingFaceTB/SmolLM2-360M-Instruct,temperature=0,max_tokens
MINIWOB := $(BIN)/pytest --webagent-benchmark=miniwob
BASIC := $(MINIWOB) $(MODEL)=24 --webagent-cassettes=cassettes \
	--webagent-baseline=cassettes/baseline.json -n 2 -q
OTHERS := $(MINIWOB) $(MODEL)=64 --webagent-cassettes=cassettes/others \
	--webagent-baseline=cassettes/others/baseline.json \
	--webagent-tasks=click-test,focus-text --webagent-max-steps=2 \
	--webagent-agent=generic,preset=minimal,max_retry=2 --webagent-agent=react,max_retry=2
SHOP := $(BIN)/pytest examples/shop
DJANGO := $(BIN)/pytest examples/django
RECORD := --webagent-record=rewrite --webagent-baseline-update --webagent-accept-regressions

replay: install  ## A real model's recorded episodes, offline, gated on their baselines
	$(BASIC)
	$(OTHERS)
	$(SHOP)
	$(DJANGO)
	$(BIN)/pytest examples/assistant

cassettes: install  ## Record those again, with the model served on loopback
	$(BIN)/python scripts/serve-model -- sh -ec \
		"$(BASIC) $(RECORD); $(OTHERS) $(RECORD); $(SHOP) $(RECORD); $(DJANGO) $(RECORD); \
		$(BIN)/python examples/assistant/library.py"
