// One episode: what was asked, how it ended, and its timeline.

async function episodeView(place, keys) {
  const episode = exported
    ? episodes[0]
    : episodes.find(
        (e) => e.id === place.episode && (!place.run || e.entry.run.name === place.run),
      );
  if (!episode) return notice("warning", `This report has no episode ${place.episode}.`);
  const details = await loadEpisode(episode);
  if (!details)
    return notice("error", "The folder episode-data is missing. Keep it beside this page.");
  const { record, trace, problem } = details;
  return [
    !exported && neighbours(episode, place, keys),
    episodeSummary(episode, details),
    trace
      ? timeline(stepsOf(details), record, keys)
      : notice("info", problem ? `No timeline: ${problem}` : "This episode left no trace."),
  ];
}

/** The episodes before and after this one, in the table that it was opened from. */
function neighbours(episode, place, keys) {
  const list = selected(place);
  const index = list.indexOf(episode);
  const neighbour = (offset, key, label) => {
    const other = index >= 0 && list[index + offset];
    if (!other) return null;
    keys[key] = () => (location.hash = address(placeOf(other, here())));
    return link(placeOf(other, place), label, " ", h("kbd", key));
  };
  const back = { ...place, view: "episodes", episode: null, run: null, step: null, tab: null };
  return h(
    "div.pager",
    h(
      "span",
      link(back, "← Episodes"),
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
  const others = episodes.filter((other) => other.case === episode.case && other !== episode);
  const other = (e) =>
    h(
      "span.other-entry",
      h(`i.square.${tone(e.outcome)}`, { title: e.outcome }),
      link(placeOf(e), entryLabel(e.entry)),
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
      ["Ending", [h("code", endingOf(record)), " ", record.detail]],
      ["Answer", record.answer],
      ["Verdict", record.reason],
      [
        "Upstream",
        disputed &&
          `By the benchmark's published rule it ${record.upstream_passed ? "passes" : "fails"}.`,
      ],
      ["Figures", figures.filter(Boolean).join(" · ")],
      ["Files", files.length > 0 && files.map((file) => fileRow(file, record))],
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
        text(trace?.drift?.join("\n\n")),
      ),
  );
}

function fileRow({ name, size, content }, record) {
  if (content == null)
    return h(
      "div",
      name,
      muted(` ${count(size, "byte")}, in the run folder under ${record.trace}`),
    );
  const href = `data:application/octet-stream;base64,${content}`;
  return h(
    "div",
    h("a", { href, download: name.split("/").pop() }, name),
    muted(` ${count(size, "byte")}`),
  );
}

function timeline(steps, record, keys) {
  const changed = steps.filter((step) => step.change);
  const panels = new Map([...PANELS, ["Gallery", () => gallery(steps, go)]]);
  if (changed.length) panels.set("Recording", recordingPanel);
  const names = [...panels.keys()];
  // A replay opens where it stopped fitting, or else on the first page that differs.
  const first = record.ending === "site_changed" ? changed.at(-1) : changed[0];
  const usualTab = first ? "Recording" : names[0];
  const stage = h("section.card.stage");
  let current, tab;

  const show = (changes) => {
    const place = { step: current, tab, ...changes };
    const hadFocus = document.activeElement.getAttribute("role") === "tab";
    current = within(place.step, 0, steps.length - 1);
    tab = names.find((name) => name.toLowerCase() === place.tab?.toLowerCase()) ?? usualTab;
    const [step, next] = steps.slice(current);
    const panel = panels.get(tab)(step, next);
    const tabs = names.map((name) =>
      h(
        "button",
        { role: "tab", "aria-selected": name === tab, onclick: () => go({ tab: name }) },
        name,
      ),
    );
    fill(stage, [
      stepHeading(step, record),
      screenshots(step, next),
      h("div.tabs", { role: "tablist" }, tabs),
      h("div.panel", { role: "tabpanel" }, panel),
    ]);
    for (const buttons of [items, pieces]) {
      buttons.forEach((button, number) => button.setAttribute("aria-current", number === current));
    }
    if (hadFocus) tabs[names.indexOf(tab)].focus();
    requestAnimationFrame(() => [items[current], stage.querySelector("mark")].forEach(reveal));
  };
  const go = (changes) => {
    show(changes);
    amend({ step: current, tab: tab === usualTab ? null : tab.toLowerCase() });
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
  const move = (by) => () => go({ step: current + by });
  Object.assign(keys, {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    Home: move(-steps.length),
    End: move(steps.length),
  });
  names.forEach((name, index) => (keys[index + 1] = () => go({ tab: name })));
  show({ step: first?.number, ...here() });

  const controls = h(
    "div.controls",
    h("button", { onclick: move(-1), "aria-label": "Previous step" }, "←"),
    h("button", { onclick: move(1), "aria-label": "Next step" }, "→"),
    h("div.strip", pieces),
    h(
      "div.legend",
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
