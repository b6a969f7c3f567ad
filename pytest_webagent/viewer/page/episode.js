// One episode: what was asked, how it ended, and its timeline.

const episodeAt = (place) =>
  exported
    ? episodes[0]
    : episodes.find(
        (e) => e.id === place.episode && (!place.run || e.entry.run.name === place.run),
      );

const missingData = () =>
  notice(
    "error",
    isWatched
      ? "The --watch command does not answer."
      : "The folder episode-data is missing. Keep it beside this page.",
  );

async function episodeView(place, keys) {
  const episode = episodeAt(place);
  if (!episode) return notice("warning", `This report has no episode ${place.episode}.`);
  if (place.against) return partingView(episode, place, keys);
  const details = await loadEpisode(episode);
  if (!details) return missingData();
  const { trace, problem } = details;
  const list = selected(place);
  return [
    !exported && neighbours(list, list.indexOf(episode), keys, (other) => placeOf(other, here())),
    episodeSummary(episode, details),
    trace
      ? timeline(stepsOf(details), details, keys)
      : notice("info", problem ? `No timeline: ${problem}` : "This episode left no trace."),
  ];
}

/** A link whose place is worked out again when it is followed, as the tab may have changed. */
function lateLink(placeNow, attributes, ...label) {
  const onclick = ({ currentTarget }) => {
    currentTarget.href = address(placeNow());
    attributes.onclick?.();
  };
  return h("a", { ...attributes, href: address(placeNow()), onclick }, label);
}

/** A link to the view that the episode was opened from, as the reader left it. */
function backLink(attributes, ...label) {
  const place = () => {
    const { episode, run, step, against, ...rest } = here();
    return { ...rest, view: viewOf(here()) };
  };
  return lateLink(place, { ...attributes, onclick: () => (isReturning = true) }, label);
}

/** The way back, and to the items before and after this one in the list that it came from. */
function neighbours(list, index, keys, placeFor) {
  const neighbour = (offset, key, label) => {
    const other = index >= 0 && list[index + offset];
    if (!other) return null;
    keys[key] = () => (location.hash = address(placeFor(other)));
    return lateLink(() => placeFor(other), {}, label, " ", h("kbd.optional", key));
  };
  return h(
    "div.pager",
    h(
      "span",
      backLink({}, `← ${capital(viewOf(here()))}`),
      index >= 0 && muted(` ${whole(index + 1)} of ${whole(list.length)}`),
    ),
    neighbour(-1, "k", "Previous"),
    neighbour(1, "j", "Next"),
  );
}

function episodeSummary(episode, { record, trace, files }) {
  const called = record.live_calls + record.replayed_calls > 0;
  const figures = [
    count(record.steps, "step"),
    seconds(record.seconds),
    record.reward != null && `reward ${+record.reward.toFixed(3)}`,
    called && `${whole(record.input_tokens)} tokens in, ${whole(record.output_tokens)} out`,
    called && `cost ${dollars(record.cost)}`,
    record.judge_cost !== 0 && `judge ${dollars(record.judge_cost)}`,
    record.replay && `${record.replay} replay`,
    record.attempt > 1 && `attempt ${record.attempt}`,
  ];
  const disputed = (record.upstream_passed ?? record.strict_passed) !== record.strict_passed;
  // The Request tab has a miss's diff.
  const detail = isMiss(record) && trace ? record.detail.split("\n")[0] : record.detail;
  const others = episodes.filter((other) => other.case === episode.case && other !== episode);
  const other = (e) =>
    h(
      "div.other-entry",
      h(`i.square.${tone(e.outcome)}`, { title: e.outcome }),
      lateLink(() => placeOf(e, here()), { class: "line" }, entryLabel(e.entry)),
      h("a.tag.parts", { href: address(partingPlace(episode, e, here())) }, "side by side"),
    );
  return h(
    "section.card.summary",
    h(
      "div.heading",
      badge(record.outcome),
      h("h2", record.case),
      replayTag(record),
      muted(entryLabel(episode.entry)),
    ),
    record.goal && h("p.goal", record.goal),
    facts([
      ["Ending", [h("code", endingOf(record)), " ", detail]],
      ["Answer", record.answer],
      ["Verdict", record.reason],
      [
        "Upstream",
        disputed &&
          `By the benchmark's published rule it ${record.upstream_passed ? "passes" : "fails"}.`,
      ],
      ["Figures", figures.filter(Boolean).join(" · ")],
      ["Files", files.length > 0 && fileList(files, record)],
      ["Others", others.length > 0 && others.map(other)],
    ]),
    record.scripted && notice("warning", SCRIPTED),
    episode.diagnosis
      ? diagnosisNotice(record.outcome, episode.diagnosis)
      : record.outcome === "error" &&
          notice("error", "The episode broke. That says nothing of the agent's skill."),
    record.replay === "adapted" &&
      record.outcome === "passed" &&
      notice(
        "info",
        `The recorded actions still work, though ${count(trace?.changes.length ?? 0, "page")} `,
        "changed. That does not show that the model would choose them today.",
      ),
    record.drifted &&
      h(
        "details.notice.warning",
        h("summary", "Drifted: the replies were recorded for other prompts."),
        text(trace && printedDiff(trace.drift?.join("\n\n"))),
      ),
  );
}

/** The episode's other files. A download that the report holds is a link. */
function fileList(files, record) {
  const item = ({ name, size, content }) => {
    const href = `data:application/octet-stream;base64,${content}`;
    const download = name.split("/").pop();
    return h(
      "div",
      content == null ? name : h("a", { href, download }, name),
      muted(` ${count(size, "byte")}`),
    );
  };
  return [files.map(item), h("div.line.muted", { title: record.trace }, `in ${record.trace}`)];
}

function timeline(steps, { record, request }, keys) {
  const changed = steps.filter((step) => step.change);
  const panels = new Map([...PANELS, ["Gallery", () => gallery(steps, go)]]);
  if (changed.length) panels.set("Recording", recordingPanel);
  if (isMiss(record)) panels.set("Request", () => requestPanel(request, record));
  const names = [...panels.keys()];
  // A replay opens where it stopped fitting, or else on the first page that differs.
  const differs = record.ending === "site_changed" ? changed.at(-1) : changed[0];
  const first = isMiss(record) ? steps.at(-1) : differs;
  const usualTab = first ? names.at(-1) : names[0];
  const stage = h("section.card.stage");
  const label = h("strong");
  let current, tab, prompt;

  const show = (changes) => {
    const place = { step: current, tab, prompt, ...changes };
    const hadFocus = document.activeElement.getAttribute("role") === "tab";
    const [tabBefore, scrolled] = [tab, stage.querySelector(".panel pre")?.scrollTop];
    current = within(place.step, 0, steps.length - 1);
    tab = names.find((name) => name.toLowerCase() === place.tab?.toLowerCase()) ?? usualTab;
    prompt = place.prompt;
    const [step, next] = steps.slice(current);
    const panel = panels.get(tab)(step, next, { steps, record, place, go });
    const tabs = names.map((name) =>
      h(
        "button",
        { role: "tab", "aria-selected": name === tab, onclick: () => go({ tab: name }) },
        name,
      ),
    );
    holdScroll();
    fill(label, step.last ? "End" : `Step ${current}`);
    fill(stage, [
      stepHeading(step, record),
      screenshots(step, next),
      h("div.tabs", { role: "tablist" }, tabs),
      h("div.panel", { role: "tabpanel" }, panel),
    ]);
    const keepsScroll = tab === tabBefore && (tab !== "Prompt" || prompt);
    if (keepsScroll) stage.querySelector(".panel pre")?.scrollTo(0, scrolled);
    for (const buttons of [items, pieces]) {
      buttons.forEach((button, number) => button.setAttribute("aria-current", number === current));
    }
    if (hadFocus) tabs[names.indexOf(tab)].focus();
    requestAnimationFrame(() => [items[current], stage.querySelector("mark")].forEach(reveal));
  };
  const go = (changes) => {
    show(changes);
    amend({ step: current, prompt, tab: tab === usualTab ? null : tab.toLowerCase() });
  };

  const items = steps.map((step) =>
    h(
      step.error ? "button.faulty" : "button",
      { onclick: () => go({ step: step.number }), title: step.error },
      muted(step.last ? "■" : step.number),
      h("code.line", stepTitle(step)),
      step.change && h("small.differs", "differs from the recording"),
      targetLines(step).map((line) => h("small.line.muted", line.replace(/^\s*\S+ /, ""))),
    ),
  );
  const pieces = steps.slice(0, -1).map((step) => timing(step, () => go({ step: step.number })));
  names.forEach((name, index) => (keys[index + 1] = () => go({ tab: name })));
  show({ step: first?.number, ...here() });

  const controls = h(
    "div.controls",
    stepButtons(keys, (by) => go({ step: current + by })),
    label,
    h("div.strip", pieces),
    h(
      "div.legend.optional",
      h("span", h("i.agent"), "agent time"),
      h("span", h("i.browser"), "browser time"),
    ),
  );
  const hint = h(
    "p.muted.optional",
    h("kbd", "←"),
    " ",
    h("kbd", "→"),
    " steps, ",
    h("kbd", "1"),
    " to ",
    h("kbd", names.length),
    " tabs",
  );
  return [controls, h("div.timeline", h("aside", h("div.card.steps", items), hint), stage)];
}

/** The buttons and keys that `move` by a number of steps. */
function stepButtons(keys, move) {
  const moves = { ArrowLeft: -1, ArrowRight: 1, Home: -1e6, End: 1e6 };
  for (const [key, by] of Object.entries(moves)) keys[key] = () => move(by);
  return [
    h("button", { onclick: keys.ArrowLeft, "aria-label": "Previous step" }, "←"),
    h("button", { onclick: keys.ArrowRight, "aria-label": "Next step" }, "→"),
  ];
}

/** Scroll an element's parent to it, and leave the page where it is. */
function reveal(element) {
  element?.parentElement.scrollTo({
    top: element.offsetTop - element.parentElement.clientHeight / 2,
  });
}

function timing({ number, agent_seconds, browser_seconds }, onclick) {
  const title = `Step ${number}: agent ${seconds(agent_seconds)}, browser ${seconds(browser_seconds)}`;
  const grow = (time) => ({ flexGrow: 1 + 1000 * time });
  return h(
    "button",
    { onclick, title, tabindex: -1, style: grow(agent_seconds + browser_seconds) },
    h("i.agent", { style: grow(agent_seconds) }),
    h("i.browser", { style: grow(browser_seconds) }),
  );
}

/** The whole episode at a glance. */
function gallery(steps, go) {
  const cell = (step) =>
    h(
      "button",
      { onclick: () => go({ step: step.number }) },
      step.image && screenshot(step, true),
      h("code", step.last ? "End" : `${step.number} ${stepTitle(step)}`),
      step.thought && muted(step.thought),
      step.error && h("span.notice.failed", step.error),
    );
  return h("div.gallery", steps.map(cell));
}
