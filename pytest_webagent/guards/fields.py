"""Tell what an input field is for, by its type and by what the page calls it."""

import re

from pytest_webagent.guards import wording
from pytest_webagent.guards.control import Field

_CARD = re.compile(
    r"\b(?:cvv|cvc|csc|cc ?(?:num|number|exp)|card ?(?:number|num|no)|(?:credit|debit) ?card)\b|"
    r"^card$|卡号|信用卡|银行卡|安全码"
)
_MONEY = re.compile(r"\b(?:amount|iban)\b|金额")
_SECRET = re.compile(
    r"\b(?:pass ?(?:word|code|phrase)|passwd|pwd|t?otp|2 ?fa|mfa|one time|pin|ssn|social security|"
    r"tax ?(?:id|number)|swift|bic|sort code|routing|(?:account|acct|passport) ?(?:number|num|no)|"
    r"bank account|(?:verif\w*|security|auth\w*|sms|recovery|backup|access|digit) ?code|"
    r"(?:api|private|secret) ?key|secret|access token|(?:seed|recovery) phrase)\b|^verif\w*$|"
    r"密码|口令|验证码|校验码|动态码|身份证|护照号|税号|银行[账帐][户号]|收款[账帐][户号]"
)
_VAGUE = re.compile(r"code|account|token|[账帐][户号]")
_PLACE = re.compile(r"\b(?:zip|postal|post ?code|zipcode)\b|邮编|邮政编码|邮递区号")
_EVERYDAY = re.compile(
    r"\b(?:promo\w*|coupon|discount|voucher|referral|country|area|product|source|airport|quantity|"
    r"qty|user ?name|e ?mail)\b|优惠|数量|区号|用户名"
)
_COUPON = re.compile(r"\b(?:promo(?:tion)?|discount) ?code\b|\bcoupon\b|优惠[码券]")
_SEARCH = re.compile(r"^(?:q|s|wd|kw)$|\b(?:search|query|keywords?|filter|find)\b|搜索|搜寻|查询")
_MESSAGE = re.compile(r"\b(?:message|msg|reply|comment|chat|tweet)\b|消息|留言|评论|回复")


def is_sensitive(field: Field) -> bool:
    """Whether a field takes a password, code, amount, or card, bank, identity or phone number."""
    if field.type == "password" or re.search(r"\bcc-(?!name)|password|one-time", field.purpose):
        return True
    if looks_up(field):
        return False
    if any(_named(field, pattern) for pattern in (_CARD, _MONEY, _SECRET)):
        return True
    vague = field.type != "lines" and any(
        _VAGUE.fullmatch(wording.identifier(n)) for n in field.names
    )
    return (vague or field.type == "tel") and not _named(field, _EVERYDAY)


def looks_up(field: Field) -> bool:
    """Whether a field only looks something up: a search box, or a postcode."""
    place = "postal-code" in field.purpose or _named(field, _PLACE)
    return field.searches or place or _named(field, _SEARCH)


def takes_coupon(field: Field) -> bool:
    return _named(field, _COUPON)


def takes_payment(field: Field) -> bool:
    named = _named(field, _CARD) or _named(field, _MONEY)
    return "cc-" in field.purpose or (named and not looks_up(field))


def takes_message(field: Field) -> bool:
    return _named(field, _MESSAGE) and not looks_up(field)


def _named(field: Field, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(wording.identifier(name)) for name in field.names)
