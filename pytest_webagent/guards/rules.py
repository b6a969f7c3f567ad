"""The approval rules: which ones a control, address or file comes under, and what is harmless.

A write that comes under no rule is still held, unless it is known here to be harmless.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pytest_webagent.browser.network.filter import MESSAGE, Write
from pytest_webagent.core.actions import CUSTOM, ENDING_ACTIONS, Action
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.guards import fields, wording
from pytest_webagent.guards.control import Control, Form

RULES = {
    "send": "Sending, submitting, posting or publishing",
    "pay": "Paying, ordering or moving money",
    "delete": "Deleting or removing",
    "cancel": "Cancelling an order, booking, subscription, membership or account",
    "agree": "Authorizing, approving, or agreeing to terms",
    "sensitive-field": "Typing a password, code, amount, or card, bank, identity or phone number",
    "sensitive-file": "Uploading a key, credentials or a system file",
    "write": "Any other action that makes a page send data, unless it is known to be harmless",
}
_LONGEST_COMMAND = 6
_POINTED = re.compile(r"(?i)\b(?:yes|my|this|these|all|selected|now)\b")
_URL_VERBS = {
    "delete": "delete|destroy|remove",
    "cancel": "unsubscribe|cancel|deactivate",
    "pay": "pay|charge|purchase|buy|transfer|withdraw|place[-_]?order",
    "send": "send|publish",
}
_PRIVATE_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure", "gcloud", "keychains"}
_PRIVATE_NAMES = re.compile(
    r"\.(?:pem|key|p12|pfx|ppk|kdbx|keychain(?:-db)?|env)$|^\.env\b|^id_(?:rsa|dsa|ecdsa|ed25519)|"
    r"^[._](?:netrc|npmrc|pypirc|pgpass)$|(?<![a-z])(?:credential|token|secret|password)s?(?![a-z])"
)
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


def rules_named(given: Iterable[str]) -> frozenset[str]:
    """Parse the names of approval rules. An item is a name, `all`, or several with commas."""
    items = [given] if isinstance(given, str) else given
    names = {name.strip().lower() for item in items for name in item.split(",")} - {""}
    for name in sorted(names - {"all", "*", *RULES}):
        raise InputError(f"{unknown('approval rule', name, RULES)}, or all")
    return frozenset(RULES if names & {"all", "*"} else names)


def of_control(control: Control) -> set[str]:
    """Return the rules for pressing a control, dropping on it, or Enter in it if it is a field."""
    if control.kind == "inert":
        return set()
    if control.kind == "field":
        return _of_enter(control)
    labels = [label for label in control.labels if control.kind == "button" or not _is_prose(label)]
    rules = set().union(*map(wording.commanded, labels))
    if control.kind == "option":  # A way to pay is not yet a payment.
        return rules - {"pay"}
    if not control.labels:
        rules |= wording.pictured(" ".join(control.hints))
    elif control.kind == "zone":
        rules |= wording.pictured(" ".join(labels))
    if control.kind == "zone":
        return rules & {"delete"}
    if control.method.lower() == "delete" and not _signs_out(control):
        rules.add("delete")
    if control.kind == "link" and not rules:
        rules |= of_address(control.address)
    return _in_context(control, rules)


def of_address(address: str) -> set[str]:
    """Return the rules for opening an address that deletes or cancels the item that it names."""
    names_item = re.search(r"\?.*=|/\d+/", address)
    return _rules_in_url(address) & {"delete", "cancel"} if names_item else set()


def is_sensitive_file(path: Path) -> bool:
    """Whether a path, or its link's target, looks like a key, credentials or a system file."""
    for each in (path, path.resolve()):
        parts = [part.lower() for part in each.parts]
        system = parts[1:2] == ["etc"] or parts[1:3] == ["private", "etc"]
        if system or _PRIVATE_FOLDERS.intersection(parts) or _PRIVATE_NAMES.search(parts[-1]):
            return True
    return False


def _in_context(control: Control, rules: set[str]) -> set[str]:
    """Adjust a control's rules by its dialog, row or form, which say what OK or Cancel does."""
    form, words = control.form, {wording.plain(label) for label in control.labels}
    if words & {"cancel", "取消"}:
        listed = not (control.in_dialog or control.among_fields) and len(control.context) < 200
        return {"cancel"} if listed and wording.names_goods(control.context) else rules
    if all(map(wording.only_assents, control.labels)) or words == {"提交"}:
        if form and _only_looks_up(form):
            return rules - {"send"}
        if control.labels and wording.is_question(control.context, in_dialog=control.in_dialog):
            rules |= wording.asked(control.context)
        if form:
            rules |= _of_form(form)
        # It commits to something, though nothing around it says to what.
        if words & {"confirm", "确认"} and not (rules or wording.is_easily_undone(control.context)):
            rules.add("agree")
    elif form and not rules:
        if form.method.lower() == "delete" and not _signs_out(control):
            rules.add("delete")
        if words & {"reply", "comment", "share", "回复", "评论", "留言"} and form.fields:
            rules.add("send")
    return rules


def _of_enter(control: Control) -> set[str]:
    """Return the rules for pressing Enter in a field."""
    field, form = control.field, control.form
    if field and fields.looks_up(field):
        return set()
    beside = set().union(*map(of_control, control.neighbours))
    # A row's own Delete button is not what Enter in that row does.
    rules = beside if any(n.in_dialog for n in control.neighbours) else beside & {"send", "pay"}
    if field and fields.takes_message(field):
        rules.add("send")
    if form and not (field and field.type == "lines"):
        rules |= _of_form(form) or ({"send"} if form.posts else set())
    return rules


def _of_form(form: Form) -> set[str]:
    """Return the rules for submitting a form, by its address and its fields."""
    rules = _rules_in_url(form.address)
    if form.method.lower() == "delete":
        rules.add("delete")
    if any(map(fields.takes_payment, form.fields)):
        rules.add("pay")
    if any(map(fields.takes_message, form.fields)):
        rules.add("send")
    return rules


def _only_looks_up(form: Form) -> bool:
    harmless = form.fields and all(map(fields.looks_up, form.fields))
    return bool(harmless and not _rules_in_url(form.address))


def _rules_in_url(address: str) -> set[str]:
    """Return the rules whose verb, such as `delete`, ends an address or is its `action`."""
    return {
        rule
        for rule, verbs in _URL_VERBS.items()
        if re.search(
            rf"(?:^|/)(?:{verbs})(?:[-_]account|\.\w+|/\d+)?/?(?:$|\?)|"
            rf"[?&](?:action|do|op)=(?:{verbs})(?:$|&)",
            address,
        )
    }


def _is_prose(label: str) -> bool:
    """Whether a label is too long for a command, like a headline that begins with a verb."""
    return len(label.split()) > _LONGEST_COMMAND * (2 if _POINTED.search(label) else 1)


def _signs_out(control: Control) -> bool:
    """Whether a control signs out, which some frameworks do with a DELETE request."""
    return any(re.search("(?:sign|log) ?out|退出", label.lower()) for label in control.labels)


def is_harmless_action(action: Action, used: Sequence[Control], held: set[str]) -> bool:
    """Whether the action only looks, or uses only harmless controls. `held` keys are down."""
    if action.name in _ONLY_LOOKS or (action.name == "mouse_move" and not held):
        return True
    if action.name in CUSTOM:
        return _is_harmless_label(action.name)
    return bool(used) and all(map(is_harmless_control, used))


def is_harmless_control(control: Control) -> bool:
    """Whether a control is known only to search, navigate or do something easily undone."""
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
    return bool(labels) and control.in_dialog and wording.is_easily_undone(control.context)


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
    known = wording.is_harmless(text) if text.isascii() else wording.is_easily_undone(label)
    return known or bool(_LABEL.fullmatch(text))


def _is_graphql_query(body: str) -> bool:
    """Whether a request's body holds only GraphQL queries, and no mutation."""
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
