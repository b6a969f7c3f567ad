"""The tasks, and the script that stands in for a model. It reads only the prompt."""

import re
from collections.abc import Callable
from dataclasses import dataclass

MOST_WAITS = 8


@dataclass(frozen=True)
class Step:
    """An action. The script finds its element by `line`, and the page's oracle by `css`."""

    action: str
    line: str
    """A pattern for the element's line in the tree."""
    css: str
    argument: str | Callable | None = None
    """A value, or a function that reads one from the tree."""
    row: str | None = None
    """The text of a cell in the element's row."""
    sort: str = "button"
    """button, link, submit, box, field, list or key: it says which changes can be made to it."""
    peer: str | None = None
    """A selector of the element with which it can swap labels."""


@dataclass(frozen=True)
class Job:
    """A task with its solution."""

    site: str
    name: str
    path: str
    goal: str
    check: dict | None
    steps: tuple[Step, ...] = ()
    record: str | None = None
    """The key of the record that the goal is about."""
    rests_on: Callable = lambda values: None
    """What the task types, checks or answers, as a function of the records' values by key."""
    answer: Callable | None = None
    """For a task that is graded on its answer, a function that reads that from the tree."""
    lists: bool = True
    """Whether the episode sees the list of records."""


def click(line, css, sort="button", **more):
    return Step("click", line, css, sort=sort, **more)


def fill(line, css, value, **more):
    return Step("fill", line, css, value, sort="field", **more)


def choose(line, css, option):
    return Step("select_option", line, css, option, sort="list")


def read(pattern):
    return lambda tree: re.search(pattern, tree, re.DOTALL)[1]


def cheapest(tree):
    return min(re.findall(r"'([\w -]+): \$([\d.]+)'", tree), key=lambda pair: float(pair[1]))[0]


MUG, POT = 'button[value="Blue mug"]', "button[value=Teapot]"
SUBSCRIBE = (
    fill("textbox 'Name'", "[name=name]", "Ada"),
    click("button 'Send'", "button:not([name])", "submit"),
)
USERS = "/admin/auth/user/"
ADDRESS = read(r"link 'clerk-4'.*?cell '(.*?)'")
PRODUCTS = "/shop/products"
APPLY = click("button 'Apply'", ".filters [type=submit]", "submit")
OPEN = Step("dblclick", r"\w+ 'report-3.txt'", ".jp-DirListing-item", row="report-3.txt")


def filtering(column, value):
    return (
        choose("combobox '' value='- column -'", "[name=_filter_column]", column),
        fill("textbox ''", "[name=_filter_value]", value),
        APPLY,
    )


# fmt: off
JOBS = [
    Job("shop", "add-mug", "/", "Put the blue mug in the cart", {"text": "Cart (1)"},
        (click("button 'Add blue mug'", MUG, "submit", peer=POT),), "Blue mug"),
    Job("shop", "buy-teapot", "/", "Add the teapot and open the cart", {"text": "Total: $30.00"},
        (click("button 'Add teapot'", POT, "submit", peer=MUG),
         click("link 'Cart", "a[href='/cart']", "link")),
        "Teapot", lambda values: values["Teapot"]),
    Job("shop", "subscribe", "/newsletter", "Subscribe as Ada", {"text": "Thank you"},
        SUBSCRIBE, lists=False),
    Job("shop", "subscribe-unchecked", "/newsletter", "Sign Ada up", None, SUBSCRIBE, lists=False),
    Job("shop", "price", "/", "What does the blue mug cost?", {"answer_contains": "12.50"},
        (), "Blue mug", lambda values: values["Blue mug"], read(r"Blue mug: (\S+)'")),
    Job("shop", "cheapest", "/", "Which product is the cheapest?", {"answer": "Blue mug"},
        (), "Blue mug", lambda values: min(values, key=lambda key: float(values[key])), cheapest),

    Job("django", "sign-in", "/admin/login/?next=/admin/", "Sign in as ada",
        {"text": "Site administration"},
        (fill("textbox 'Username:'", "[name=username]", "ada", peer="[name=password]"),
         fill("textbox 'Password:'", "[name=password]", "{{password}}"),
         click("button 'Log in'", "#login-form [type=submit]", "submit")), lists=False),
    Job("django", "edit-user", USERS, "Name clerk-4 Night Desk, and make that user staff",
        {"text": {"#result_list tr:has(.field-is_staff :checked)": ["clerk-4", "Night Desk"]}},
        (click("link 'clerk-4'", "th a", "link", row="clerk-4"),
         fill("textbox 'First name:'", "[name=first_name]", "Night", peer="[name=last_name]"),
         fill("textbox 'Last name:'", "[name=last_name]", "Desk"),
         click("checkbox 'Staff status'", "[name=is_staff]", "box", peer="[name=is_superuser]"),
         click("button 'Save'", "#user_form [name=_save]", "submit", peer="[name=_addanother]")),
        "clerk-4"),
    Job("django", "delete-user", USERS, "Delete the user clerk-3",
        {"text": "Successfully deleted 1 user"},
        (click("checkbox", ".action-select", "box", row="clerk-3"),
         choose("combobox 'Action:", "select[name=action]", "Delete selected users"),
         click("button '(Go|Run)'", "[name=index]", "submit"),
         click("button 'Yes, I", ".delete-confirmation #content [type=submit]", "submit")),
        "clerk-3"),
    Job("django", "tick-in-list", USERS, "In the list, make clerk-5 staff",
        {"text": "1 user was changed successfully"},
        (click("checkbox(?=.*\n.*row '')", ".field-is_staff input", "box", row="clerk-5"),
         click("button 'Save'", "#changelist-form [name=_save]", "submit")), "clerk-5"),
    Job("django", "add-group-unchecked", "/admin/", "Add a group named Editors", None,
        (click("link 'Add'", "#content .model-group .addlink", "link",
               peer="#content .model-group .changelink"),
         fill("textbox 'Name:'", "[name=name]", "Editors"),
         click("button 'Save'", "#group_form [name=_save]", "submit")), lists=False),
    Job("django", "copy-address", USERS, "Search for the e-mail address that clerk-4 has",
        {"text": "total"},
        (fill("(text|search)box 'Search", "[name=q]", ADDRESS),
         click("button 'Search'", "#changelist-search [type=submit]", "submit")),
        "clerk-4", lambda values: values["clerk-4"]),
    Job("django", "address", USERS, "What is the e-mail address of clerk-4?",
        {"answer": "desk1163@example.com"}, (), "clerk-4", lambda values: values["clerk-4"],
        ADDRESS),

    Job("datasette", "filter", PRODUCTS, "Show the blue products",
        {"text": 'where colour = "blue"'}, filtering("colour", "blue")),
    Job("datasette", "open-row", PRODUCTS, "Open the record of the ladle", {"url": PRODUCTS + "/*",
        "text": "products:"}, (click(r"link '\d+'", "td a", "link", row="Ladle"),), "Ladle"),
    Job("datasette", "sort", "/shop", "Sort the products by bin", {"text": "sorted by bin"},
        (click("link 'products'", ".db-table h3 a", "link"),
         click("link 'bin.*_sort", "th.col-bin a", "link", peer="th.col-name a"))),
    Job("datasette", "copy-bin", PRODUCTS, "Show all that is in the same bin as the ladle",
        {"text": "where bin ="}, filtering("bin", read(r"cell 'Ladle'.*?cell '(K\d+)'")),
        "Ladle", lambda values: values["Ladle"]),
    Job("datasette", "count", PRODUCTS, "How many products are there?", {"answer": "8"},
        (), "Ladle", len, read(r"heading '(\d+) rows")),

    Job("jupyterlab", "open-file", "/lab", "Open report-3.txt", {"text": {".cm-content": "door"}},
        (OPEN,), "report-3"),
    Job("jupyterlab", "rename-file", "/lab", "Rename report-2.txt to summary.txt",
        {"text": {".jp-DirListing-itemText": "summary.txt"}},
        (Step("click", r"\w+ 'report-2.txt'", ".jp-DirListing-item", "right", "report-2.txt"),
         click("menuitem 'Rename", "[data-command='filebrowser:rename']",
               peer="[data-command='filebrowser:duplicate']"),
         Step("fill", "textbox '' value='report", ".jp-DirListing-editor", "summary.txt",
              sort="key"),
         Step("press", "textbox '' value='summary", ".jp-DirListing-editor", "Enter", sort="key")),
        "report-2"),
    Job("jupyterlab", "choose-theme", "/lab", "Choose the theme JupyterLab Dark",
        {"script": "document.body.dataset.jpThemeName == 'JupyterLab Dark'"},
        (click("menuitem 'Settings'", ".lm-MenuBar-item", row="Settings"),
         click(r"\w+ 'Theme'", ".lm-Menu-item", row="Theme"),
         click(r"\w+ 'JupyterLab Dark'", ".lm-Menu-item", row="JupyterLab Dark"))),
    Job("jupyterlab", "code", "/lab", "What is the door code in report-3.txt?", {"answer": "K3217"},
        (OPEN,), "report-3", lambda values: values["report-3"], read(r"door code is (K\d+)")),
]
# fmt: on


def job_named(site, name):
    return next(job for job in JOBS if (job.site, job.name) == (site, name))


def reply(prompt):
    """The script's next action for a prompt of the agent `basic`."""
    tree, goal, done = re.split(r"\nGoal: |\nDone so far: ", prompt.rpartition("Page:\n")[2])
    job = next(job for job in JOBS if job.goal == goal)
    actions = re.findall(r"(?:^|; )(\w+)\(", done)
    count = len(actions) - actions.count("noop")
    if "(failed: " in done:
        return "report_infeasible('An action failed')"
    try:
        if count == len(job.steps):
            return f"send_msg_to_user({job.answer(tree) if job.answer else 'Done'!r})"
        return action_for(job.steps[count], tree)
    except TypeError:  # No line fits. JupyterLab may still be starting.
        waits = job.site == "jupyterlab" and actions.count("noop") < MOST_WAITS
        return "noop(1000)" if waits else "report_infeasible('It is not on the page')"


def action_for(step, tree):
    rows = re.split(r"(?<=\] row '')", tree)
    if step.row and len(rows) > 1:
        tree = next((row for row in rows if f"'{step.row}'" in row), "")
    bid = re.search(rf"\[(\w+)\] {step.line}", tree)[1]
    value = step.argument(tree) if callable(step.argument) else step.argument
    return f"{step.action}({bid!r}{f', {value!r}' if value else ''})"
