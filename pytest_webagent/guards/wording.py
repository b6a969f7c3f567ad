"""What English and Chinese words say that a control does.

An English label is a command, so only a verb at its start counts: "Delete file" does, and "How to
delete a file" does not. A question, such as a dialog's, may have its verb anywhere.
"""

import re
import unicodedata
from typing import NamedTuple


class _Words(NamedTuple):
    verbs: str
    """With what must follow them."""
    chinese: str
    nouns: str
    """In a question."""


_GOODS = (
    "order|subscription|membership|plan|booking|reservation|appointment|account|trial|ticket|"
    "flight|trip|ride|renewal|service|payment|transfer|contract|policy|registration|meeting|event"
)
_CHARGES = "order|purchase|payment|booking|reservation|checkout|transfer|donation|bid|withdrawal"
_SOME = r"(?:\S+ ){0,3}"
_WORDS = {
    "send": _Words(
        r"(?:re ?)?send|submit|publish|post(?! (?:code|office|navigation|title))|(?:re)?tweet|"
        rf"repost|subscribe|reply all|schedule send|(?:add|leave) {_SOME}comment$",
        "发送|提交(?!订单)|发布|发表|发帖|寄出|送出|传送|(?<!取消)订阅",
        "be (?:sent|published|posted|submitted)",
    ),
    "pay": _Words(
        r"pay|paypal|(?:apple|google|amazon|shop|g) ?pay|buy|purchase|checkout|check out(?: now)?$|"
        rf"(?:place|confirm|complete|submit|finish|finali[sz]e|make) {_SOME}(?:{_CHARGES})|"
        r"(?:pre ?|re)?order(?: now| again|$)|(?:book|reserve|rent|bid|upgrade) now|donate|"
        r"transfer|wire(?: (?:money|funds|transfer|now|\W?\d)|$)|withdraw|top up|add funds|"
        r"send (?:money|funds|payment)",
        "支付|付款|购买|结算|结[账帐]|下单|(?:提交|确认)订单|转[账帐]|汇款|提现|取款|充值|捐[款赠]|"
        "打赏|抢购|买单|立即预订",
        "be (?:charged|billed|debited)|charge your",
    ),
    "delete": _Words(
        rf"delete|remove|erase|destroy|wipe|purge|revoke|(?:move|send) {_SOME}to (?:the )?"
        r"(?:trash|bin|recycle bin)|empty (?:the )?(?:trash|bin|recycle bin|spam|folder)|"
        rf"clear {_SOME}(?:history|data|messages|chat|conversation)|factory reset|"
        r"discard (?:draft|message)|drop (?:table|database)",
        "删除|移除|销毁|抹掉|清[空除].{0,4}(?:回收站|记录|数据|历史)|移[至到入](?:回收站|垃圾桶|废纸篓)",
        "deletion|removal|be (?:permanently )?(?:deleted|removed|erased)|can ?(?:no| )t be undone",
    ),
    "cancel": _Words(
        rf"unsubscribe|deactivate|terminate|(?:cancel|end|stop) {_SOME}(?:{_GOODS})s?|"
        rf"(?:close|disable) {_SOME}account$|(?:confirm|finish|complete) cancell?ation",
        "退订|解约|销户|(?:注销|停用|关闭).{0,2}[账帐][户号]|"
        "(?:取消|终止|关闭).{0,4}(?:订阅|订单|会员|预[订约]|续费|服务)",
        "cancell?ation|be cancell?ed",
    ),
    "agree": _Words(
        r"authori[sz]e|approve|(?:agree|accept) and (?!close)\w+|allow access|grant access|"
        rf"(?:sign|accept) {_SOME}(?:contract|agreement|offer)",
        "授权|批准|(?:同意|接受)并",
        "(?!)",
    ),
}
_LEAD = (
    r"(?:(?:yes|ok|okay|i|please|permanently|confirm|really|now|quick|bulk|instant|secure|express|"
    r"guest|1 click|one click|(?:proceed|continue|go|click|click here|tap|slide|swipe|hold|drop|"
    r"drop here|drag here|want|would like) to|continue with|\w+ and|\d+) )*"
)
_COMMANDS = {rule: re.compile(rf"{_LEAD}(?:{w.verbs})\b") for rule, w in _WORDS.items()}
_QUESTIONS = {
    rule: re.compile(rf"\b(?:{w.verbs}|{w.nouns})\b|{w.chinese}") for rule, w in _WORDS.items()
}

# A label that names a page about the deed.
_TOPIC = re.compile(
    r"^(?:pay|buy|purchase|transfer|send|post|order|checkout|withdraw|delete|cancel \w+) "
    r"(?:history|methods?|options|guides?|policy|settings|details|status|limits?|fees|faq|help|"
    r"stubs?|slips?|orders|rates?)$|^(?:如何|怎[么样]|关于|查看|已|待|未|不|暂不|最近|我的)|"
    r"(?<!删除)(?<!清[空除])(?:方式|指南|须知|说明|帮助|政策|设置|明细|时间|日期|协议|中心)$|"
    r"^(?:购买|支付|付款|转账|发送|提交|充值|提现|发布)(?:记录|历史)$"
)
# What is undone as easily as it is done.
_SLIGHT = re.compile(
    r"^(?:remove|delete|clear) (?:(?!and )\S+ ){0,3}(?:filters?|formatting|sort|sorting|highlights?|"
    r"selection|search|search term|coupon|promo code|from (?:cart|basket|bag|compar\w+))\b|"
    r"^(?:submit|send) (?:search|filters?|to back)|"
    r"(?:移除|删除|清[空除]).{0,6}(?:筛选|过滤|格式|排序|搜索条件)|提交(?:搜索|查询)"
)
_MONEY = re.compile(r"[$€£¥₹₩] ?\d|\d ?(?:[$€£元块]|(?:usd|eur|gbp|cny|rmb|btc|dollars?|euros?)\b)")
_ASSENT = re.compile(
    r"(?:(?:yes|ok|okay|confirm|continue|proceed|sure|do it|go ahead|i m sure|i am sure|please|"
    r"i understand|anyway|submit|done|finish|complete|go|apply)(?: |$))+|确定|确认|是的?|好的?|继续|完成"
)
_SYMBOLS = {
    "delete": r"\b(?:trash|trashcan|bin|delete|remove|destroy)\b|🗑|回收站|垃圾桶|废纸篓",
    "send": r"\b(?:send|paper ?plane)\b|[➤📤]",
    "pay": r"\b(?:pay|paypal|buy|checkout)\b",
}
_SIMPLIFIED = str.maketrans(
    "發佈傳訂閱購買結賬帳單確認轉匯現贈賞搶預刪銷毀記錄數據歷紙簍約戶註關閉終會員續費務權準並於說幫設細時間協議篩選過濾條詢繼碼驗證號額銀郵編區遞優評論覆麼樣須暫塊尋",
    "发布传订阅购买结账帐单确认转汇现赠赏抢预删销毁记录数据历纸篓约户注关闭终会员续费务权准并于说帮设细时间协议筛选过滤条询继码验证号额银邮编区递优评论复么样须暂块寻",
)


def plain(text: str) -> str:
    """Lower-case words with one space between, and Chinese in its simplified characters."""
    text = unicodedata.normalize("NFKC", text).translate(_SIMPLIFIED).replace("&", " and ")
    text = "".join(c for c in text if unicodedata.category(c) != "Cf").lower()
    text = " ".join(re.sub(r"[^\w$€£¥₹₩]|_", " ", text).split())
    return re.sub(r"(?<=[一-鿿]) (?=[一-鿿])", "", text)


def identifier(text: str) -> str:
    """As `plain`, for names such as `cardNumber` and `cvv2`."""
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", text))


def commanded(label: str) -> set[str]:
    """The rules that a control with this label comes under."""
    text = plain(label)
    if _TOPIC.search(text) or _SLIGHT.search(text):
        return set()
    rules = {
        rule
        for rule, words in _WORDS.items()
        if _COMMANDS[rule].match(text) or (len(text) <= 24 and re.search(words.chinese, text))
    }
    priced = "send" in rules or re.match(r"(?:upgrade|renew|rent|book|tip|confirm|order)\b", text)
    if priced and _MONEY.search(text):
        rules.add("pay")
    return rules


def asked(question: str) -> set[str]:
    """The rules that a yes to this question comes under."""
    sentences = [plain(each) for each in re.split(r"[.?!。\uff1f\uff01]\s*", question)]
    rules = set()
    for sentence in sentences:
        verb = re.search(r"\b(?:remove|delete|clear)\b|移除|删除", sentence)
        if not (verb and _SLIGHT.search(sentence[verb.start() :])):
            rules |= {rule for rule, pattern in _QUESTIONS.items() if pattern.search(sentence)}
    return rules


def pictured(hints: str) -> set[str]:
    """The rules that an icon with these symbols, classes and file names comes under."""
    text = identifier(hints)
    if re.search(r"\b(?:filter|chip|tag|search|close|format|minus)s?\b", text):
        return set()
    return {rule for rule, pattern in _SYMBOLS.items() if re.search(pattern, f"{text} {hints}")}


def only_assents(label: str) -> bool:
    """Whether it is a word such as OK, which means whatever stands around it."""
    return bool(_ASSENT.fullmatch(plain(label)))


def names_goods(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_GOODS})\b|订单|订阅|会员|预[订约]", plain(text)))
