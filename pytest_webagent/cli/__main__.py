"""`python -m pytest_webagent.cli` is the `webagent` command."""

from pytest_webagent.cli import main

raise SystemExit(main())
