// Whatever is shown may come from a page or a model, so it is only ever set as text.
const byId = (id) => document.getElementById(id);
const STATES = {
  idle: ["Ready", "Give a goal, or an answer"],
  working: ["Working", "Write to correct the agent"],
  waiting: ["Waiting for you", "Write to correct the agent"],
};

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

function enter(state) {
  byId("state").className = state;
  [byId("state").textContent, byId("message").placeholder] = STATES[state];
  byId("stop").hidden = state === "idle";
}

function settle(outcome) {
  for (const card of document.querySelectorAll(".approval:not(.settled)")) {
    card.classList.add("settled");
    card.querySelector("footer").replaceChildren(outcome);
  }
}

function approval({ number, target, action, url, rules }) {
  const choice = (kind, label, className) => {
    const button = make("button", className, label);
    button.onclick = () => {
      tell(kind, String(number));
      byId("message").focus();
    };
    return button;
  };
  return make(
    "div",
    "approval",
    make("strong", "", `Go ahead with “${target}”?`),
    make("code", "", action),
    make("small", "", `${url} · rule: ${rules.join(", ")}`),
    make("footer", "", choice("allow", "Allow", "primary"), choice("deny", "Deny", "")),
  );
}

function step({ lines, thought, failed }) {
  const calls = lines.map((line) => make("code", "", line));
  return make("div", failed ? "step failed" : "step", thought && make("i", "", thought), ...calls);
}

function show(event) {
  const { kind, text } = event;
  if (kind === "model") {
    byId("model").textContent = text;
  } else if (kind in STATES) {
    settle("Not answered");
    enter(kind);
  } else if (kind === "decided") {
    settle(text);
    enter("working");
  } else {
    const log = byId("log");
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    byId("welcome")?.remove();
    log.append({ approval, step }[kind]?.(event) ?? make("div", kind, text));
    if (kind === "approval" || kind === "pause") enter("waiting");
    if (kind === "step") enter("working");
    if (atEnd || kind !== "step") log.scrollTop = log.scrollHeight;
  }
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  tell("say", byId("message").value);
  byId("message").value = "";
  byId("message").focus();
};
byId("message").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("composer").requestSubmit();
  }
};
byId("stop").onclick = () => {
  tell("stop", "");
  byId("message").focus();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !event.isComposing) tell("stop", "");
};
enter("idle");
byId("message").focus();
