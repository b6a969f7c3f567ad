"""Which actions and writes are known to be harmless. Anything that is not known here is held."""

import json
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from pytest_webagent.browser.network.writes import MESSAGE, Write
from pytest_webagent.core.action import Action
from pytest_webagent.core.catalog import CUSTOM
from pytest_webagent.core.subsets import ENDING_ACTIONS
from pytest_webagent.guards import fields, wording
from pytest_webagent.guards.control import Control

_ONLY_LOOKS = {
    *("goto", "go_back", "go_forward", "new_tab", "tab_focus", "tab_close", "noop"),
    *("hover", "scroll", "scroll_at", *ENDING_ACTIONS),
}
_SOME = r"(?: (?!and\b|then\b)\S+){0,3}"
_SEARCH = "search|find|look up|suchen?|rechercher|buscar|cerca|zoeken|pesquisar|поиск|検索|검색"
_LABEL = re.compile(
    rf"{_SEARCH}|search{_SOME}|(?:post ?code|zip code|address) lookup|(?:apply )?filters?|"
    rf"(?:sort|filter|order) by{_SOME}|sort|clear|(?:load|show|see|view|read) more|refresh|reload|"
    r"(?:next|previous)(?: (?:page|post))?|back|close|dismiss|(?:open )?menu|sent|deleted items|"
    rf"add{_SOME} to (?:my |shopping )?(?:cart|basket|bag)|apply (?:coupon|promo code)|"
    r"(?:sign|log) ?(?:in|on|out)|save draft|order history|cancellation policy|how to .*|"
    r"payment (?:methods|options)|"
    r"(?:accept|allow|reject|decline)(?: all| only)?(?: necessary| essential)? cookies|"
    r"搜索|搜寻|查询|加入购物车|[上下]一页|登[录入錄]|关闭|已发送"
)
_BACKS_OUT = {"cancel", "no", "取消"}
_TELEMETRY_PATH = re.compile(
    r"(?:^|[/_.-])(?:analytics|collect|telemetry|metrics|track|tracking|pageviews?|rum|vitals|"
    r"heartbeat|keep-?alive|ping|presence|matomo|piwik)(?:\.\w+|/(?:v\d+|events?|batch))*/?$|"
    r"^/api/\d+/envelope/$",
    re.IGNORECASE,
)
_TELEMETRY_HOST = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|doubleclick\.net|clarity\.ms|nr-data\.net|hotjar\.io|"
    r"(?:api|api-js|api2)\.(?:segment\.io|mixpanel\.com|amplitude\.com)|i\.posthog\.com)$"
)
_UPKEEP = "ping|pong|heartbeat|keep_?alive|ack|connection_init"
_UPKEEP_MESSAGE = re.compile(
    rf'\d{{0,2}}(?:probe)?|"?(?:{_UPKEEP})"?|\{{\s*"\w+":\s*"(?:{_UPKEEP})"[^{{]*\}}', re.IGNORECASE
)


def is_harmless_action(action: Action, used: Sequence[Control], held: set[str]) -> bool:
    """Whether the action only looks, or uses only harmless controls. `held` keys are down."""
    if action.name in _ONLY_LOOKS or (action.name == "mouse_move" and not held):
        return True
    if action.name in CUSTOM:
        return _is_harmless_label(action.name)
    return bool(used) and all(map(is_harmless_control, used))


def is_harmless_control(control: Control) -> bool:
    field, form, labels = control.field, control.form, control.labels
    if field and not labels:  # Typing in it, or Enter where it has no button with a label.
        return fields.looks_up(field) or fields.takes_coupon(field)
    if labels and all(map(_is_harmless_label, labels)):
        return True
    if labels and {wording.plain(label) for label in labels} <= _BACKS_OUT:
        return control.in_dialog or control.among_fields
    if not all(map(wording.only_assents, labels)):
        return False
    if form and form.fields and all(map(fields.looks_up, form.fields)):
        return True
    return bool(labels) and control.in_dialog and wording.is_slight(control.context)


def is_harmless_write(write: Write) -> bool:
    """Whether a write is analytics, keeps a connection alive, or is a GraphQL query."""
    if write.method == MESSAGE:
        return bool(_UPKEEP_MESSAGE.fullmatch(write.body.strip()))
    parts = urlsplit(write.url)
    telemetry = _TELEMETRY_PATH.search(parts.path) or _TELEMETRY_HOST.search(parts.hostname or "")
    return write.method == "POST" and bool(telemetry or _is_graphql_query(write.body))


def _is_harmless_label(label: str) -> bool:
    text = wording.plain(label)
    # In Chinese, a label that ends like the name of a page may be a command: 保存设置.
    known = wording.is_harmless(text) if text.isascii() else wording.is_slight(label)
    return known or bool(_LABEL.fullmatch(text))


def _is_graphql_query(body: str) -> bool:
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        return False
    operations = sent if isinstance(sent, list) else [sent]
    queries = [str(each.get("query")) if isinstance(each, dict) else "" for each in operations]
    return bool(queries) and all(
        re.match(r"\s*(?:query\b[^{]*|fragment\b[^{]*)?\{\s*\w", query) and "mutation" not in query
        for query in queries
    )
