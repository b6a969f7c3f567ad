// Notes the state of a document before a wheel turns or a drag begins. The object that it returns
// tells afterwards whether that did anything.
([gesture, argument]) => {
  const all = (root = document) =>
    [...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? [each, ...all(each.shadowRoot)] : each));
  const offsets = () => all().filter((each) => each.scrollLeft || each.scrollTop).map((each) => `${each.scrollLeft} ${each.scrollTop}`).join();
  const heard = {};
  const changed = new Set();
  const listening = new AbortController();
  const observer = new MutationObserver((records) => records.forEach((record) => changed.add(record.target)));
  const listen = (...types) => {
    const note = (event) => (heard[event.type] = { event, path: event.composedPath().filter((each) => each instanceof Element) });
    for (const type of types) addEventListener(type, note, { capture: true, passive: true, signal: listening.signal });
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  };
  const stop = () => (listening.abort(), observer.disconnect());
  // What is drawn on these cannot be compared.
  const opaque = (type) => !!heard[type]?.path.some((each) => each.matches("canvas, video, embed, object"));

  const scrolling = ([left, top]) => {
    const before = offsets();
    listen("wheel");
    const root = document.scrollingElement;
    const [overflow, size, room] = Math.abs(top) >= Math.abs(left) ? ["overflowY", "clientHeight", "scrollHeight"] : ["overflowX", "clientWidth", "scrollWidth"];
    const isPane = (each) => {
      if (each !== root) return each[room] > each[size] + 1 && /auto|scroll/.test(getComputedStyle(each)[overflow]);
      const locked = [root, document.body].some((part) => part && /hidden|clip/.test(getComputedStyle(part)[overflow]));
      return !locked && root[room] > root[size] + 40; // A margin around a full-height shell is no content.
    };
    // The area of a pane that is in view, or 0 if a dialog or the like lies over it.
    const areaOf = (pane) => {
      if (pane === root) return innerWidth * innerHeight;
      const rect = pane.getBoundingClientRect();
      const [x, y] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
      const [width, height] = [Math.min(rect.right, innerWidth) - x, Math.min(rect.bottom, innerHeight) - y];
      const hit = pane.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
      const slotted = [...pane.querySelectorAll("slot")].flatMap((slot) => slot.assignedElements({ flatten: true }));
      return width > 0 && height > 0 && [pane, ...slotted].some((each) => each.contains(hit)) ? width * height : 0;
    };
    let main;
    return {
      happened() {
        stop();
        if (offsets() !== before) return true;
        // A map or an editor takes the wheel for itself.
        const { event, path = [] } = heard.wheel ?? {};
        return event?.defaultPrevented ? changed.size > 0 || opaque("wheel") : path.some((each) => changed.has(each));
      },
      // The area of the largest pane, or -1 if the wheel had a pane of its own, which is at its end.
      mainPane() {
        if (heard.wheel?.path.some(isPane)) return -1;
        [main] = all().filter(isPane).map((pane) => ({ pane, area: areaOf(pane) })).sort((a, b) => b.area - a.area);
        return main?.area ?? 0;
      },
      scrollMainPane() {
        main.pane.scrollBy({ left, top, behavior: "instant" });
        return offsets() !== before;
      },
    };
  };

  const dragging = (byPoint) => {
    // A drag that came to nothing still leaves empty attributes, and words for screen readers.
    const describe = (each) => {
      const attributes = [...each.attributes].filter(({ name, value }) => value && name !== "draggable");
      const spoken = each.matches("[aria-live], [role=status]") && each.offsetHeight <= 1;
      const text = [...each.childNodes].map((node) => node.data ?? "").join("");
      return spoken || each.matches("head, style") ? "" : [each.localName, each.childElementCount, text, each.value, each.checked, ...attributes.map(({ value }) => value)].join();
    };
    // Between two points, a drag may be meant to select text or to move a scroll bar.
    const selected = () => [getSelection(), document.activeElement?.selectionStart, document.activeElement?.selectionEnd];
    const state = () => all().map(describe).join("") + (byPoint ? [offsets(), ...selected()] : "");
    const before = state();
    listen("pointerdown", "pointerup", "drop");
    return {
      happened() {
        stop();
        // A page that moved things about and has put them all back has turned the drop down.
        return state() !== before || (!!heard.drop && !changed.size) || opaque("pointerdown") || opaque("pointerup");
      },
    };
  };

  return { scrolling, dragging }[gesture](argument);
}
