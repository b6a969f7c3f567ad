"""Made-up WebLINX data in upstream's format. The stored page comes from a real Chromium."""

import io
import json
import zipfile

from pytest_webagent.browser.pages.launch import fresh_page

UID = "data-webtasks-id"
HOME, NEWS = {"url": "https://shop.test/", "id": 70}, {"url": "https://news.test/a", "id": 81}
STYLE = "<style>.shut {display: none} .far {margin-top: 2000px} button {width: 200px}</style>"
PAGE = f"""<html {UID}="html"><head {UID}="head"><title {UID}="title">Mug shop</title></head>
<body {UID}="body"><h1 {UID}="h1">Mugs</h1>
<input {UID}="query" aria-label="Search" value="cup"><button {UID}="go">Find</button>
<select {UID}="size" aria-label="Size"><option {UID}="small">Small</option></select>
<p {UID}="p">From <span {UID}="price">4 euros</span></p>
<div {UID}="menu" class="shut"><a {UID}="out" href="https://shop.test/out">Sign out</a></div>
<div {UID}="opened" hidden>Opened by a script</div>
<div {UID}="end" class="far"><a {UID}="help" href="https://shop.test/help">Help</a></div>
</body></html>"""
PATHS = {
    "screenshot_path": "screenshots/screenshot-0-0.png",
    "bbox_path": "bboxes/bboxes-0.json",
    "html_path": "pages/page-0-0.html",
    "axtree_path": "axtrees/page-0-0.json",
    "dom_object_path": "dom_snapshots/page-0-0.json",
    "extra_props_path": "extra_element_properties/page-0-0.json",
}
_BOXES = f"""() => Object.fromEntries([...document.querySelectorAll('[{UID}]')].map(
    each => [each.getAttribute('{UID}'), each.getBoundingClientRect().toJSON()]))"""


async def stored_page(browser):
    """As upstream's: boxes and screenshot of the live page, and snapshots of its bare HTML."""
    async with fresh_page(browser, {}) as page:
        await page.set_content(PAGE.replace(" hidden", "") + STYLE)
        boxes, screenshot = await page.evaluate(_BOXES), await page.screenshot()
        await page.set_content(PAGE.replace(UID, "bid"))
        cdp = await page.context.new_cdp_session(page)
        options = {"computedStyles": [], "includeDOMRects": True, "includePaintOrder": True}
        return {
            "screenshot_path": screenshot,
            "bbox_path": boxes,
            "html_path": PAGE.encode(),
            "axtree_path": await cdp.send("Accessibility.getFullAXTree"),
            "dom_object_path": await cdp.send("DOMSnapshot.captureSnapshot", options),
            "extra_props_path": {},
        }


def turn(intent, tab=HOME, **args):
    return {"intent": intent, "args": args, "tab": tab, "zoom": 1.0}


def demonstration(name, turns, page):
    """Its entry in the metadata, and its files by their paths in its archive."""
    steps, replay = {}, []
    for number, each in enumerate(turns):
        steps[str(number)] = step = {
            "is_task": each["args"].get("speaker") != "instructor",
            "has_full_snapshot": True,
            "timestamp": number,
            **{key: f"{name}/{path}" for key, path in PATHS.items()},
            **each,
        }
        if uid := each["args"].get("uid"):
            step["element"] = {"bbox": {k: round(v, 1) for k, v in page["bbox_path"][uid].items()}}
        chat = each["intent"] == "say"
        replay.append({"type": "chat"} if chat else {"state": {"page": "page-0-0.html"}})
    files = {PATHS[key]: value for key, value in page.items()} | {"replay.json": {"data": replay}}
    return steps, {
        k: v if isinstance(v, bytes) else json.dumps(v).encode() for k, v in files.items()
    }


def as_on_the_hub(splits, page):
    """The files of the data set. `splits` holds each demonstration's turns."""
    metadata, archives = {}, {}
    for split, demonstrations in splits.items():
        for name, turns in demonstrations.items():
            steps, files = demonstration(name, turns, page)
            metadata.setdefault(split, {})[name] = steps
            with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for path, content in files.items():
                    archive.writestr(path, content)
            archives[f"demonstrations_zip/{name}.zip"] = buffer.getvalue()
    return {"metadata.json": json.dumps(metadata, indent=2).encode(), **archives}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
