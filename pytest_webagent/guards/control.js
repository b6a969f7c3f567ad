// What the page says of the control that this element is part of. It reads, and changes nothing.
// `use` is "press", "drop", "enter", "type" or "choose". The fields are those of control.py.
function (use, options) {
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const chain = (node) => (node ? [node, ...chain(parentOf(node))] : []);
  const around = (node, selector) => chain(node).find((each) => each.matches(selector));
  // A form's fields can hide its properties, by their names.
  const attribute = (node, name) => (node && Element.prototype.getAttribute.call(node, name)) ?? "";
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 2000);
  const hasWords = (text) => /\p{L}{2}|\p{Script=Han}/u.test(text);

  const BUTTONS = "button, input:is([type=submit], [type=button], [type=image], [type=reset]), [role=button]";
  const TOGGLES = "input:is([type=checkbox], [type=radio]), summary, [role=checkbox], [role=radio], [role=switch], [role=tab]";
  const CONTROLS = `${BUTTONS}, ${TOGGLES}, a, area, input, textarea, select, option, label, [role=link], [role^=menuitem], [role=option], [onclick], [onmousedown], [ondblclick]`;
  const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], .modal, .dialog, [popover]";

  const textOf = (node, left = { nodes: 500 }) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || left.nodes-- < 0 || node.matches("script, style, select, textarea")) return "";
    const { display, visibility } = getComputedStyle(node);
    if (display === "none" || visibility === "hidden") return "";
    const drawn = (side) => /^"(.*)"/.exec(getComputedStyle(node, side).content)?.[1] ?? "";
    const slotted = node.localName === "slot" ? node.assignedNodes({ flatten: true }) : null;
    const inside = [...(slotted ?? (node.shadowRoot ?? node).childNodes)].map((each) => textOf(each, left)).join("");
    const text = drawn("::before") + inside + drawn("::after");
    const icon = node.matches("i, svg, [aria-hidden=true], [class*=icon i], [class*=material-symbols]");
    return icon && !left.icons ? " " : icon || display !== "inline" ? ` ${text} ` : text;
  };
  const referred = (node) =>
    attribute(node, "aria-labelledby").split(/\s+/).map((id) => node.getRootNode().getElementById(id)?.textContent ?? "").join(" ");

  // What a person reads, or else what stands in for that, down to the names that authors give icons.
  const labelsOf = (node) => {
    const parts = [node, ...(node.shadowRoot ?? node).querySelectorAll("*")].slice(0, 30);
    const value = node.localName === "input" && node.matches(BUTTONS) ? node.value : "";
    const host = node.getRootNode().host;
    const tiers = [
      [node.checkVisibility() ? textOf(node) : node.textContent, value, referred(node), node.ariaLabel],
      [...parts.flatMap((part) => [part.ariaLabel, attribute(part, "alt"), attribute(part, "title"), attribute(part, "data-tooltip")]), host?.ariaLabel],
      [...parts.filter((part) => part.localName === "title").map((title) => title.textContent), ...[...(node.labels ?? [])].map((label) => textOf(label))],
    ];
    const labels = tiers.map((tier) => tier.map(tidy).filter(hasWords)).find((tier) => tier.length);
    if (labels) return { labels, hints: [] };
    const file = (part) => (attribute(part, "src") || (part.localName === "use" ? part.href.baseVal : "")).split(/[/#]/).pop().slice(0, 80);
    const hints = parts.flatMap((part) => [file(part), ...["class", "id", "name", "data-icon", "data-action", "data-testid"].map((name) => attribute(part, name))]);
    const bare = node.matches("input[type=submit]:not([value]), input[type=image]");
    return { labels: bare ? ["Submit"] : [], hints: [textOf(node, { nodes: 30, icons: true }), ...hints].map(tidy).filter(Boolean) };
  };

  const takesText = (node) =>
    node.isContentEditable || node.matches(`textarea, [role=textbox], input:not(${BUTTONS}, ${TOGGLES}, [type=file], [type=hidden], [type=range], [type=color])`);
  const fieldOf = (node) => {
    const labels = [...(node.labels ?? [])].map((label) => textOf(label));
    const before = node.previousSibling?.textContent.trim() ? node.previousSibling : node.previousElementSibling;
    if (!labels.length && before?.textContent.length < 40 && !before.matches?.("a, button")) labels.push(textOf(before));
    const written = ["aria-label", "placeholder", "data-placeholder", "title", "name", "id"].map((name) => attribute(node, name));
    return {
      names: [...labels, referred(node), ...written].map(tidy).filter(Boolean),
      type: node.localName === "input" ? (getComputedStyle(node).webkitTextSecurity === "none" ? node.type : "password") : "lines",
      purpose: attribute(node, "autocomplete").toLowerCase(),
      searches: !!around(node, "search, [role=search], [role=searchbox], [type=search]"),
    };
  };

  const submitOf = (form) =>
    [...form.getRootNode().querySelectorAll("button, input")].find((each) => each.form === form && ["submit", "image"].includes(each.type));
  const formOf = (form, button) => ({
    posts: (attribute(button, "formmethod") || attribute(form, "method")).toLowerCase() === "post",
    address: attribute(button, "formaction") || attribute(form, "action"),
    method: form.querySelector("input[name=_method]")?.value ?? "",
    fields: [...form.querySelectorAll("input, textarea")].filter((each) => takesText(each) && each.checkVisibility()).slice(0, 50).map(fieldOf),
  });
  const proseOf = (block) => {
    let text = block.innerText ?? "";
    for (const button of block.querySelectorAll(`${BUTTONS}, a`)) text = text.replace(button.innerText, " ");
    return tidy(`${block.ariaLabel ?? ""} ${text}`);
  };

  const describe = (node) => {
    const submits = node.form && ["submit", "image"].includes(node.type);
    const dialog = around(node, DIALOGS);
    const block = dialog ?? chain(node).slice(1, 4).find((each) => hasWords(proseOf(each)));
    const link = node.matches("a[href], area") && !/^(#|javascript:|$)/.test(attribute(node, "href"));
    const inert = node.matches(":disabled, [aria-disabled=true], select, label, [type=file], [type=reset]") || node.matches(TOGGLES) || takesText(node);
    return {
      ...labelsOf(node),
      kind: inert ? "inert" : link && !node.matches(BUTTONS) ? "link" : node.matches(CONTROLS) ? "button" : "other",
      address: link ? attribute(node, "href") : "",
      method: attribute(node, "data-method") || attribute(node, "data-turbo-method") || (node.hasAttribute("hx-delete") ? "delete" : ""),
      form: submits ? formOf(node.form, node) : null,
      context: block ? proseOf(block) : "",
      in_dialog: !!dialog,
      among_fields: !submits && [...(block?.querySelectorAll("input, textarea") ?? [])].some(takesText),
    };
  };

  // A page can hear a click anywhere, so a short text with no control around it is judged too.
  const controlOf = (node) => {
    const pointer = (each) => each && getComputedStyle(each).cursor === "pointer";
    for (const each of chain(node)) {
      const wrapper = each !== node && !each.matches(`${BUTTONS}, a, label`) && tidy(each.textContent).length > 80;
      if (wrapper || each.matches("body, html")) break;
      if (each.matches(CONTROLS) || (pointer(each) && !pointer(parentOf(each)))) return (each.localName === "label" && each.control) || each;
    }
    if (around(node, "h1, h2, h3, h4, h5, h6, th, legend, caption") || node.matches("body, html") || node.querySelector(CONTROLS)) return null;
    return around(node, "svg") ?? node;
  };

  const self = (this.localName === "label" && this.control) || this;
  if (use === "type") {
    const field = takesText(self) ? self : [...self.querySelectorAll(":scope > * > textarea")][0];
    return field ? { field: fieldOf(field) } : null;
  }
  if (use === "choose" || (use === "press" && self.localName === "option")) {
    const wanted = (option) => (options ? options.some((name) => tidy(name) === tidy(option.label) || name === option.value) : option === self);
    const chosen = [...(self.closest("select")?.options ?? [])].filter(wanted);
    return chosen.length ? { kind: "option", labels: chosen.map((option) => tidy(option.label)) } : null;
  }
  if (use === "drop") {
    const zone = chain(self).slice(0, 3).find((each) => !each.matches("body, html") && (each.ariaLabel || textOf(each).trim() || each === self));
    return zone && !takesText(zone) && !zone.querySelector(CONTROLS) ? { ...describe(zone), kind: "zone" } : null;
  }
  if (use === "enter" && (takesText(self) || self.matches("select, input:is([type=checkbox], [type=radio], [type=range])"))) {
    const form = self.form ?? around(self, "form");
    const field = takesText(self) ? fieldOf(self) : null;
    const button = form && submitOf(form);
    // A text area with its own Submit button takes Enter as a new line, unless it listens for keys.
    const breaks_line = self.localName === "textarea" && !!button && self.rows > 1 && self.enterKeyHint !== "send";
    if (button) return { ...describe(button), field, breaks_line };
    const near = (field ? chain(self).slice(1, 4) : [])
      .filter((each) => [...each.querySelectorAll("input, textarea")].every((other) => other === self || !takesText(other)))
      .map((each) => [...each.querySelectorAll(BUTTONS)].filter((other) => self.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING))
      .find((buttons) => buttons.length);
    const neighbours = (near ?? []).slice(0, 5).map(describe);
    return { kind: "field", field, form: form ? formOf(form, null) : null, neighbours };
  }
  const control = controlOf(self);
  return control && { ...describe(control), field: takesText(control) ? fieldOf(control) : null };
}
