// One step of an episode. The last "step" is the page as the agent left it, and has no action.

function stepsOf({ trace, images }) {
  const end = {
    observation: trace.final ?? {},
    calls: trace.calls ?? [],
    text: trace.text,
    last: true,
  };
  const changes = new Map(trace.changes.map((change) => [change.step, change]));
  end.targets = changes.get(trace.steps.length)?.nearest_boxes ?? [];
  return [...trace.steps, end].map((step, number) => ({
    actions: [],
    targets: [],
    calls: [],
    agent_seconds: 0,
    browser_seconds: 0,
    ...step,
    number,
    change: changes.get(number),
    image: images[number],
    // Held in memory, an image has its size at once, and the page does not jump at each step.
    preloaded: images[number] && h("img", { src: images[number] }),
  }));
}

const stepTitle = (step) => (step.last ? "End" : step.actions.join("; ") || "no action");

/** The screenshot, with a mark on each target. */
function screenshot(step, marked) {
  const frame = h("span.shot");
  const mark = ([x, y, width, height]) => {
    const [across, down] = [image.naturalWidth, image.naturalHeight];
    const style = {
      left: share(x, across),
      top: share(y, down),
      width: share(width, across),
      height: share(height, down),
    };
    return h(width || height ? "i.target" : "i.target.point", { style });
  };
  const image = h("img", {
    src: step.image,
    alt: step.last ? "The page at the end" : `The page before step ${step.number}`,
    onload: () => marked && frame.append(...step.targets.map(mark)),
  });
  return fill(frame, image);
}

function figure(caption, step, marked) {
  const enlarge = () => {
    const dialog = h(
      "dialog",
      { onclick: () => dialog.close(), onclose: () => dialog.remove() },
      screenshot(step, marked),
    );
    document.body.append(dialog);
    dialog.showModal();
  };
  const { url, title } = step.observation;
  return h(
    "figure",
    h(
      "figcaption.line",
      { title: `${title ?? ""}\n${url ?? ""}` },
      h("strong", caption),
      " ",
      muted(url),
    ),
    step.image
      ? h("button.frame", { onclick: enlarge, title: "Enlarge" }, screenshot(step, marked))
      : h("div.frame.muted", "No screenshot"),
  );
}

function screenshots(step, next) {
  if (!step.image && !next?.image)
    return h("p.muted", "No screenshot was taken. ", step.observation.url);
  const pair = next
    ? [figure("Before", step, true), figure("After", next)]
    : figure(step.targets.length ? "Today, with the nearest marked" : "At the end", step, true);
  return h("div.pair", pair);
}

const text = (content, instead) =>
  content ? h("pre", { tabindex: 0 }, content) : h("p.muted", instead);

const treeLines = (step) => (step.observation.tree ?? "").split("\n");

/** The lines of the elements that the actions name. */
function targetLines(step) {
  const named = step.actions.flatMap((action) => action.match(/^\w+\('([^']+)'/)?.[1] ?? []);
  return treeLines(step).filter((line) =>
    named.some((id) => line.trimStart().startsWith(`[${id}] `)),
  );
}

function treePanel(step) {
  const targets = targetLines(step);
  const lines = treeLines(step).map((line) =>
    targets.includes(line) ? h("mark", line) : `${line}\n`,
  );
  return text(step.observation.tree && lines, "The page had no tree.");
}

function changesPanel(step, next) {
  if (!next) return text("", "Nothing follows the end.");
  const only = (these, those, kind, sign) => {
    const left = new Map(
      [...groups(those, (line) => line)].map(([line, all]) => [line, all.length]),
    );
    const unmatched = (line) => left.set(line, (left.get(line) ?? 0) - 1).get(line) < 0;
    return these.filter(unmatched).map((line) => h(kind, `${sign} ${line.trimStart()}\n`));
  };
  const [before, after] = [step, next].map(treeLines);
  const changed = [...only(before, after, "del", "−"), ...only(after, before, "ins", "+")];
  return text(changed.length && changed, "No line of the tree came or went.");
}

function callsPanel(step, part) {
  return step.calls.map((call, index) => {
    const { input_tokens, output_tokens, cache_read_tokens, cost } = call.usage;
    const notes = [
      `${whole(input_tokens)} tokens in (${whole(cache_read_tokens)} cached), ${whole(output_tokens)} out`,
      `cost ${dollars(cost)}`,
      seconds(call.seconds),
      call.live ? "live" : "replayed",
    ];
    const name = call.judge ? "Judge" : `Call ${index + 1}`;
    return [
      h("p.call", h("strong", name), " ", muted(notes.join(" · "))),
      text(call[part], "Empty."),
    ];
  });
}

function replyPanel(step) {
  const own = step.reply && !step.calls.some((call) => call.reply === step.reply);
  if (!own && !step.calls.length) return text("", "There was no reply.");
  return [
    callsPanel(step, "reply"),
    own && [h("p.call", h("strong", "The agent returned")), text(step.reply)],
  ];
}

function pagePanel({ observation, text: visible }) {
  const tabs = (observation.tabs ?? []).map((tab) =>
    h("div", tab.title, " ", muted(tab.url), tab.active && tag("active")),
  );
  return [
    facts([
      ["Title", observation.title],
      ["URL", observation.url],
      ["Tabs", tabs.length > 0 && tabs],
    ]),
    visible && text(visible),
  ];
}

const PANELS = new Map(
  Object.entries({
    Tree: treePanel,
    Changes: changesPanel,
    HTML: (step) => text(step.observation.html, "The page had no HTML."),
    Prompt: (step) =>
      step.calls.length ? callsPanel(step, "prompt") : text("", "No model was called."),
    Reply: replyPanel,
    Page: pagePanel,
  }),
);

function stepHeading(step, record) {
  if (step.last)
    return h(
      "div.action",
      h("h3", "End"),
      h("code", endingOf(record)),
      muted(record.detail.split("\n")[0]),
    );
  return [
    h(
      "div.action",
      h("h3", `Step ${step.number}`),
      h("code", stepTitle(step)),
      muted(`agent ${seconds(step.agent_seconds)} · browser ${seconds(step.browser_seconds)}`),
    ),
    step.thought && h("p.thought", step.thought),
    step.error && notice("failed", step.error),
  ];
}
