# This workflow belongs in .github/workflows/, where `webagent init` puts it. It expects:
#   requirements.txt  to install pytest-webagent and whatever your site and agent need
#   pytest's ini file to set webagent_model and webagent_cassettes = cassettes
#   cassettes/        to be recorded with --webagent-record=once, and committed
# The gate replays with no API key, so it also runs for pull requests from forks.
# Healing calls the model, and needs its key as a secret of the repository.
name: Web agent

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  # Make this job a required check. Nothing below can change its result.
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      healable: ${{ steps.healable.outputs.found }}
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

      - name: Replay
        id: replay
        run: pytest -n auto --webagent-out=webagent-run --junitxml=junit.xml

      # With a baseline or a floor in the ini file, the run folder has the gate's verdict.
      - name: Write the job summary
        if: ${{ !cancelled() }}
        env:
          OUTCOME: ${{ steps.replay.outcome }}
        run: |
          if [ -f webagent-run/gate.md ]; then
            cat webagent-run/gate.md
          elif [ "$OUTCOME" = success ]; then
            echo "### Web agent tests: passed"
          else
            echo "### Web agent tests: failed. See the job's log and the report."
          fi >> "$GITHUB_STEP_SUMMARY"

      # A site that broke needs a fix. Only one that changed is worth a model call.
      - name: Look for episodes that healing may mend
        id: healable
        if: ${{ failure() }}
        run: |
          if grep -qs '"ending": "site_changed"' webagent-run/episodes.jsonl; then
            echo "found=true" >> "$GITHUB_OUTPUT"
          fi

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

  # Offers the healed cassettes as a patch. It pushes nothing, so the gate stays red until a person
  # has read the patch and committed it. It holds the key, so it never runs a fork's code.
  heal:
    needs: gate
    if: >-
      ${{ !cancelled()
      && needs.gate.outputs.healable == 'true'
      && github.event_name == 'pull_request'
      && github.event.pull_request.head.repo.full_name == github.repository }}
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

      # The cost limit is in dollars, and needs a model whose price is known.
      - name: Heal
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: pytest -n auto --webagent-record=heal --webagent-max-cost=2 --webagent-out=webagent-run

      # A cassette is replaced only if its test passed, so a failed run may still have some to offer.
      - name: Offer the changed cassettes
        if: ${{ !cancelled() }}
        run: |
          mkdir healed
          git add --all cassettes
          git diff --cached --binary -- cassettes > healed/cassettes.patch
          if [ -f webagent-run/run.json ]; then
            webagent report webagent-run --out healed/report
          fi
          if [ -s healed/cassettes.patch ]; then
            echo "### Healed cassettes wait for review"
            git diff --cached --shortstat -- cassettes
            echo
            echo "Look at the report in the artifact webagent-healed. If the change is intended, run:"
            echo '~~~sh'
            echo "gh run download $GITHUB_RUN_ID --name webagent-healed --dir healed"
            echo "git apply --index healed/cassettes.patch"
            echo '~~~'
          else
            echo "### No cassette was healed. See the job's log."
          fi >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the patch and the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: webagent-healed
          path: healed
