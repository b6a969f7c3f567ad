"""The named rules, and which of them a control, an address or a file comes under."""

import re
from collections.abc import Iterable
from pathlib import Path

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
_DEEDS = {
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


def rules_named(given: Iterable[str]) -> frozenset[str]:
    """Each item is a name, `all`, or several with commas between."""
    items = [given] if isinstance(given, str) else given
    names = {name.strip().lower() for item in items for name in item.split(",")} - {""}
    for name in sorted(names - {"all", "*", *RULES}):
        raise InputError(f"{unknown('approval rule', name, RULES)}, or all")
    return frozenset(RULES if names & {"all", "*"} else names)


def of_control(control: Control) -> set[str]:
    """The rules for using it: pressing it, dropping on it, or Enter in it if it is a field."""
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
    return _in_its_place(control, rules)


def of_address(address: str) -> set[str]:
    """For a link that acts when it is opened. A page that is only about deleting names no item."""
    names_item = re.search(r"\?.*=|/\d+/", address)
    return _deeds_in(address) & {"delete", "cancel"} if names_item else set()


def is_sensitive_file(path: Path) -> bool:
    for each in (path, path.resolve()):
        parts = [part.lower() for part in each.parts]
        system = parts[1:2] == ["etc"] or parts[1:3] == ["private", "etc"]
        if system or _PRIVATE_FOLDERS.intersection(parts) or _PRIVATE_NAMES.search(parts[-1]):
            return True
    return False


def _in_its_place(control: Control, rules: set[str]) -> set[str]:
    """Words such as OK, Cancel, Reply and Submit mean what their dialog, row or form does."""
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
        if words & {"confirm", "确认"} and not (rules or wording.is_slight(control.context)):
            rules.add("agree")
    elif form and not rules:
        if form.method.lower() == "delete" and not _signs_out(control):
            rules.add("delete")
        if words & {"reply", "comment", "share", "回复", "评论", "留言"} and form.fields:
            rules.add("send")
    return rules


def _of_enter(control: Control) -> set[str]:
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
    rules = _deeds_in(form.address)
    if form.method.lower() == "delete":
        rules.add("delete")
    if any(map(fields.takes_payment, form.fields)):
        rules.add("pay")
    if any(map(fields.takes_message, form.fields)):
        rules.add("send")
    return rules


def _only_looks_up(form: Form) -> bool:
    harmless = form.fields and all(map(fields.looks_up, form.fields))
    return bool(harmless and not _deeds_in(form.address))


def _deeds_in(address: str) -> set[str]:
    return {
        rule
        for rule, verbs in _DEEDS.items()
        if re.search(
            rf"(?:^|/)(?:{verbs})(?:[-_]account|\.\w+|/\d+)?/?(?:$|\?)|"
            rf"[?&](?:action|do|op)=(?:{verbs})(?:$|&)",
            address,
        )
    }


def _is_prose(label: str) -> bool:
    """A headline, say, which only happens to begin with a verb."""
    return len(label.split()) > _LONGEST_COMMAND * (2 if _POINTED.search(label) else 1)


def _signs_out(control: Control) -> bool:
    """Some frameworks end a session with DELETE."""
    return any(re.search("(?:sign|log) ?out|退出", label.lower()) for label in control.labels)
