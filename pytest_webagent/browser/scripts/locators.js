// What a Playwright locator for an element could be made from. These are only suggestions: each is
// tried on the page, and kept if the element that it finds has the same `path`.
(operation, subject, args) => {
  const CONTROLS = "a[href], button, input, select, textarea, label, summary, [role=button], [role=link], [role=checkbox], " +
    "[role=radio], [role=switch], [role=tab], [role=option], [role^=menuitem]";
  const ROLES = {
    tr: "row", li: "listitem", dialog: "dialog", article: "article", fieldset: "group", section: "region", form: "form",
    table: "table", nav: "navigation", header: "banner", footer: "contentinfo", main: "main", aside: "complementary",
  };
  const LONGEST_TEXT = 80;
  const tidy = (text) => (text ?? "").trim().replace(/\s+/g, " ");
  const parentOf = (element) => element.parentElement ?? element.parentNode?.host;
  const ancestorsOf = (element) => (element ? [element, ...ancestorsOf(parentOf(element))] : []);
  const pathOf = (element) =>
    ancestorsOf(element).map((each) => `${each.parentElement ? "" : "#"}${[...each.parentNode.children].indexOf(each)}`).join();
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const isWritten = (name) => /^[a-z][a-z_-]*$/i.test(name); // A generated id or class has digits.

  const selectorsOf = (element) => {
    const tag = CSS.escape(element.localName);
    const having = (...names) =>
      names.every((name) => /^[ -~]+$/.test(element.getAttribute(name) ?? "")) &&
      tag + names.map((name) => `[${name}=${JSON.stringify(element.getAttribute(name))}]`).join("");
    const id = element.getAttribute("id") ?? "";
    const kind = [...element.classList].find(isWritten);
    const named = [isWritten(id) && `#${id}`, having("name"), element.type === "radio" && having("name", "value"), having("href"), having("src")];
    return { selectors: named.filter(Boolean), kind: kind ? `${tag}.${kind}` : tag };
  };

  // The texts that could tell a row or a card from its like: headings first, bare numbers last.
  const textsIn = (scope, target) => {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
    const found = [];
    for (let seen = 0; seen < 200 && walker.nextNode(); seen++) {
      const holder = walker.currentNode.parentElement;
      if (!walker.currentNode.data.trim() || holder.contains(target) || target.contains(holder) || !isShown(holder)) continue;
      const text = tidy(holder.textContent);
      const rank = holder.closest("h1, h2, h3, h4, h5, h6, th") ? 0 : holder.closest("button") || !/\p{L}/u.test(text) ? 2 : 1;
      if (text.length <= LONGEST_TEXT) found.push({ text, rank, depth: ancestorsOf(holder).indexOf(scope) });
    }
    return found.sort((a, b) => a.rank - b.rank).slice(0, 3);
  };

  const scopeOf = (scope, target) => {
    const title = scope.getRootNode().getElementById(scope.getAttribute("aria-labelledby")) ?? scope.querySelector(":scope > :is(legend, caption)");
    return {
      role: scope.getAttribute("role") ?? ROLES[scope.localName],
      name: tidy(scope.getAttribute("aria-label") ?? title?.textContent),
      test_id: scope.getAttribute("data-testid"),
      texts: textsIn(scope, target),
      ...selectorsOf(scope),
    };
  };

  const operations = {
    paths: (elements) => elements.map(pathOf),

    // The element that Playwright must be given to do what the action does to this one.
    actedOn(element, { action, by_point: byPoint }) {
      if (byPoint) element = (!element.matches("canvas") && ancestorsOf(element).find((each) => each.matches(CONTROLS))) || element;
      const select = element.closest("select");
      if (select && action && (action === "select_option" || (!select.multiple && select.size <= 1))) return select;
      const label = /click|check/.test(action) && element.matches("[type=checkbox], [type=radio]") && [...(element.labels ?? [])].find(isShown);
      if (!label) return element;
      // A styled checkbox is often hidden behind its label, and Playwright would wait for it to show.
      const { x, y, width, height } = element.getBoundingClientRect();
      const hit = element.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
      return width <= 1 || x + width <= 0 || (hit && hit !== element) ? label : element;
    },

    // The options that an action chooses in a list: by label, unless two options share one.
    chosen(element, { action, options }) {
      const select = (element.control ?? element).closest("select");
      const picks = action === "click" && element.localName === "option" && select && !select.multiple && select.size <= 1;
      if (!picks && !(select && action === "select_option")) return null;
      const all = [...select.options];
      const labelled = (name) => all.filter((option) => tidy(option.label) === tidy(name));
      const chosen = picks ? [element] : options.map((name) => labelled(name)[0] ?? all.find((option) => option.value === name));
      if (!chosen.every(Boolean)) return null;
      const distinct = chosen.every((option) => labelled(option.label).length === 1);
      return distinct ? { label: chosen.map((option) => option.label) } : { index: chosen.map((option) => option.index) };
    },

    describe(hit, asked) {
      const element = operations.actedOn(hit, asked);
      const field = element.control ?? element;
      const text = tidy(element.textContent);
      const scopes = ancestorsOf(element).slice(1).filter((each) => !each.matches("html, body, td, tbody"));
      return {
        path: pathOf(element),
        isOther: element !== hit,
        chosen: operations.chosen(hit, asked),
        isPage: element.matches("html, body") && !element.isContentEditable,
        isField: element.matches("input:not([type=submit], [type=button], [type=reset], [type=image]), select, textarea"),
        isControl: element.matches(CONTROLS) && element.type !== "range",
        takesText: field.matches("input, textarea") || field.isContentEditable === true,
        takesFiles: element.type === "file",
        border: [element.clientLeft, element.clientTop],
        text: text.length <= LONGEST_TEXT ? text : "",
        placeholder: element.getAttribute("placeholder"),
        alt_text: element.getAttribute("alt"),
        title: element.getAttribute("title"),
        test_id: element.getAttribute("data-testid"),
        scopes: scopes.filter((each, index) => index < 5 || each.hasAttribute("role") || each.localName in ROLES).map((each) => scopeOf(each, element)),
        ...selectorsOf(element),
      };
    },
  };
  return operations[operation](subject, args);
}
