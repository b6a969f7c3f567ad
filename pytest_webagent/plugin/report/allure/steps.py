"""An episode's trace as Allure steps. Attachments are cut down: the run folder has the whole."""

import io
from pathlib import Path
from typing import Any
from uuid import uuid4

from allure_commons import plugin_manager
from allure_commons.model2 import ATTACHMENT_PATTERN, Attachment, StatusDetails, TestStepResult
from PIL import Image, ImageDraw

from pytest_webagent.core.text import printable
from pytest_webagent.viewer.changes import differing_lines

_LONGEST_TEXT = 16_000
_LONGEST_NAME = 200
_LARGEST_IMAGE = (800, 800)


def step_results(trace: dict[str, Any], folder: Path, start: int) -> list[TestStepResult]:
    """An Allure step for each step of a trace, with its page, thought, prompt and reply."""
    results = []
    for number, step in enumerate(trace["steps"]):
        stop = start + round(1000 * (step["agent_seconds"] + step["browser_seconds"]))
        attachments = [
            *text_attachment("thought", step["thought"]),
            *_page(step["observation"], folder, step["targets"]),
            *_changes(trace, number, step["observation"]),
            *_calls(step["calls"]),
            *text_attachment("reply", "" if step["calls"] else step["reply"]),
        ]
        results.append(
            TestStepResult(
                name=clipped("; ".join(step["actions"]) or "no action", _LONGEST_NAME),
                status="failed" if step["error"] else "passed",
                statusDetails=step["error"] and StatusDetails(message=clipped(step["error"])),
                attachments=attachments,
                start=start,
                stop=stop,
            )
        )
        start = stop
    return results


def closing_attachments(trace: dict[str, Any], folder: Path) -> list[Attachment]:
    """The attachments that belong to no step: the final page, the judge's calls and any drift."""
    return [
        *(_page(trace["final"], folder, [], "final ") if trace["final"] else ()),
        *_changes(trace, len(trace["steps"]), trace["final"] or {"tree": ""}),
        *_calls([call for call in trace["calls"] if not call["judge"]], "last "),
        *_calls([call for call in trace["calls"] if call["judge"]], "judge's "),
        *text_attachment("drift", "\n\n".join(trace["drift"])),
    ]


def text_attachment(name: str, text: str) -> list[Attachment]:
    """Attach a text, if there is any. It is always plain, or Allure would render a page's HTML."""
    return [_attach(name, clipped(text).encode(), "text/plain", "txt")] if text else []


def clipped(text: str, most: int = _LONGEST_TEXT) -> str:
    """A long text cut down to its start and its end, which is where a prompt has its question."""
    if (extra := len(text) - most) > 0:
        text = f"{text[: most // 2]} [{extra:,} characters left out] {text[-most // 2 :]}"
    return printable(text)


def _calls(calls: list[dict[str, Any]], prefix: str = "") -> list[Attachment]:
    return [
        attachment
        for number, call in enumerate(calls, start=1)
        for part in ("prompt", "reply")
        for attachment in text_attachment(
            f"{prefix}{part} {number}" if len(calls) > 1 else prefix + part, call[part]
        )
    ]


def _changes(trace: dict[str, Any], step: int, today: dict[str, Any]) -> list[Attachment]:
    """How a step's page differs from its recording, if it does."""
    recorded = [each["recorded_tree"] for each in trace.get("changes", ()) if each["step"] == step]
    lines = differing_lines(recorded[0], today["tree"]) if recorded else ""
    return text_attachment("differs from the recording (- recorded, + today)", lines)


def _page(
    observation: dict[str, Any], folder: Path, targets: list[list[float]], prefix: str = ""
) -> list[Attachment]:
    attachments = text_attachment(f"{prefix}tree", observation["tree"])
    if observation["screenshot"] and (path := folder / observation["screenshot"]).is_file():
        image = _attach(f"{prefix}screenshot", _marked(path, targets), "image/jpeg", "jpg")
        attachments.insert(0, image)
    return attachments


def _marked(path: Path, targets: list[list[float]]) -> bytes:
    """A small copy of a screenshot, with a box around each target."""
    with Image.open(path) as original:
        image = original.convert("RGB")
    for x, y, width, height in targets:
        if not (-width <= x <= image.width and -height <= y <= image.height):
            continue  # An agent may aim anywhere, and Pillow takes only moderate numbers.
        margin = 3 if width or height else 8
        box = (x - margin, y - margin, x + width + margin, y + height + margin)
        ImageDraw.Draw(image).rectangle(box, outline="#e6007a", width=3)
    image.thumbnail(_LARGEST_IMAGE)
    image.save(buffer := io.BytesIO(), "JPEG", quality=60, optimize=True)
    return buffer.getvalue()


def _attach(name: str, body: bytes, media_type: str, extension: str) -> Attachment:
    source = ATTACHMENT_PATTERN.format(prefix=uuid4(), ext=extension)
    plugin_manager.hook.report_attached_data(body=body, file_name=source)
    return Attachment(name=name, source=source, type=media_type)
