// Two episodes of one task side by side, opened on the step where they part.

const partingPlace = (mine, other, more) => ({ ...placeOf(mine, more), against: other.number });

/** The first of their events that differs, by the rule of `webagent compare`. */
function partingOf(mine, theirs) {
  const index = mine.findIndex(([, what, hash], at) => {
    return theirs[at] && (what !== theirs[at][1] || hash !== theirs[at][2]);
  });
  if (index < 0) return { step: theirs.at(-1)[0], what: null };
  const [step, what] = mine[index];
  return { step, what: what === theirs[index][1] ? what : "action" };
}

async function partingView(mine, place, keys) {
  const other = byNumber[place.against];
  if (other?.case !== mine.case) return notice("warning", "This report has no such pair.");
  const loaded = await Promise.all([mine, other].map(loadEpisode));
  if (!loaded.every(Boolean)) return missingData();
  const sides = [mine, other].map((episode, index) => ({
    ...loaded[index],
    episode,
    name: "AB"[index],
    steps: loaded[index].trace ? stepsOf(loaded[index]) : [],
  }));
  const parting = sides.every((side) => side.events) && partingOf(...sides.map((s) => s.events));
  const wanted = DIFFERENCES.get(place.show)?.[1] ?? Boolean;
  const list = differing(mine.entry, other.entry).filter(wanted);
  const index = list.findIndex((each) => each.mine === mine);
  const heading = ({ name, episode, record }) =>
    h(
      "div.side",
      h("div.heading", letter(name), badge(record.outcome), h("code", endingOf(record))),
      link(placeOf(episode, place), entryLabel(episode.entry)),
      muted(record.reason || record.detail.split("\n")[0]),
    );
  const where = () => {
    if (!parting) return "One of them has no trace, so they cannot be held against each other.";
    if (parting.what) return `They part at step ${parting.step}, in the ${parting.what}.`;
    return mine.outcome === other.outcome && mine.reward === other.reward
      ? "They saw and did the same."
      : "They saw and did the same, and part only in the verdict.";
  };
  return [
    neighbours(list, index, keys, (each) => partingPlace(each.mine, each.other, here())),
    h(
      "section.card",
      h("h2", mine.case),
      h("p.goal", sides[0].record.goal || sides[1].record.goal),
      h("div.pair", sides.map(heading)),
      notice("info", h("strong", where())),
    ),
    parting && pairedSteps(sides, parting, keys),
  ];
}

function pairedSteps(sides, parting, keys) {
  const length = Math.max(...sides.map((side) => side.steps.length));
  const stage = h("section.card.stage");
  const label = h("strong");
  let current;
  const column = ({ name, steps, record, episode }) => {
    const step = steps[current];
    if (!step) return h("div.side", h("p.muted", letter(name), "It had ended."));
    const place = { ...placeOf(episode, here()), step: current };
    return h(
      "div.side",
      h("div.action", letter(name), h("code", step.last ? endingOf(record) : stepTitle(step))),
      step.error && notice("failed", step.error),
      figure(step.last ? "At the end" : "Before", step, true),
      (step.thought || step.reply) && h("p.thought", step.thought || step.reply),
      link(place, "Open this step"),
    );
  };
  const show = (number) => {
    current = within(number, 0, length - 1);
    const both = sides.map((side) => side.steps[current]);
    const changes = both.every(Boolean) && treeChanges(...both.map(treeLines));
    holdScroll();
    fill(label, `Step ${current}`);
    fill(stage, [
      h("div.pair", sides.map(column)),
      changes &&
        (changes.length
          ? [h("p.call.muted", "The pages differ: − is only on A's, + only on B's."), text(changes)]
          : h("p.call.muted", "Both had the same tree here.")),
    ]);
    items.forEach((item, at) => item.setAttribute("aria-current", at === current));
    requestAnimationFrame(() => reveal(items[current]));
  };
  const go = (number) => {
    show(number);
    amend({ step: current });
  };
  const items = Array.from({ length }, (_, number) => {
    const titles = sides.map(({ steps }) => (steps[number] ? stepTitle(steps[number]) : "–"));
    const lines = titles.map((title, at) => [letter("AB"[at]), title]);
    return h(
      "button",
      { onclick: () => go(number) },
      muted(number),
      (number < parting.step ? [titles[0]] : lines).map((line) => h("code.line", line)),
      parting.what && number === parting.step && h("small.differs", "they part here"),
    );
  });
  show(here().step ?? parting.step);
  return [
    h(
      "div.controls",
      stepButtons(keys, (by) => go(current + by)),
      label,
    ),
    h("div.timeline", h("aside", h("div.card.steps", items)), stage),
  ];
}
