"""Why an episode stopped, and what it counts as."""

from enum import StrEnum


class Ending(StrEnum):
    """Why an episode stopped: by the agent's own doing, or through an error in the run."""

    # The agent's own endings. The episode is graded as it stands.
    DONE = "done"
    ANSWERED = "answered"
    INFEASIBLE = "infeasible"
    MAX_STEPS = "max_steps"
    LOOP = "loop"
    UNPARSABLE = "unparsable"
    REFUSED = "refused"
    CONTEXT_OVERFLOW = "context_overflow"
    TIMEOUT = "timeout"
    LEFT_TASK = "left_task"
    NOT_APPROVED = "not_approved"
    # Errors. They say nothing about the agent's skill, and they always fail the run.
    BUDGET = "budget"
    CANCELLED = "cancelled"
    CAPTCHA = "captcha"
    CASSETTE_MISS = "cassette_miss"
    SITE_CHANGED = "site_changed"
    PROVIDER = "provider"
    BROWSER = "browser"
    SITE = "site"
    GRADER = "grader"
    AGENT_CRASH = "agent_crash"
    WORKER_CRASH = "worker_crash"

    @property
    def is_error(self) -> bool:
        """Whether the ending is a fault of the run, which says nothing about the agent's skill."""
        members = list(Ending)
        return members.index(self) >= members.index(Ending.BUDGET)

    @property
    def is_finished(self) -> bool:
        """Whether the agent came to the end of its task, rightly or not, and was not stopped."""
        return self in (Ending.DONE, Ending.ANSWERED)

    def __repr__(self) -> str:
        return repr(self.value)


class Outcome(StrEnum):
    """What an episode counts as, given its ending and its verdict."""

    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    UNGRADED = "ungraded"

    def __repr__(self) -> str:
        return repr(self.value)
