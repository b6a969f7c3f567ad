# Copy this to .github/workflows/. It expects three things in the repository:
#   requirements.txt  installs pytest-webagent and whatever your agent needs
#   cassettes/        recorded with --webagent-record=once
#   baseline.json     written with --webagent-baseline=baseline.json --webagent-baseline-update
# A replay needs no API key, so it also runs for pull requests from forks.
name: Web agent

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip

      - name: Install
        run: |
          pip install -r requirements.txt
          webagent setup

      # Name the tasks and the agent that you recorded. For your own tests, drop the benchmark.
      - name: Replay and gate
        run: >-
          pytest -n auto
          --webagent-benchmark=miniwob
          --webagent-cassettes=cassettes
          --webagent-baseline=baseline.json
          --webagent-out=webagent-run
          --junitxml=junit.xml

      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: |
          if [ -f webagent-run/gate.md ]; then
            cat webagent-run/gate.md
          else
            echo "### Web agent gate: failed before it could judge. See the job's log."
          fi >> "$GITHUB_STEP_SUMMARY"

      - name: Build the report
        if: ${{ !cancelled() && hashFiles('webagent-run/run.json') != '' }}
        run: webagent report webagent-run --out webagent-report

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: webagent-report
          path: |
            webagent-report
            junit.xml
