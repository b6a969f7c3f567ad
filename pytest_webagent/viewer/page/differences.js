// Texts with the lines that matter in view: a prompt, a request that missed, and a printed diff.

const CONTEXT_LINES = 2;

/** Draw the rows that matter with their neighbours, and fold each stretch of the others. */
function folded(rows, matters, drawRow, noun = "equal line") {
  const marks = rows.map(matters);
  const stretches = [];
  rows.forEach((row, index) => {
    const near = marks.slice(Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1);
    const shown = near.some(Boolean);
    if (stretches.at(-1)?.shown !== shown) stretches.push({ shown, rows: [] });
    stretches.at(-1).rows.push(row);
  });
  const fold = (list) => {
    const onclick = () => button.replaceWith(fill(new DocumentFragment(), list.map(drawRow)));
    const button = h("button.fold", { onclick }, `Show ${count(list.length, noun)}`);
    return button;
  };
  return stretches.map((s) => (s.shown || s.rows.length < 3 ? s.rows.map(drawRow) : fold(s.rows)));
}

/** For each of `these` lines, whether `those` lack it. A line that is there twice counts twice. */
function lacking(these, those) {
  const left = new Map([...groups(those, (line) => line)].map(([line, all]) => [line, all.length]));
  return these.map((line) => left.set(line, (left.get(line) ?? 0) - 1).get(line) < 0);
}

/** The lines that only the first of two trees has, and then those that only the second has. */
function treeChanges(before, after) {
  const only = (these, those, kind, sign) => {
    const gone = lacking(these, those);
    return these
      .filter((_, at) => gone[at])
      .map((line) => h(kind, `${sign} ${line.trimStart()}\n`));
  };
  return [...only(before, after, "del", "−"), ...only(after, before, "ins", "+")];
}

/** A diff as the terminal prints it, in colour. */
function printedDiff(printed = "") {
  const kinds = new Map(Object.entries({ "- ": "del", "+ ": "ins" }));
  return printed.split("\n").map((line) => h(kinds.get(line.slice(0, 2)) ?? "span", `${line}\n`));
}

/** A line, with emphasis on the part between what it starts and ends with like `other`. */
function emphasised(line, other) {
  if (other == null) return line;
  const most = Math.min(line.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && line[start] === other[start]) start++;
  while (start + end < most && line.at(-1 - end) === other.at(-1 - end)) end++;
  const stop = line.length - end;
  return [line.slice(0, start), h("em", line.slice(start, stop)), line.slice(stop)];
}

/** The request that missed its cassette. An older run has only the start of the diff. */
function requestPanel(request, record) {
  if (!request) return text(printedDiff(record.detail));
  if (request.every(([, , same]) => same))
    return [
      h("p.call.muted", "This is the request that missed."),
      text(request.map(([, line]) => line).join("\n")),
    ];
  const drawRow = ([was, now, same]) =>
    same
      ? `  ${now}\n`
      : [
          was != null && h("del", "− ", emphasised(was, now), "\n"),
          now != null && h("ins", "+ ", emphasised(now, was), "\n"),
        ];
  return [
    h("p.call.muted", "The whole request: − is what was recorded, and + is what was asked now."),
    text(folded(request, ([, , same]) => !same, drawRow)),
  ];
}

/** A call's prompt. New is what the call before lacked or, in the first, the goal and the page. */
function promptText(call, step, { steps, record, place }) {
  const calls = steps.flatMap((each) => each.calls).filter((each) => each.judge === call.judge);
  const before = calls[calls.indexOf(call) - 1];
  const lines = call.prompt.split("\n");
  const seen = new Set(treeLines(step).map((line) => line.trim()));
  const goal = record.goal.trim().split("\n")[0];
  const isNew = before
    ? lacking(lines, before.prompt.split("\n"))
    : lines.map((line) => line.trim() && (seen.has(line.trim()) || (goal && line.includes(goal))));
  const drawRow = (at) => (before && isNew[at] ? h("ins", `${lines[at]}\n`) : `${lines[at]}\n`);
  const rows = [...lines.keys()];
  const repeats = before && !isNew.some(Boolean);
  const isWhole = place.prompt === "whole" || !(before || isNew.some(Boolean));
  return [
    repeats && h("p.call.muted", "It has no line that the call before did not have."),
    text(isWhole ? rows.map(drawRow) : folded(rows, (at) => isNew[at], drawRow, "more line")),
  ];
}

function promptPanel(step, next, context) {
  if (!step.calls.length) return text("", "No model was called.");
  const option = (prompt, label) =>
    h(
      "button",
      {
        "aria-pressed": prompt === (context.place.prompt ?? null),
        onclick: () => context.go({ prompt }),
      },
      label,
    );
  return [
    h("div.options", option(null, "What is new"), option("whole", "Whole prompt")),
    callsPanel(step, (call) => promptText(call, step, context)),
  ];
}
