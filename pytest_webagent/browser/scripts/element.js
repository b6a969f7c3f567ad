// Operations on one element, `this`. They run in an isolated world, out of the page's reach.
async function (operation, args) {
  class Refusal extends Error {}
  const refuse = (message) => {
    throw new Refusal(message);
  };
  const scriptless = matchMedia("(scripting: none)").matches; // Then no callback ever runs.
  const frame = () =>
    new Promise((resolve) => {
      if (scriptless) resolve();
      requestAnimationFrame(resolve);
      setTimeout(resolve, document.hidden || window !== top ? 50 : 5000);
    });
  const parentOf = (node) => node.assignedSlot ?? node.parentNode ?? node.host;
  const chain = (node) => (node ? [node, ...chain(parentOf(node))] : []).filter((each) => each instanceof Element);
  const within = (node, ancestor) => !!node && (node === ancestor || within(parentOf(node), ancestor));
  const control = (this.localName === "label" && this.control) || this;
  // The session cuts what is between these marks, once it has masked any secret in it.
  const long = (text) => `\u0002${text.slice(0, 10000)}\u0003`;
  const describe = (node) => {
    const text = (node.innerText ?? "").trim().replace(/\s+/g, " ");
    const id = node.getAttribute("id");
    const kind = node.getAttribute("class");
    return `<${node.localName}${id ? ` id="${id}"` : ""}${kind ? ` class="${long(kind)}"` : ""}>${long(text)}`;
  };
  const roots = new Map(); // Closed shadow roots can be reached only from inside.
  for (let root = this.getRootNode(); root.host; root = root.host.getRootNode()) roots.set(root.host, root);
  const hitAt = (x, y) => {
    let hit = document.elementFromPoint(x, y);
    for (let inner; (inner = (hit?.shadowRoot ?? roots.get(hit))?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
    return hit;
  };
  const requireEnabled = () => {
    if (control.matches(":disabled") || control.closest("[aria-disabled=true]")) refuse("is disabled");
  };
  const requireShown = (element) => {
    if (!element.checkVisibility({ visibilityProperty: true })) refuse("is not visible");
  };
  // A page may pass the focus on to another field. If it stays where it was, keys would go astray.
  const takeFocus = () => {
    const focused = () => control.getRootNode().activeElement ?? document.activeElement;
    const before = focused();
    let taken = false;
    const note = () => (taken = true);
    control.addEventListener("focus", note);
    control.focus();
    control.removeEventListener("focus", note);
    if (!taken && focused() === before && !within(control, before) && !within(before, control)) {
      const behind = document.querySelector("dialog:modal")?.contains(control) === false;
      refuse(behind ? "is behind a dialog" : "does not take the focus");
    }
    if (focused() === document.body && control.matches("input, textarea")) refuse("does not take the focus");
  };
  const announce = (element) => {
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
  };

  const TOGGLES = "input:is([type=checkbox], [type=radio]), [role=checkbox], [role=radio], [role=switch]";
  const FIELDS = `${TOGGLES}, input:not([type=hidden]), textarea, select, [role=combobox]`;
  const CONTROLS = `${FIELDS}, a[href], button, [role=button], [role=link]`;
  const rendered = (element) => element.checkVisibility({ visibilityProperty: true });
  const tiny = (element) => {
    const { width, height } = element.getBoundingClientRect();
    return width <= 3 || height <= 3;
  };
  const unseen = (element) => tiny(element) || !element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  // A field that a widget keeps only to submit its value. Neither pointer nor Tab key reaches it.
  const backing = (field) => {
    const unreachable = tiny(field) || getComputedStyle(field).pointerEvents === "none";
    return !rendered(field) || (unseen(field) && (field.closest("[aria-hidden=true]") || (unreachable && field.tabIndex < 0)));
  };
  // What is drawn for a field that is itself tiny, transparent or covered: its neighbours and
  // wrappers, for as long as these are about a field's size and hold no other field.
  const standIns = (field) => {
    const found = [];
    const tallest = Math.max(2 * field.offsetHeight, 120);
    for (const node of chain(field).slice(0, 4)) {
      const wrapper = chain(node)[1];
      if (!wrapper || wrapper.matches("body, html, form, fieldset") || wrapper.offsetHeight > tallest) break;
      if ([...wrapper.querySelectorAll(FIELDS)].some((other) => !within(field, other) && !unseen(other))) break;
      found.push(node.nextElementSibling, node.previousElementSibling, wrapper);
    }
    return found.filter((each) => each && !unseen(each));
  };
  // A link in a label, a button that clears the field and a veil over it all do something else.
  const standsIn = (hit) => {
    const others = chain(hit).filter((each) => !within(this, each));
    const veils = (each) => {
      const { position, backgroundColor } = getComputedStyle(each);
      const painted = !/^rgba.* 0\)$/.test(backgroundColor) && !unseen(this) && !this.matches(TOGGLES) && !keysOf(this);
      return position === "fixed" || painted || each.matches("[aria-busy=true], [role=progressbar], [role$=dialog]");
    };
    return !others.some((each) => each.matches(CONTROLS) || (veils(each) && !each.closest("label")));
  };

  // The centre if it can be hit, else the free point nearest to it: a person aims at what shows.
  const GRID = [0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95];
  const aim = (element, centreOnly) => {
    const passive = getComputedStyle(element).pointerEvents === "none";
    let cover;
    for (const rect of element.getClientRects()) {
      for (const fy of centreOnly ? [0.5] : GRID) {
        for (const fx of centreOnly ? [0.5] : GRID) {
          const point = { x: rect.left + rect.width * fx, y: rect.top + rect.height * fy };
          const hit = hitAt(point.x, point.y);
          if (!hit) continue;
          const labelled = hit.closest("label")?.control === element;
          // What lets the pointer through, such as a button's icon, is clicked by what is under it.
          const beneath = passive && (within(element, hit) || element.ownerSVGElement?.contains(hit));
          const slotted = [...element.querySelectorAll("slot")]
            .flatMap((slot) => slot.assignedNodes({ flatten: true }))
            .some((node) => node.contains(hit) || (node.nodeType === Node.TEXT_NODE && node.parentNode === hit));
          const inside = within(hit, element) || labelled || beneath || slotted;
          if (inside && (element === this || standsIn(hit))) return { point };
          cover ??= hit;
        }
      }
    }
    return { cover };
  };
  // The element, and what a person would click for it, in the order to try them.
  const surfaces = () => {
    const labels = [...(this.labels ?? [])];
    if (keysOf(this) === this && (tiny(this) || !aim(this, true).point)) {
      const drawing = chain(this).slice(1).find((each) => !tiny(each));
      if (drawing && !drawing.matches("body, html, form")) return [drawing, this, ...labels];
    }
    if (!this.matches(FIELDS) || !(rendered(this) || this.matches(TOGGLES))) return [this, ...labels];
    // A label flips a box, but it only focuses a list.
    const others = this.matches(TOGGLES) ? [...labels, ...standIns(this)] : [...standIns(this), ...labels];
    return tiny(this) ? [...others, this] : [this, ...others];
  };
  const reach = async () => {
    const shown = surfaces().filter(rendered);
    if (!shown.length) refuse("is not visible");
    let cover;
    for (const element of shown) {
      let found = window === top ? aim(element, true) : {};
      for (const block of ["nearest", "center"]) {
        if (found.point) break;
        element.scrollIntoView({ block, inline: block, behavior: "instant" });
        await frame();
        if (window !== top) await frame(); // Input is routed to a frame by the last drawn picture.
        found = aim(element, false);
      }
      if (found.point) return found.point;
      cover ??= found.cover;
    }
    if (cover && !within(this, cover)) refuse(`is covered by ${describe(cover)}`);
    refuse("cannot be reached by the pointer");
  };

  const FORMATS = {
    color: "#rrggbb",
    date: "YYYY-MM-DD",
    "datetime-local": "YYYY-MM-DDThh:mm",
    month: "YYYY-MM",
    time: "hh:mm, on the 24-hour clock",
    week: "YYYY-Www",
  };
  const TYPED = ["email", "number", "password", "search", "tel", "text", "url"];

  const tidy = (text) => text.trim().replace(/\s+/g, " ");
  const optionNamed = (options, name) =>
    options.find((option) => tidy(option.label) === tidy(name)) ?? options.find((option) => option.value === name);
  const choose = (select, wanted) => {
    if (wanted.length > 1 && !select.multiple) refuse("takes only one option");
    const disabled = wanted.find((option) => option.matches(":disabled"));
    if (disabled) refuse(`has the option "${disabled.label}" disabled`);
    const apply = (options) => {
      for (const option of select.options) option.selected = options.includes(option);
      announce(select);
    };
    const isChosen = (options) => [...select.options].every((option) => option.selected === options.includes(option));
    const before = [...select.selectedOptions];
    const widget = backing(select) && !isChosen(wanted) && chain(select).find((each) => !unseen(each) && each !== select);
    const shows = () => widget.innerText + [...widget.querySelectorAll("input")].map((input) => input.value);
    const shown = widget && shows();
    select.focus();
    const reacted = watch();
    apply(wanted);
    this.lookAgain = () => {
      const labels = [...select.selectedOptions].map((option) => option.label).join(", ");
      // A list of commands goes back to its first option once it has run one.
      const ran = reacted() && select.selectedIndex <= 0;
      const kept = select.value === wanted[0]?.value && !select.multiple; // Its options may be drawn anew.
      if (!kept && !isChosen(wanted) && wanted.every((option) => select.contains(option))) {
        return ran ? null : `did not keep that choice: it has "${long(labels)}"`;
      }
      if (!widget || shows() !== shown) return null;
      apply(before);
      return "is hidden behind a widget that does not follow it: click the widget, and then its option";
    };
  };

  // Returns a function that says whether the page has changed any content outside the field since.
  const watch = () => {
    let changed = false;
    const observer = new MutationObserver((records) => {
      if (records.some((record) => !within(record.target, control))) (changed = true), observer.disconnect();
    });
    for (const root of [document, ...roots.values()]) observer.observe(root, { subtree: true, childList: true, characterData: true });
    return () => (observer.disconnect(), changed);
  };

  // An editor that draws its text, and takes keys in a text area out of sight or an edit context.
  const keysOf = (element) => {
    const inner = element.querySelector(":scope > * > textarea:only-child");
    if (inner?.parentElement.offsetHeight <= 1 && inner.checkVisibility()) return inner;
    const clips = (parent) => parent && tiny(parent) && getComputedStyle(parent).overflow === "hidden";
    const area = element.localName === "textarea" && rendered(element) && (unseen(element) || clips(element.parentElement));
    return area || element.editContext ? element : null;
  };
  // Sends an editor a clipboard event with data of our own, and leaves the real clipboard alone.
  const clipboard = (type, text) => {
    const clipboardData = new DataTransfer();
    if (text) clipboardData.setData("text/plain", text);
    const event = new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true });
    (control.getRootNode().activeElement ?? control).dispatchEvent(event);
    return { handled: event.defaultPrevented, text: clipboardData.getData("text/plain") };
  };
  // Keeps what `result` is to say of a field that is about to get a value.
  const watchField = (value, keys) => {
    let [field, reacted] = [control, () => false];
    const note = (event) => {
      const [target] = event.composedPath();
      if (!keys && target.matches("input, textarea")) field = target; // The focus may have been passed on.
      reacted();
      reacted = watch();
    };
    for (const type of ["beforeinput", "paste"]) addEventListener(type, note, true);
    this.lookAgain = () => {
      for (const type of ["beforeinput", "paste"]) removeEventListener(type, note, true);
      const drawing = keys && chain(keys).find((each) => each.innerText?.trim());
      const text = keys ? (drawing?.innerText ?? "") : field.isContentEditable ? field.innerText : field.value;
      const completed = field.selectionStart === value.length && field.selectionEnd === text.length;
      const boxes = () => [...field.getRootNode().querySelectorAll("input")].map((each) => each.value).join("");
      const spread = !!text && text !== value && value.startsWith(text) && boxes().includes(value);
      return {
        text: spread ? value : completed ? text.slice(0, value.length) : text,
        reacted: reacted(),
        private: field.type === "password",
        limit: field.maxLength ?? -1,
        lines: field.localName !== "input",
        gone: !field.isConnected,
        focused: (keys ?? field).matches(":focus"),
      };
    };
  };

  const operations = {
    // Where to put the pointer. Null when there is nothing left to do.
    async point({ enabled, picks, still }) {
      if (still) return surfaces().filter(rendered).map((each) => aim(each, true).point).find(Boolean);
      if (enabled) requireEnabled();
      const link = picks && this.closest("a[href]");
      if (link && /^(file|chrome|chrome-extension|devtools|view-source):$/.test(link.protocol)) {
        refuse(`leads to a ${link.protocol} address, and only http:// and https:// ones can be opened`);
      }
      const select = this.localName === "option" && this.closest("select");
      if (picks && select && !select.multiple && select.size <= 1) {
        choose(select, [this]); // A drop-down's list is drawn outside the page.
        return null;
      }
      return reach();
    },

    // A point of this iframe's document, in the coordinates of the document around it.
    outward({ x, y }) {
      const rect = this.getBoundingClientRect();
      const style = getComputedStyle(this);
      const zoom = rect.width / this.offsetWidth;
      x = rect.left + (this.clientLeft + parseFloat(style.paddingLeft) + x) * zoom;
      y = rect.top + (this.clientTop + parseFloat(style.paddingTop) + y) * zoom;
      const hit = hitAt(x, y);
      if (hit !== this) refuse(hit ? `is covered by ${describe(hit)}` : "is out of view");
      return { x, y };
    },

    // Makes a field ready for a value, and returns its kind: "set" if it has the value already, as
    // that cannot be typed; "text" with its old text selected; "editor"; or "drawn", as in `keysOf`.
    async fill({ value }) {
      requireEnabled();
      requireShown(control);
      const input = control.localName === "input";
      const keys = keysOf(control);
      if (control.matches("input, textarea") && backing(control)) refuse("is hidden behind a widget: use the widget");
      if (keys) {
        if (keys.readOnly || keys.disabled) refuse("is read-only");
        keys.focus();
        if (!keys.matches(":focus")) refuse("does not take the focus");
        watchField(value, keys);
        return "drawn";
      }
      if (control.localName === "select") refuse("is a list: choose one of its options");
      if (!input && control.localName !== "textarea" && !control.isContentEditable) refuse("is not a text field");
      if (control.readOnly) refuse("is read-only");
      if (input && !TYPED.includes(control.type)) {
        const range = `a number from ${control.min || 0} to ${control.max || 100} in steps of ${control.step || 1}`;
        const format = control.type === "range" ? range : FORMATS[control.type];
        if (!format) refuse(`is an input of type ${control.type}, which takes no text`);
        const trial = control.cloneNode();
        trial.value = value = value.trim();
        const kept = control.type === "range" ? value && Number(trial.value) === Number(value)
          : control.type === "color" ? trial.value === value.toLowerCase()
          : trial.value || !value;
        if (!kept) refuse(`rejects that value: it takes ${format}`);
        control.focus();
        control.value = value;
        watchField(value);
        announce(control);
        return "set";
      }
      if (control.type === "number" && !/^(-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)?$/i.test(value.trim())) {
        refuse("rejects that value: it takes a number");
      }
      takeFocus();
      watchField(value);
      if (control.isContentEditable && !control.parentElement?.isContentEditable) return "editor";
      if (control.isContentEditable) getSelection().selectAllChildren(control);
      else control.select();
      return "text";
    },

    paste: ({ value }) => clipboard("paste", value).handled,

    // The selected text of an editor, which may draw only a part of it. Null if it does not tell.
    copy() {
      const { handled, text } = clipboard("copy");
      return handled ? text : keysOf(control)?.value || null;
    },

    // What came of the last `fill`, choice or `needsClick`. Only this world sees the property.
    result: () => this.lookAgain?.() ?? null,

    select({ options }) {
      const select = control.closest("select") ?? refuse("is not a <select>: click it and its option");
      requireEnabled();
      const all = [...select.options];
      const find = (name) =>
        optionNamed(all, name) ??
        refuse(`has no option "${name}". It has: ${all.slice(0, 20).map((o) => o.label).join(", ")}`);
      choose(select, options.map(find));
    },

    focus() {
      requireEnabled();
      takeFocus();
    },

    needsClick({ checked }) {
      const native = ["checkbox", "radio"].includes(control.type);
      if (!native && control.ariaChecked === null) refuse("is not a checkbox or radio button");
      const stateOf = () => (control.indeterminate ? "mixed" : String(native ? control.checked : control.ariaChecked));
      const flips = checked ? stateOf() !== "true" : ["true", "mixed"].includes(stateOf());
      if (flips && !checked && [control.type, control.role].includes("radio")) {
        refuse("is a radio button: check another of its group");
      }
      // A list that drops a ticked item may give its box to the next one.
      const item = chain(control).find((each) => each.innerText?.trim());
      const text = item?.innerText;
      const mixed = stateOf() === "mixed";
      this.lookAgain = () => {
        const word = { true: "checked", mixed: "partly checked" }[stateOf()] ?? "unchecked";
        const done = word === (checked ? "checked" : "unchecked");
        const another = !mixed && item && !item.innerText.includes(text);
        return done || another ? null : { word, passing: mixed && stateOf() !== "mixed" };
      };
      return flips;
    },

    // For this element, or for a list and the options named of it: each selector or XPath whose first
    // match in the page is at or inside it, with that match's tag and how many levels down it is.
    above({ paths, options }) {
      const first = (path) => {
        try {
          if (!/^\s*[/(]/.test(path)) return document.querySelector(path);
          return document.evaluate(path, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
        } catch {
          return null;
        }
      };
      const place = (element) => {
        const found = {};
        for (const path of window === top ? paths : []) {
          const match = first(path);
          let levels = 0;
          for (let node = match; node && node !== element; node = node.parentNode) levels++;
          if (element.contains(match)) found[path] = [match.localName, levels];
        }
        return found;
      };
      const select = control.closest("select");
      const chosen = options.map((name) => optionNamed([...(select?.options ?? [])], name)).filter(Boolean);
      if (!chosen.length) return [{ above: place(this) }];
      return chosen.map((option) => ({ above: { ...place(select), ...place(option) }, label: tidy(option.label) }));
    },

    // Whether this is a file input, which takes files without a click.
    takesFiles({ count }) {
      requireEnabled();
      if (this.localName !== "input" || this.type !== "file") return false;
      return count < 2 || this.multiple || refuse("takes only one file");
    },
  };

  // On a live page a cover or a disabled state is often about to go, so try for a moment.
  const deadline = performance.now() + (scriptless ? 0 : args.patienceMs);
  for (;;) {
    if (!this.isConnected) return { refusal: "is no longer on the page" };
    try {
      return { value: await operations[operation].call(this, args) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const passing = /^is (covered|disabled|not visible)/.test(error.message);
      if (!passing || performance.now() >= deadline) return { refusal: error.message };
      await frame();
    }
  }
}
