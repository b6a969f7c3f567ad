"""A stand-in for a ServiceNow instance: a Table API in memory, a login, and blank pages.

It has what WorkArena's classes need to make and delete their user and ticket, and `/skip` closes
every ticket. It has none of ServiceNow's forms, lists or data, so it shows only that the bridge
runs those classes.
"""

import base64
import json
import uuid
from collections import defaultdict
from html import escape

from tests.support.site import Reply, Site

ADMIN = ("admin", "stand-in-password")
UNITS = (
    "/now/nav/ui/classic/params/target/pa_units_list.do"
    "%3Fsysparm_userpref_module%3D5da325e2d7320100ba986f14ce610365"
)
"""Where the task all-menu leads with seed 0."""
_CLOSED_SKIPPED = "7"
_TABLES = "/api/now/table/"


class ServiceNow(Site):
    def __init__(self):
        super().__init__()
        self.tables = defaultdict(list)
        self.tables["sys_user_role"].append({"name": "admin", "sys_id": "1"})
        theme = {"style.type": "variant", "theme.name": "WorkArena", "style.sys_id": "2"}
        self.tables["m2m_theme_style"].append(theme)
        self.links = {}
        """The menu of every page: an address for each name."""

    @property
    def variables(self):
        names = ("SNOW_INSTANCE_URL", "SNOW_INSTANCE_UNAME", "SNOW_INSTANCE_PWD")
        return dict(zip(names, (self.origin, *ADMIN), strict=True))

    def _answer(self, request):
        self.requests.append(request)
        if request.path.startswith(_TABLES):
            basic = request.headers.get("Authorization", "").removeprefix("Basic ")
            if not self._knows(*base64.b64decode(basic).decode().partition(":")[::2]):
                return Reply("{}", 401)
            return Reply(json.dumps({"result": self._table(request)}), 200, "application/json")
        if request.path == "/login.do":
            if not self._knows(request.query["user_name"], request.query["user_password"]):
                return Reply("Log in")
            return Reply("", 302, headers={"Location": "/", "Set-Cookie": "session=1"})
        if "session=1" not in request.headers.get("Cookie", ""):
            return Reply("Log in")
        for ticket in self.tables["vtb_task"] if request.path == "/skip" else ():
            ticket["state"] = _CLOSED_SKIPPED
        return Reply(
            "".join(f'<a href="{escape(v)}">{escape(k)}</a> ' for k, v in self.links.items())
        )

    def _knows(self, *login):
        users = [(user["user_name"], user["user_password"]) for user in self.tables["sys_user"]]
        return login in (ADMIN, *users)

    def _table(self, request):
        name, _, sys_id = request.path.removeprefix(_TABLES).partition("/")
        rows = self.tables[name]
        if request.method == "POST":
            row = {
                k: str(v).lower() if isinstance(v, bool) else v
                for k, v in json.loads(request.body).items()
            }
            row |= {
                "sys_id": uuid.uuid4().hex,
                "state": "1",
                "task_effective_number": row.get("number"),
            }
            rows.append(row)
            return row
        if request.method == "DELETE":
            rows.remove(next(row for row in rows if row["sys_id"] == sys_id))
            return None
        terms = filter(None, request.query.get("sysparm_query", "").split("^"))
        wanted = dict(term.partition("=")[::2] for term in terms)
        return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]
