"""MiniWoB++: 125 small tasks, from the pages of the `miniwob` package."""

from collections.abc import Mapping, Sequence

from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.benchmarks.miniwob.seeding import published_seeds
from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.core.errors import InputError, unknown

# fmt: off
TEST_FAMILIES = (
    "click-button", "click-menu", "click-pie", "click-tab", "copy-paste", "email-inbox",
    "highlight-text", "scroll-text", "simple-", "social-media",
)
TEST_TASKS = frozenset({
    "ascending-numbers", "bisect-angle", "choose-list", "click-color", "click-link",
    "click-scroll-list", "click-shape", "click-test", "click-widget", "count-sides",
    "drag-circle", "drag-cube", "drag-items-grid", "find-greatest", "find-word",
    "form-sequence-2", "form-sequence-3", "generate-number", "grid-coordinate", "guess-number",
    "hot-cold", "number-checkboxes", "order-food", "phone-book", "resize-textarea", "right-angle",
    "sign-agreement", "stock-market", "terminal", "tic-tac-toe", "use-spinner",
})
# fmt: on


class MiniWoB:
    """125 small tasks on pages that are installed with the plugin."""

    name = "miniwob"

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        names = pages.task_names()
        test = [name for name in names if name in TEST_TASKS or name.startswith(TEST_FAMILIES)]
        return {"all": names, "train": [name for name in names if name not in test], "test": test}

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[MiniWoBTask]:
        if not isinstance(seeds, str):
            return [MiniWoBTask.of(name, seed) for name in names for seed in seeds or [0]]
        if seeds != "browsergym":
            raise InputError(
                f"seeds: {unknown('list', seeds, ['browsergym'])}, or numbers like 0-4"
            )
        published = published_seeds(pages.task_names())
        return [MiniWoBTask.of(name, seed) for name in names for seed in published[name]]
