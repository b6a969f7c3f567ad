"use strict";
// Building blocks. Every string becomes a text node: nothing here parses HTML.

/** `h("td.number", {title}, ...children)`. The attributes are optional; empty children are dropped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") (element.handlers ??= {})[name] = element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, children) {
  element.replaceChildren();
  for (const child of [children].flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

/**
 * Make an element's children like those of `wanted`, and keep each node that is still of use, so
 * that focus, selected text and the scroll position stay. A node with a `data-key` is kept for it.
 */
function patchChildren(element, wanted) {
  const kind = (node) => [node.nodeName, node.className, node.dataset?.key].join(" ");
  const spare = groups([...element.childNodes], kind);
  const nodes = [...wanted.childNodes].map((node) => {
    const kept = spare.get(kind(node))?.shift();
    return kept ? patch(kept, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
}

function patch(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const { name } of [...node.attributes]) {
    if (!wanted.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) === value) continue;
    // The page's security policy allows no style attribute to be set.
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  Object.assign(node, wanted.handlers);
  const chosen = wanted instanceof HTMLSelectElement && wanted.value;
  // A screenshot draws its own marks when its image has loaded.
  if (node.matches(".shot")) patch(node.firstChild, wanted.firstChild);
  else patchChildren(node, wanted);
  if (chosen !== false && node.value !== chosen) node.value = chosen;
  return node;
}

const card = (title, ...body) => h("section.card", h("h3", title), body);
const notice = (kind, ...text) => h(`p.notice.${kind}`, text);
const muted = (...text) => h("span.muted", text);
const link = (place, ...text) => h("a", { href: address(place) }, text);
const tag = (text, title) => h("span.tag", { title }, text);
const badge = (outcome) => h(`span.badge.${tone(outcome)}`, outcome);
const tile = (name, value, note) => h("div.tile", muted(name), h("strong", [value]), muted(note));

/** A column is `{name, cell(row), number, optional}`. Narrow screens hide the optional ones. */
function table(columns, rows, rowAttributes = () => ({})) {
  const kind = (column) => (column.number ? ".number" : "") + (column.optional ? ".optional" : "");
  const head = columns.map((c) => h(`th${kind(c)}`, { "aria-sort": c.sorted }, c.name));
  const body = rows.map((row) =>
    h(
      "tr",
      rowAttributes(row),
      columns.map((c) => h(`td${kind(c)}`, [c.cell(row)])),
    ),
  );
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    known.map(([name, value]) => [h("dt", name), h("dd", [value])]),
  );
}

function choice(label, options, current, onchange) {
  const select = h(
    "select",
    { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => h("option", { value, "data-key": value }, text)),
  );
  select.value = current ?? "";
  return select;
}

/** One page of a list, with the line above it and, if there are several pages, the line below. */
function paged(list, place, size, noun) {
  const pages = Math.max(Math.ceil(list.length / size), 1);
  const page = within(place.page, 1, pages);
  const first = (page - 1) * size;
  const shown = list.slice(first, first + size);
  const pager = () =>
    h(
      "div.pager",
      muted(
        pages > 1 && `${whole(first + 1)} to ${whole(first + shown.length)} of `,
        count(list.length, noun),
      ),
      page > 1 && link({ ...place, page: page - 1 }, "Previous page"),
      page < pages && link({ ...place, page: page + 1 }, "Next page"),
    );
  return { shown, pager: pager(), footer: pages > 1 && pager() };
}

const within = (text, least, most) => Math.min(Math.max(parseInt(text, 10) || least, least), most);
const capital = (words) => words[0].toUpperCase() + words.slice(1);
const whole = (number) => Math.round(number).toLocaleString("en-US");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const seconds = (time) => `${time.toFixed(time < 10 ? 2 : time < 100 ? 1 : 0)} s`;
const short = (number) => number.toLocaleString("en-US", { notation: "compact" });
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const distinct = (items) => [...new Set(items)];
const collator = new Intl.Collator("en", { numeric: true });

function dollars(cost) {
  if (cost == null) return "unknown";
  return cost > 0 && cost < 1e-4 ? "under $0.0001" : `$${cost.toFixed(cost && cost < 1 ? 4 : 2)}`;
}

/** The largest group first. */
const tally = (items, key) => [...groups(items, key)].sort((a, b) => b[1].length - a[1].length);

function groups(items, key) {
  const found = new Map();
  for (const item of items) {
    const name = key(item);
    if (found.has(name)) found.get(name).push(item);
    else found.set(name, [item]);
  }
  return found;
}
