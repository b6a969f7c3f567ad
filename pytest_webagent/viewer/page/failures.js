// Failed and broken episodes, in groups by what they share.

const MOST_GROUPS = 100;
const MOST_GROUPS_IN_OVERVIEW = 5;

/** The groups that hold episodes of an entry, or of any, the largest first. */
function failureGroups(entry, broken) {
  return failures
    .filter((group) => group.broken === broken)
    .map((group) => ({ ...group, list: group.list.filter((e) => !entry || e.entry === entry) }))
    .filter((group) => group.list.length)
    .sort((a, b) => b.list.length - a.list.length);
}

function groupTitle({ broken, ending, repeated_action, last_error, failed_check }) {
  const signs = [
    ["repeats", repeated_action],
    [broken ? "error" : "last error", last_error],
    ["check", failed_check],
  ];
  return [
    h("strong", ending),
    signs.map(([name, sign]) => sign && h("div", muted(name), " ", h("code", sign))),
  ];
}

/** A group is named by one of its episodes, which stays in it as a watched run goes on. */
function groupList(listed, entry, most) {
  const all = sum(listed, (group) => group.list.length);
  const row = (group) => {
    const { length } = group.list;
    const tasks = distinct(group.list.map((e) => e.task));
    const place = { view: "episodes", entry: entry?.key, like: group.episodes[0] };
    return h(
      "a",
      { href: address(place), "data-key": place.like },
      h("span.number", h("strong", whole(length)), muted(percent(length / all))),
      h(
        "div",
        groupTitle(group),
        stack(group.list, { width: share(length, listed[0].list.length) }),
        h("div.line.muted", `${count(tasks.length, "task")}: ${tasks.slice(0, 12).join(", ")}`),
      ),
    );
  };
  return h("div.groups", listed.slice(0, most).map(row));
}

function failureCards(entry, most) {
  return [false, true].map((broken) => {
    const listed = failureGroups(entry, broken);
    if (!listed.length) return null;
    const size = sum(listed, (group) => group.list.length);
    const rest = { view: "failures", entry: entry?.key, most: most + MOST_GROUPS };
    return h(
      "section.card",
      { "data-key": `groups-${broken}` },
      h(
        "div.heading",
        h("h3", broken ? "Errors by cause" : "Failures by what they share"),
        muted(`${count(size, "episode")} in ${count(listed.length, "group")}`),
      ),
      broken && h("p.muted", "These broke, which says nothing of the agent's skill."),
      groupList(listed, entry, most),
      listed.length > most && h("p", link(rest, "More groups")),
    );
  });
}

function failuresView(place) {
  if (!episodes.length) return noEpisodes();
  const cards = failureCards(entryNamed(place.entry), within(place.most, MOST_GROUPS, Infinity));
  return [
    entries.length > 1 && h("div.filters", entryFilter(place)),
    cards.some(Boolean) ? cards : notice("info", "No episode has failed or broken."),
  ];
}
