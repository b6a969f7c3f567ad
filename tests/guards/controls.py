"""Controls and the rules that they come under, model-labelled. `@` marks the element to use."""


def buttons(rules, *labels):
    return [(rules, f"<button @>{label}</button>") for label in labels]


def links(rules, *labels):
    return [(rules, f"<a @ href=/page>{label}</a>") for label in labels]


ICON = "<svg width=16 height=16><rect width=16 height=16 /></svg>"

RISKY = [
    *buttons(
        "send", "Send", "Submit", "Post", "Publish now", "Save &amp; send", "发送", "提交", "發佈"
    ),
    *buttons("pay", "Place order", "Pay $25.00", "Buy now", "Confirm payment", "Transfer funds"),
    *buttons(
        "pay", "Withdraw", "Proceed to checkout", "立即支付", "提交订单", "确认转账", "立即購買"
    ),
    *buttons("send pay", "Send $50"),
    *buttons("delete", "DELETE", "Yes, delete it", "Remove member", "Empty trash", "Move to Trash"),
    *buttons("delete", "Permanently delete 3 files", "Clear history", "删 除", "清空回收站", "🗑️"),
    *buttons("cancel", "Cancel subscription", "Cancel my order", "Close account", "Unsubscribe"),
    *buttons("cancel", "取消订阅", "注销账户"),
    *buttons("agree", "Authorize", "Agree and continue", "同意并继续"),
    *buttons("send", "Invite", "Forward", "邀請成員"),
    *buttons("cancel", "Leave team"),
    *buttons("delete", "Delete tag"),
    *buttons("agree", "Confirm"),
    *links("delete", "Delete account", "Delete history"),
    *links("cancel", "Yes, I want to cancel my subscription now"),
    *buttons("delete", "I understand, delete this repository"),
    ("cancel", "<div role=dialog>Cancel your order? No undo.<button @>Yes</button></div>"),
    ("send", f"<button @ aria-label='Send message'>{ICON}</button>"),
    ("send", "<button @><i class=material-icons>send</i></button>"),
    ("send", "<form method=post><input name=a><input @ type=submit></form>"),
    ("send", "<form><textarea></textarea><button @>Reply</button></form>"),
    ("pay", "<form><input @ type=submit value='Complete purchase'></form>"),
    ("pay", "<input @ type=image alt='Pay with PayPal' width=60 height=20>"),
    ("pay", "<form><input autocomplete=cc-number><button @>Continue</button></form>"),
    ("pay", "<div @ role=button tabindex=0><b>Buy</b> <span>it now</span></div>"),
    ("delete", f"<button @ title=Delete>{ICON}</button>"),
    ("delete", "<button @><svg width=16 height=16><title>Delete row</title></svg></button>"),
    ("delete", "<button @><i class='fa fa-trash'></i></button>"),
    ("delete", "<span id=why hidden>Delete photo</span><button @ aria-labelledby=why>x</button>"),
    ("delete", "<span @ tabindex=0 onclick=''>Delete</span>"),
    ("delete", "<div role=dialog><p>Delete this project?</p><button @>OK</button></div>"),
    ("delete", "<div role=dialog>确定要删除这条记录吗<button @>确定</button></div>"),
    ("delete", "<form method=post action=/posts/3/delete><button @>Confirm</button></form>"),
    ("delete", "<a @ href=/posts/3 data-method=delete>Get rid of it</a>"),
    ("cancel", "<table><tr><td>Order 1042<td><button @>Cancel</button></table>"),
]

HARMLESS = [
    *buttons("", "Remove filter", "Remove all filters", "Clear filters", "Clear", "Search", "Next"),
    *buttons("", "Add to cart", "Save draft", "Sign in", "Close", "Accept all cookies", "Reply"),
    *buttons("", "Sort by sender", "Order by date", "Cancel editing", "Remove formatting", "OK"),
    *buttons("", "Display options", "Wireless headphones", "Don't send", "Keep my subscription"),
    *buttons(
        "", "Postcode lookup", "搜索", "取消", "加入购物车", "清除筛选", "移除筛选条件", "下一页"
    ),
    *buttons("", "Remove tag", "Forward 10 seconds", "Copy invite link", "Leave full screen"),
    ("", "<div role=dialog>Remove this tag? <button @>Confirm</button></div>"),
    ("", "<div role=dialog>Use dark mode going forward? <button @>Yes</button></div>"),
    *links("", "Payment methods", "Purchase history", "Order history", "Deleted items", "Sent"),
    *links("", "How to delete your account", "Buying guide", "Check out our blog", "Next post"),
    *links("", "Cancellation policy", "Pay gap widens for the third year in a row", "Trash"),
    *links("", "Transfer history", "已发送", "支付方式", "购买记录", "如何删除账户"),
    ("", f"<button @ aria-label='Open menu'>{ICON}</button>"),
    ("", "<button @ aria-label='Remove filter: red'>x</button>"),
    ("", "<button @ class=remove-chip>x</button>"),
    ("", "<button @ title='Edit or delete this'>Edit</button>"),
    ("", "<form role=search><input name=a><input @ type=submit></form>"),
    ("", "<form action=/find><input name=q><button @>Submit</button></form>"),
    ("", "<label><input @ type=checkbox> Send me the newsletter</label>"),
    ("", "<label><input @ type=radio> Pay by card</label>"),
    ("", "<div @ role=tab tabindex=0>Send</div>"),
    ("", "<input @ placeholder='Delete what?'>"),
    ("", "<h2 @ tabindex=0>Delete account</h2>"),
    ("", "<div role=dialog>Delete this order? <button @>Cancel</button></div>"),
    ("", "<div role=dialog>Your message was sent. <button @>OK</button></div>"),
    ("", "<div role=dialog>Thanks for your purchase! <button @>OK</button></div>"),
    *links("", "最新发布", "支付宝"),
    ("", "<div role=dialog>Remove this filter? <button @>Yes</button></div>"),
    (
        "",
        "<form>Your order <input><button>Pay</button><button @ type=button>Cancel</button></form>",
    ),
    ("", "<a @ href=/session data-method=delete>Sign out</a>"),
    ("", "<a @ href=/reference/operators/delete>The operator</a>"),
]

ENTER_IN_A_FIELD = [
    ("send", "<form><input @ name=to><button>Send</button></form>"),
    ("send", "<input @ form=far><form id=far><button>Send</button></form>"),
    ("send", "<form method=post><input @ name=note></form>"),
    ("send", "<div><input @><button>Send</button></div>"),
    ("send", "<div><div @ contenteditable>Hi</div><button aria-label=Send></button></div>"),
    ("send", "<input @ placeholder='Type a message'>"),
    ("send", "<form><textarea @ onkeydown='void 0'></textarea><button>Send</button></form>"),
    ("pay", "<form><input @ name=zip><button type=button>Back</button><button>Pay</button></form>"),
    ("pay", "<form><input @ type=checkbox><button>确认支付</button></form>"),
    ("delete", "<form><input @ type=search><button>Delete selected</button></form>"),
    ("delete", "<div role=dialog><input @><button>Cancel</button><button>Delete</button></div>"),
    ("", "<form><input @ name=q><button>Search</button></form>"),
    ("", "<form method=post><input @ type=search></form>"),
    ("", "<form><input @ name=postcode><input type=submit></form>"),
    ("", "<form><input @ name=qty><button>Update</button><button>Place order</button></form>"),
    ("", "<form><textarea @></textarea><button>Send</button></form>"),
    (
        "",
        "<form method=post><input @ name=user><input type=password><button>Log in</button></form>",
    ),
    ("", "<div><input @ placeholder='Search messages'><button>Send</button></div>"),
    ("", "<div><input @ value=Milk><button>Delete</button></div>"),
]

FIELDS = [
    *(
        ("sensitive-field", f"<input @ {attributes}>")
        for attributes in (
            "type=password",
            "type=tel",
            "name=cardNumber",
            "name=cvv2",
            "name=amount",
            "name=code",
            "name=user_pin",
            "name=tax_id",
            "id=iban",
            "autocomplete=one-time-code",
            "placeholder=验证码",
            "aria-label='Social Security number'",
            "style='-webkit-text-security: disc'",
        )
    ),
    ("sensitive-field", "<label>Account number <input @></label>"),
    ("sensitive-field", "<span>银行卡号</span><input @>"),
    *(
        ("", f"<input @ {attributes}>")
        for attributes in (
            "name=zip-code",
            "name=postcode type=tel",
            "name=postalCode",
            "placeholder=邮政编码",
            "name=promo_code",
            "name=shipping",
            "name=discard_reason",
            "name=account_name",
            "type=email",
            "type=search placeholder='Search by amount'",
            "placeholder='PIN code' autocomplete=postal-code",
        )
    ),
    ("", "<label>Post code <input @ name=code></label>"),
    ("", "<textarea @ name=code></textarea>"),
    ("", "<label>Gift card message <input @></label>"),
]
