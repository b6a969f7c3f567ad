// Describes the part of a document around the viewport, as a DOM snapshot describes the whole.
// Returns the description as JSON, and a function that gives a part of its elements, in order.
({ room, viewportOnly, styleNames }) => {
  const BAND_PIXELS = 100;
  const isText = (node) => node.nodeType === Node.TEXT_NODE;
  const parentOf = (node) => node.assignedSlot ?? node.parentNode?.host ?? node.parentNode;
  const childrenOf = (node) => {
    const assigned = node.assignedNodes?.() ?? [];
    return [...(assigned.length ? assigned : (node.shadowRoot ?? node).childNodes)];
  };
  const range = new Range();
  const contentRect = (node) => (range.selectNodeContents(node), range.getBoundingClientRect());
  const isOption = (node) => node.localName === "option" || node.localName === "optgroup";

  // Null for what is not rendered.
  const rectOf = (node) => {
    if (isText(node)) {
      if (node.parentNode.localName === "details" && !node.parentNode.open) return null;
      const rect = contentRect(node);
      return rect.width || rect.height ? rect : null;
    }
    if (node.nodeType !== Node.ELEMENT_NODE) return null;
    if (isOption(node)) return node.getBoundingClientRect();
    if (!node.checkVisibility()) return getComputedStyle(node).display === "contents" ? contentRect(node) : null;
    const rect = node.getBoundingClientRect();
    return rect.width && rect.height ? rect : contentRect(node);
  };

  // Something fixed to the viewport can have ancestors that are far from it.
  const pinned = new Set();
  const pin = (node) => {
    for (; node && !pinned.has(node); node = parentOf(node)) pinned.add(node);
  };
  pin(document.activeElement);
  for (const fx of [0.05, 0.5, 0.95]) {
    for (const fy of [0.03, 0.5, 0.97]) pin(document.elementFromPoint(innerWidth * fx, innerHeight * fy));
  }

  // Take nodes band by band, outward from the viewport. A node's cost is less than its line's.
  const rects = new Map();
  const taken = new Set();
  const bands = [[document]];
  for (let band = 0; band < bands.length && room > 0 && !(viewportOnly && band > 1); band++) {
    for (let node; room > 0 && (node = bands[band]?.pop()); ) {
      taken.add(node);
      const length = isText(node) ? node.data.trim().length : 0;
      room -= length ? Math.min(length, 200) + 12 : node.ownerSVGElement ? 1 : 4;
      for (const child of node.localName === "option" ? [] : childrenOf(node).reverse()) {
        const rect = rectOf(child);
        if (!rect) continue;
        rects.set(child, rect);
        const gap = Math.max(-rect.bottom, rect.top - innerHeight, -rect.right, rect.left - innerWidth, 0);
        const own = pinned.has(child) ? 0 : Math.min(Math.ceil(gap / BAND_PIXELS), 100000);
        // A long list of options must not use up the room before the rest of the view has had its turn.
        (bands[Math.max(band, own, isOption(child) ? 1 : 0)] ??= []).push(child);
      }
    }
  }

  const styles = new Map();
  const styleOf = (computed) => {
    const key = styleNames.map((name) => computed.getPropertyValue(name)).join("\n");
    if (!styles.has(key)) styles.set(key, styles.size);
    return styles.get(key);
  };
  const boundsOf = (rect) => [rect.x + scrollX, rect.y + scrollY, rect.width, rect.height];

  // Asking Chromium for a role takes a millisecond, so it is not asked where the tag alone decides.
  const GENERIC = ["div", "span", "b", "i", "u", "small", "strong", "em", "code", "br", "path", "circle", "rect", "line", "g"];
  const ROLES = { tr: "row", td: "cell", li: "listitem", p: "paragraph", option: "option" };
  const TELLING = /^(role|aria-.*|title|tabindex|contenteditable|disabled|draggable|popovertarget|commandfor)$/;
  const labelled = new Set([...document.querySelectorAll("label[for]")].map((label) => label.htmlFor));
  const plainRole = (element, decorated) => {
    const tag = element.localName;
    if (pinned.has(element) || element.getAttributeNames().some((name) => TELLING.test(name))) return null;
    if (element.closest("[aria-disabled], fieldset[disabled]")) return null;
    if (GENERIC.includes(tag)) return element.ownerSVGElement && element.firstElementChild ? null : "generic";
    if (tag in ROLES) return element.closest("table, ul, ol")?.hasAttribute("role") ? null : ROLES[tag];
    if (element.firstElementChild || decorated || labelled.has(element.id) || element.closest("label")) return null;
    return tag === "button" ? "button" : element instanceof HTMLAnchorElement && element.href ? "link" : null;
  };

  const elements = [];
  const nodes = [];
  const describe = (node, parent, outerStyle) => {
    const bounds = boundsOf(rects.get(node));
    if (isText(node)) return nodes.push({ parent, tag: "#text", text: node.data, bounds, style: outerStyle });
    const computed = getComputedStyle(node);
    const style = styleOf(computed);
    const tag = node.localName.toLowerCase();
    const attributes = Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value]));
    const entry = { parent, tag, attributes, element: elements.push(node) - 1 };
    const index = nodes.push(entry) - 1;
    const rect = node.getBoundingClientRect();
    if (node.getClientRects().length) Object.assign(entry, { style, bounds: boundsOf(rect) });
    if (computed.overflow !== "visible") {
      entry.client = [node.clientLeft, node.clientTop, node.clientWidth, node.clientHeight];
      entry.scroll = [node.scrollLeft, node.scrollTop, node.scrollWidth, node.scrollHeight];
    }
    if (tag === "input" || tag === "textarea") entry.value = node.value;
    if (tag === "option") entry.text = node.text;
    entry.checked = tag === "option" ? node.selected : tag === "input" && node.checked;
    entry.listens = node.matches("a[href], summary, :is(button, input, select, textarea):enabled") || !!node.control || node.isContentEditable;
    const [before, after] = ["::before", "::after"].map((name) => {
      const pseudo = getComputedStyle(node, name);
      if (["none", "normal"].includes(pseudo.content) || pseudo.display === "none") return null;
      const text = /^"(.*)"$/.exec(pseudo.content)?.[1] ?? "";
      return { parent: index, tag: name, text, bounds, style: styleOf(pseudo) };
    });
    entry.role = plainRole(node, before || after);
    if (entry.role === "link" || entry.role === "button") Object.assign(entry, { name: node.innerText, url: node.href });
    if (before) nodes.push(before);
    describeChildren(node, index, style);
    if (after) nodes.push(after);
    if (tag === "input" && node.list) {
      // A <datalist> is never rendered, and the browser offers its options all the same.
      const list = nodes.push({ parent, tag: "datalist", attributes: { id: node.list.id } }) - 1;
      for (const { value, label } of node.list.options) nodes.push({ parent: list, tag: "option", attributes: { value, label } });
    }
  };
  const describeChildren = (node, parent, style) => {
    let inGap = false;
    for (const child of childrenOf(node)) {
      const rect = rects.get(child);
      if (taken.has(child)) (inGap = false), describe(child, parent, style);
      else if (rect && !inGap) {
        inGap = true;
        const where = rect.bottom <= 0 ? "above" : rect.top >= innerHeight ? "below" : "here";
        nodes.push({ parent, tag: "#cut", text: `more ${where}` });
      }
    }
  };
  nodes.push({ parent: -1, tag: "#document", bounds: [0, 0, innerWidth, innerHeight] });
  describeChildren(document, 0, null);

  // Checks read the text of the whole page, and `innerText` stops at shadow roots and frames.
  const texts = [];
  const roots = [document];
  for (const root of roots) {
    for (const child of root.children) if (child.checkVisibility()) texts.push(child.innerText ?? "");
    if (root.host?.checkVisibility()) texts.push(...[...root.childNodes].filter(isText).map((text) => text.data));
    for (const element of root.querySelectorAll("*")) {
      const inner = element.shadowRoot ?? element.contentDocument;
      if (inner) roots.push(inner);
    }
  }

  const { scrollWidth = 0, scrollHeight = 0 } = document.scrollingElement ?? {};
  const page = { url: location.href, title: document.title, scroll: [scrollX, scrollY, scrollWidth, scrollHeight] };
  const description = JSON.stringify({ ...page, nodes, styles: [...styles.keys()], text: texts.join("\n") });
  const part = (index, parts) => {
    const size = Math.ceil(elements.length / parts);
    return elements.slice(index * size, (index + 1) * size);
  };
  return { description, part };
}
