"""The part of the generic agent's prompt that is the same at every step."""

from pytest_webagent.agents.generic.flags import Flags
from pytest_webagent.agents.prompts import passages
from pytest_webagent.core.observation import Observation


def notes_for(flags: Flags) -> dict[str, str]:
    """What the model is asked to write before its action, in order, each with what it is for."""
    wanted = {
        "think": flags.use_thinking,
        "plan": flags.use_plan,
        "step": flags.use_plan,
        "memory": flags.use_memory,
        "action_draft": flags.use_criticise,
        "criticise": flags.use_criticise,
    }
    return {name: passages("generic")[name] for name, on in wanted.items() if on}


def instructions(flags: Flags, observation: Observation) -> str:
    words, several = passages("generic"), observation.allowed_actions.several
    parts = [words["role"], _actions(flags, observation)]
    if several and flags.be_cautious:
        parts.append(words["caution"])
    if flags.extract_coords != "false":
        parts.append(words[f"coords {flags.extract_coords}"])
    if flags.use_hints:
        parts.append(words["hints"])
    if not flags.use_tools:
        parts += _form(flags, observation)
    return "\n\n".join(filter(None, [*parts, flags.extra_instructions]))


def _actions(flags: Flags, observation: Observation) -> str:
    allowed = observation.allowed_actions
    count = "several" if allowed.several else "one"
    lines = [passages("generic")[f"{count} {'tools' if flags.use_tools else 'actions'}"]]
    for definition in allowed.definitions:
        example = flags.individual_examples and passages("action_examples").get(definition.name)
        if not flags.use_tools:  # A tool's schema says the same.
            summary = f": {definition.summary}" if flags.long_description else ""
            lines.append(definition.usage + summary)
        if example:
            lines.append(f"  Example: {example}")
    return "\n".join(lines) + observation.action_notes


def _form(flags: Flags, observation: Observation) -> list[str]:
    words, notes = passages("generic"), notes_for(flags)
    parts = []
    if flags.use_abstract_example:
        parts.append(_tags(words["form"], notes | {"action": words["action"]}))
    else:
        tags = ", ".join(f"<{name}></{name}>" for name in (*notes, "action"))
        parts.append(words["bare form"].format(tags=tags))
    if flags.use_concrete_example:
        names = observation.allowed_actions.names
        call = passages("action_examples")[
            next((name for name in ("click", "mouse_click") if name in names), "noop")
        ]
        example = {name: words.get(f"example {name}", call) for name in (*notes, "action")}
        parts.append(_tags(words["example"], example))
    return parts


def _tags(title: str, contents: dict[str, str]) -> str:
    return "\n".join([title, *(f"<{name}>{text}</{name}>" for name, text in contents.items())])
