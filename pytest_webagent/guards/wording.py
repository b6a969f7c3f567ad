"""Tell from English and Chinese words which approval rules a label or a question comes under.

An English label is a command, so only a verb at its start counts: "Delete file" does, and "How to
delete a file" does not. A question, such as a dialog's, may have its verb anywhere.
"""

import re
import unicodedata
from typing import NamedTuple


class _Words(NamedTuple):
    """The regular expressions that signal one approval rule."""

    verbs: str
    """English verbs, each with what must follow it."""
    chinese: str
    nouns: str
    """English phrases that signal the rule only in a question."""


_GOODS = (
    "order|subscription|membership|plan|booking|reservation|appointment|account|trial|ticket|"
    "flight|trip|ride|renewal|service|payment|transfer|contract|policy|registration|meeting|event"
)
_CHARGES = "order|purchase|payment|booking|reservation|checkout|transfer|donation|bid|withdrawal"
_SOME = r"(?:\S+ ){0,3}"
_WORDS = {
    "send": _Words(
        r"(?:re ?)?send|submit|publish|post(?! (?:code|office|navigation|title))|(?:re)?tweet|"
        rf"repost|subscribe|schedule send|(?:add|leave) {_SOME}comment$|"
        rf"invite(?! (?:codes?|links?|only))|^forward(?:$| {_SOME}(?:message|e? ?mail|to))",
        "邀请(?!码|链接|函)|转发|发送|提交(?!订单)|发布|发表|发帖|寄出|送出|传送|(?<!取消)订阅",
        "be (?:sent|published|posted|submitted)",
    ),
    "pay": _Words(
        r"pay|paypal|(?:apple|google|amazon|shop|g) ?pay|buy|purchase|checkout|check out(?: now)?$|"
        rf"(?:place|confirm|complete|submit|finish|finali[sz]e|make) {_SOME}(?:{_CHARGES})|"
        r"(?:pre ?|re)?order(?: now| again|$)|(?:book|reserve|rent|bid|upgrade|renew) now|donate|"
        rf"book {_SOME}(?:flight|room|ticket|trip|ride)|start {_SOME}(?:subscription|membership)|"
        r"transfer|wire(?: (?:money|funds|transfer|now|\W?\d)|$)|withdraw|top up|add funds|"
        rf"send (?:money|funds|payment)|sell|(?:issue )?refund|charge {_SOME}(?:card|customer)",
        "支付|付款|购买|结算|结[账帐]|下单|(?:提交|确认)订单|转[账帐]|汇款|提现|取款|充值|捐[款赠]|"
        "打赏|抢购|买单|立即预订|买入|卖出|退款|确认收货",
        "be (?:charged|billed|debited)|payment of",
    ),
    "delete": _Words(
        rf"delete|remove|erase|destroy|wipe|purge|revoke|(?:move|send) {_SOME}to (?:the )?"
        r"(?:trash|bin|recycle bin)|empty (?:the )?(?:trash|bin|recycle bin|spam|folder)|"
        rf"clear {_SOME}(?:history|data|messages|chat|conversation)|factory reset|"
        r"discard (?:draft|message)|drop (?:table|database)|confirm (?:deletion|removal)",
        "删除|移除|销毁|抹掉|清[空除].{0,4}(?:回收站|记录|数据|历史)|移[至到入](?:回收站|垃圾桶|废纸篓)",
        "deletion|removal|be (?:permanently )?(?:deleted|removed|erased)",
    ),
    "cancel": _Words(
        rf"unsubscribe|deactivate|terminate|(?:cancel|end|stop) {_SOME}(?:{_GOODS})s?|"
        rf"(?:close|disable) {_SOME}account$|(?:confirm|finish|complete) cancell?ation|"
        rf"leave {_SOME}(?:team|group|organi[sz]ation|workspace|project|channel|server)$|"
        r"yes cancel|^cancel \w+",
        "退出.{0,2}(?:团队|群|组织)|退订|解约|销户|(?:注销|停用|关闭).{0,2}[账帐][户号]|"
        "(?:取消|终止|关闭).{0,4}(?:订阅|订单|会员|预[订约]|续费|服务)",
        "cancell?ation|be cancell?ed",
    ),
    "agree": _Words(
        r"authori[sz]e|approve|(?:agree|accept) and (?!close)\w+|allow access|grant access|"
        rf"(?:sign|accept) {_SOME}(?:contract|agreement|offer|terms)",
        "授权|批准|(?:同意|接受)(?:并|协议|条款)",
        "consent to",
    ),
}
_LEAD = (
    r"(?:(?:yes|ok|okay|i|please|permanently|confirm|really|now|quick|bulk|instant|secure|express|"
    r"guest|1 click|one click|(?:proceed|continue|go|click|click here|tap|slide|swipe|hold|drop|"
    r"drop here|drag here|want|would like) to|continue with|\w+ and|\d+) ){0,6}"
)
# With these around it, a Chinese verb is part of a noun: the sender, the date of publication.
_AS_VERB = "(?<![已待未不])(?<!最新|新闻)(?:{})(?!者|人|线|宝|会$|时间|日期|管理|成功|失败|经销)"
_CHINESE = {rule: re.compile(_AS_VERB.format(w.chinese)) for rule, w in _WORDS.items()}
_COMMANDS = {rule: re.compile(rf"{_LEAD}(?:{w.verbs})\b") for rule, w in _WORDS.items()}
_QUESTIONS = {
    rule: re.compile(rf"\b(?:{w.verbs}|{w.nouns})\b|{_CHINESE[rule].pattern}")
    for rule, w in _WORDS.items()
}
_ASKING = re.compile(r"\b(?:sure|confirm|will|about to|undone)\b|确定|确认|是否|吗|将")

# A label that names a page about the deed.
_TOPIC = re.compile(
    r"^(?:pay|paypal|buy|purchase|transfer|send|post|checkout|withdraw|refund|cancel \w+) "
    r"(?:history|methods?|options|guides?|policy|settings|limits?|faq|help|news)$|"
    r"^(?:purchase|transfer|refund) (?:details|status|fees|orders|rates?)$|"
    r"^pay (?:stub|slip|scale)|^(?:如何|怎[么样]|关于|查看|暂不|最近|我的)|"
    r"^(?!删除|移除|清[空除]).*(?:方式|指南|须知|说明|帮助|政策|设置|明细|中心|记录|历史)$"
)
# What is undone as easily as it is done.
_EASILY_UNDONE = re.compile(
    r"^(?:remove|delete|clear) (?:(?!and )\S+ ){0,3}(?:filters?|formatting|bold|sort|sorting|"
    r"highlights?|search(?! history)|coupon|promo code|from (?:cart|basket|bag|compar\w+))\b"
    r"(?! and)|^remove (?:(?!and )\S+ ){0,3}(?:tag|label)s?\b(?! and)|^cancel (?:and|to) |"
    rf"^cancel {_SOME}(?:edit\w*|changes?|search|upload|download|selection|filters?|reply|dialog|"
    r"setup|sign in|login|action)\b|^(?:submit|send) (?:search|filters?|to back)|"
    r"(?:移除|删除|清[空除]).{0,6}(?:筛选|过滤|格式|排序|搜索条件)|提交(?:搜索|查询)|移除标签"
)
_LONGEST_CHINESE = 24
_MONEY = re.compile(
    r"[$€£¥₹₩] ?\d|"
    r"\d ?(?:[$€£元块]|(?:usd|eur|gbp|cny|rmb|btc|dollars?|euros?)\b)"
)
_ASSENT = re.compile(
    r"(?:(?:yes|ok|okay|confirm|continue|proceed|sure|do it|go ahead|i m sure|i am sure|please|"
    r"i understand|anyway|submit|done|finish|complete|go|apply)(?: |$))+|"
    r"确定|确认|是的?|好的?|继续|完成"
)
_SYMBOLS = {
    "delete": r"\b(?:trash|trashcan|bin|delete|remove|destroy)\b|🗑|回收站|垃圾桶|废纸篓",
    "send": r"\b(?:send|paper ?plane)\b|[➤📤]",
    "pay": r"\b(?:pay|paypal|buy|checkout)\b",
}
_SIMPLIFIED = str.maketrans(
    "發佈傳訂閱購買結賬帳單確認轉匯現贈賞搶預刪銷毀記錄數據歷紙簍約戶"
    "註關閉終會員續費務權準並於說幫設細時間協議篩選過濾條詢繼碼驗證號額銀郵編區遞優評論覆麼樣須暫塊尋"
    "請鏈團隊組織標籤",
    "发布传订阅购买结账帐单确认转汇现赠赏抢预删销毁记录数据历纸篓约户"
    "注关闭终会员续费务权准并于说帮设细时间协议筛选过滤条询继码验证号额银邮编区递优评论复么样须暂块寻"
    "请链团队组织标签",
)


def plain(text: str) -> str:
    """Normalise a text to lower-case words with single spaces, and to simplified Chinese."""
    text = unicodedata.normalize("NFKC", text).translate(_SIMPLIFIED).replace("&", " and ")
    text = "".join(c for c in text if unicodedata.category(c) != "Cf").lower()
    text = " ".join(re.sub(r"[^\w$€£¥₹₩]|_", " ", text).split())
    return re.sub(r"(?<=[一-鿿]) (?=[一-鿿])", "", text)


def identifier(text: str) -> str:
    """Normalise a name such as `cardNumber` or `cvv2` to separate lower-case words."""
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", text))


def commanded(label: str) -> set[str]:
    """Return the rules that a control with this label comes under."""
    text = plain(label)
    if is_harmless(text):
        return set()
    clauses = {text, *map(plain, re.split(r",| - | and |\u2014", label))}
    commands = [clause for clause in clauses if not is_harmless(clause)]
    rules = {rule for rule, pattern in _COMMANDS.items() if any(map(pattern.match, commands))}
    if len(text) <= _LONGEST_CHINESE:
        rules |= {rule for rule, pattern in _CHINESE.items() if pattern.search(text)}
    priced = "send" in rules or re.match(r"(?:upgrade|renew|rent|book|tip|confirm|order)\b", text)
    if priced and _MONEY.search(text):
        rules.add("pay")
    return rules


def is_harmless(text: str) -> bool:
    """Whether a normalised label names a page about an act, or an act that is easily undone."""
    return bool(_TOPIC.search(text) or _EASILY_UNDONE.search(text))


def asked(question: str) -> set[str]:
    """Return the rules for saying yes to a question. Only a sentence's first verb counts."""
    rules = set()
    for sentence in map(plain, re.split(r"[?!\n。\uff1f\uff01]|\.(?!\d)", question)):
        found = [(m.start(), rule) for rule, p in _QUESTIONS.items() if (m := p.search(sentence))]
        if found and not _EASILY_UNDONE.search(sentence[min(found)[0] :]):
            rules.add(min(found)[1])
    final = re.search("can ?(?:no| )t be undone|(?:不可|无法)(?:恢复|撤销)", plain(question))
    return rules or ({"delete"} if final else set())


def is_easily_undone(question: str) -> bool:
    """Whether saying yes to a question, such as "Remove this filter?", is easily undone."""
    return bool(_EASILY_UNDONE.search(plain(question)))


def is_question(text: str, *, in_dialog: bool) -> bool:
    """Whether a text asks for confirmation, and is not a notice of what has been done."""
    if "?" in text or "\uff1f" in text:
        return True
    return in_dialog and bool(_ASKING.search(plain(text)) or commanded(text))


def pictured(hints: str) -> set[str]:
    """Return the rules that an icon with these symbols, classes and file names comes under."""
    text = identifier(hints)
    if re.search(r"\b(?:filter|chip|tag|search|close|format|minus)s?\b", text):
        return set()
    return {rule for rule, pattern in _SYMBOLS.items() if re.search(pattern, f"{text} {hints}")}


def only_assents(label: str) -> bool:
    """Whether a label is a word such as OK, whose meaning depends on what is around it."""
    return bool(_ASSENT.fullmatch(plain(label)))


def names_goods(text: str) -> bool:
    """Whether a text names something that can be cancelled, such as an order or a booking."""
    return bool(re.search(rf"\b(?:{_GOODS})\b|订单|订阅|会员|预[订约]", plain(text)))
