// How the runs were made: what `webagent compare` holds against each other, and the rest.

function flattened(value, path = []) {
  if (Array.isArray(value) && value.some((item) => item instanceof Object))
    return value.flatMap((item, index) => flattened(item, [...path, index + 1]));
  if (value?.constructor !== Object) return [[path.join("."), [value ?? ""].flat().join(" ")]];
  return Object.entries(value).flatMap(([name, inner]) => flattened(inner, [...path, name]));
}

/** The limits that a run's episodes had, and what else its run.json says. */
function otherFacts(run) {
  const { name, format, compared, versions, settings = {}, ...manifest } = run;
  const limits = entries.filter((entry) => entry.run === run).flatMap((entry) => entry.limits);
  const held = groups(
    limits.flatMap((each) => flattened(each, ["limits"])),
    ([limit]) => limit,
  );
  return [
    ...[...held].map(([limit, found]) => [limit, distinct(found.map(([, v]) => v)).join(", ")]),
    ...flattened(settings, ["settings"]).filter(([key]) => !Object.hasOwn(compared, key.slice(9))),
    ...flattened(manifest),
  ];
}

function settingsView() {
  const values = runs.map((run) => new Map(Object.entries(run.compared)));
  const names = distinct(values.flatMap((each) => [...each.keys()]));
  const varying = names.filter((name) => distinct(values.map((each) => each.get(name))).length > 1);
  const shared = names.filter((name) => !varying.includes(name));
  const columns = [
    { name: "", cell: muted },
    ...runs.map((run, index) => ({
      name: run.name,
      cell: (name) => h("code", values[index].get(name) || "–"),
    })),
  ];
  const coded = (listed) => facts(listed.map(([name, value]) => [name, value && h("code", value)]));
  return [
    limitsNotice(pairs),
    varying.length > 0 &&
      h("section.card.differing", h("h3", "What differs"), table(columns, varying)),
    shared.length > 0 &&
      card(
        runs.length > 1 ? "What the runs share" : "How the run was made",
        coded(shared.map((name) => [name, values[0].get(name)])),
      ),
    runs.map((run) => card(`More about ${run.name}`, coded(otherFacts(run)))),
  ];
}
