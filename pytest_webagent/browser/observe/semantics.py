"""An element's role, name, value and state, as Chromium's accessibility tree has them."""

from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.browser.observe.appearance import ICON_GLYPH
from pytest_webagent.browser.observe.dom import Node

# Roles that add nothing to their text, or to the lines inside them.
_PLAIN_ROLES = frozenset(
    {"generic", "none", "presentation", "rowgroup", "strong", "emphasis", "code", "time", "Abbr"}
    | {"LabelText", "Legend", "LineBreak", "MenuListPopup", "Pre", "subscript", "superscript"}
    | {"sectionheader", "sectionfooter", "SvgRoot", "graphics-object", "graphics-symbol"}
)
_CLEARER_ROLES = {
    "LayoutTable": "table",
    "LayoutTableRow": "row",
    "LayoutTableCell": "cell",
    "IframePresentational": "Iframe",
}
_ALWAYS = ("checked", "pressed", "expanded", "hasPopup")
_WHEN_TRUE = ("selected", "disabled", "readonly", "required", "multiselectable", "modal", "focused")
# What Chromium would say, for what a page hides from screen readers but not from eyes.
_ROLES_BY_TAG = {"button": "button", "select": "combobox", "textarea": "textbox"}
_ROLES_BY_TYPE = {"checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button"}
_UNTYPED_INPUTS = ("checkbox", "radio", "submit", "button", "reset", "image", "file")


def tidy(text: str) -> str:
    return " ".join(ICON_GLYPH.sub("", text).split())


def role_of(node: Node) -> str:
    if node.tag == "option":
        return "option"
    if node.ax is not None:
        role = node.ax["role"]["value"]
        return "generic" if role in _PLAIN_ROLES else _CLEARER_ROLES.get(role, role)
    if node.tag == "input":
        return _ROLES_BY_TYPE.get(node.attributes.get("type", "").lower(), "textbox")
    if node.tag == "a" and "href" in node.attributes:
        return "link"
    return "Iframe" if node.document else _ROLES_BY_TAG.get(node.tag, "generic")


def name_of(node: Node) -> str:
    if node.tag in ("option", "optgroup"):
        return tidy(node.attributes.get("label") or node.text)
    if node.ax is not None:
        return tidy(node.ax.get("name", {}).get("value", ""))
    labels = (node.attributes.get(name) for name in ("aria-label", "alt", "title", "placeholder"))
    return tidy(next(filter(None, labels), ""))


def value_of(node: Node) -> str | None:
    typed = node.tag == "input" and node.attributes.get("type", "").lower() not in _UNTYPED_INPUTS
    if typed or node.tag == "textarea":
        return node.value or None
    value = (node.ax or {}).get("value", {}).get("value")
    return None if value in (None, "") else str(value)


def properties_of(node: Node, role: str, name: str, page_url: str) -> dict[str, Any]:
    stated = {p["name"]: p["value"].get("value") for p in (node.ax or {}).get("properties", ())}
    if node.tag == "option":
        stated = {"selected": node.checked, "disabled": "disabled" in node.attributes}
    elif node.ax is None and role in ("checkbox", "radio"):
        stated["checked"] = str(node.checked).lower()
    if node.tag == "select":  # Its options are listed, open or not.
        stated.pop("hasPopup", None)
        stated.pop("expanded", None)
    properties = {key: stated[key] for key in _ALWAYS if key in stated}
    if role in ("slider", "spinbutton") and stated.get("valuemin") != stated.get("valuemax"):
        properties |= {key: stated[key] for key in ("valuemin", "valuemax") if key in stated}
    if node.tag == "input" and node.attributes.get("type", "").lower() in ("password", "file"):
        properties["type"] = node.attributes["type"].lower()
    if node.tag == "textarea":
        properties["multiline"] = True
    if (hint := tidy(node.attributes.get("placeholder", ""))) and hint != name:
        properties["placeholder"] = hint
    if role == "link" and (url := _short(stated.get("url") or "", page_url)):
        properties["url"] = url
    if stated.get("invalid", "false") != "false" and node.value:
        properties["invalid"] = "true"
    return properties | {key: True for key in _WHEN_TRUE if stated.get(key)}


def labels_of(node: Node) -> list[int]:
    """The backend ids of the elements that give this one its name."""
    for stated in (node.ax or {}).get("properties", ()):
        if stated["name"] == "labelledby":
            return [related["backendDOMNodeId"] for related in stated["value"]["relatedNodes"]]
    return []


def _short(url: str, page_url: str) -> str:
    """A link within the site by its path alone. Nothing for one that stays on the page."""
    if url.partition("#")[0] == page_url.partition("#")[0]:
        fragment = url.partition("#")[2]
        return f"#{fragment}" if fragment.startswith(("/", "!")) else ""
    if url.startswith(("javascript:", "data:", "blob:")):
        return ""
    page = urlsplit(page_url)
    origin = f"{page.scheme}://{page.netloc}"
    return (url.removeprefix(origin) if url.startswith(origin + "/") else url)[:200]
