// One step of an episode. The last "step" is the page as the agent left it, and has no action.

function stepsOf({ trace, images }) {
  const end = {
    observation: trace.final ?? {},
    calls: trace.calls ?? [],
    text: trace.text,
    blocked: trace.blocked,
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
  const mark = (image, [x, y, width, height]) => {
    const [across, down] = [image.naturalWidth, image.naturalHeight];
    const style = {
      left: share(x, across),
      top: share(y, down),
      width: share(width, across),
      height: share(height, down),
    };
    return h(width || height ? "i.target" : "i.target.point", { style });
  };
  const onload = ({ target: image }) => {
    while (image.nextSibling) image.nextSibling.remove();
    if (marked) image.after(...step.targets.map((box) => mark(image, box)));
  };
  const alt = step.last ? "The page at the end" : `The page before step ${step.number}`;
  return h("span.shot", h("img", { src: step.image, alt, onload }));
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
  if (next.observation.tree == null) return text("", "The page after this step was not seen.");
  const changed = treeChanges(treeLines(step), treeLines(next));
  return text(changed.length && changed, "No line of the tree came or went.");
}

function callsPanel(step, content) {
  return step.calls.map((call, index) => {
    const { input_tokens, output_tokens, cache_read_tokens, cost } = call.usage;
    const notes = [
      `${whole(input_tokens)} tokens in (${whole(cache_read_tokens)} cached), ${whole(output_tokens)} out`,
      `cost ${dollars(cost)}`,
      seconds(call.seconds),
      call.live ? "live" : "replayed",
    ];
    const name = call.judge ? "Judge" : `Call ${index + 1}`;
    return [h("p.call", h("strong", name), " ", muted(notes.join(" · "))), content(call)];
  });
}

function replyPanel(step) {
  const own = step.reply && !step.calls.some((call) => call.reply === step.reply);
  if (!own && !step.calls.length) return text("", "There was no reply.");
  return [
    callsPanel(step, (call) => text(call.reply, "Empty.")),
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
    Prompt: promptPanel,
    Reply: replyPanel,
    Page: pagePanel,
  }),
);

const isMiss = (record) => record.ending === "cassette_miss";

function blockedRequests(blocked) {
  return h(
    "details.notice.warning",
    h("summary", `Blocked: ${count(blocked.length, "request")}`),
    text(blocked.map(({ method, url, reason }) => `${method} ${url} (${reason})\n`)),
  );
}

function stepHeading(step, record) {
  if (step.last) {
    const detail = isMiss(record) ? "The Request tab has what missed." : record.detail;
    const [first, ...rest] = detail.split("\n");
    return [
      h("div.action", h("h3", "End"), h("code", endingOf(record)), h("span.muted.detail", first)),
      rest.length > 0 && text(rest.join("\n")),
      step.blocked?.length > 0 && blockedRequests(step.blocked),
    ];
  }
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
