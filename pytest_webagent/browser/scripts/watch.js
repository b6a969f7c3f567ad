// Keeps track of what settle.js cannot find by looking: a document's shadow roots, the replies that
// its workers and sockets owe it, and messages that are in no snapshot. Runs after the clock's script.
() => {
  const KEY = Symbol.for("webagent.watch");
  if (window[KEY]) return;
  const WORKER_MS = 2000;
  const SOCKET_MS = 1000;
  const MOST_ELEMENTS = 3000; // On a larger page, only live regions are read.
  const MOST_SAMPLES = 8;
  const MOST_LINES = 5; // More than this make a panel, not a message.
  const LIVE = "[role=alert], [role=status], [aria-live=assertive], [aria-live=polite], output";
  const { real, virtual } = window[Symbol.for("webagent.time")];
  const now = () => new Event("").timeStamp; // Real time, on any clock.

  const undo = [() => delete window[KEY]];
  const wrap = (owner, name, traps) => {
    const original = owner[name];
    const ours = (owner[name] = new Proxy(original, traps));
    // What the page has replaced since is the page's to keep.
    undo.push(() => owner[name] === ours && (owner[name] = original));
  };
  const listen = (target, type, listener) => {
    target.addEventListener(type, listener, true);
    undo.push(() => target.removeEventListener(type, listener, true));
  };

  // The browser shows its bubble after an `invalid` event, unless a script was only asking.
  let refusals = [];
  let asking = 0;
  const onInvalid = (event) => asking || !window[KEY] || refusals.push({ event, field: event.target, at: now() });
  listen(window, "invalid", onInvalid);
  for (const kind of [HTMLFormElement, HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement]) {
    wrap(kind.prototype, "checkValidity", {
      apply(...call) {
        asking++;
        try {
          return Reflect.apply(...call);
        } finally {
          asking--;
        }
      },
    });
  }

  const shadows = new Set();
  const known = new WeakSet();
  const addRoot = (root) => {
    if (known.has(root)) return root;
    known.add(root);
    shadows.add(new WeakRef(root));
    root.addEventListener("invalid", onInvalid, true);
    return root;
  };
  const findRoots = (root) => {
    for (const element of (root === document ? Document : DocumentFragment).prototype.querySelectorAll.call(root, "*")) {
      if (element.shadowRoot) findRoots(addRoot(element.shadowRoot));
    }
  };
  wrap(Element.prototype, "attachShadow", { apply: (...call) => addRoot(Reflect.apply(...call)) });
  // Those that the HTML declares, and those from before this script ran.
  if (document.readyState === "loading") listen(window, "DOMContentLoaded", () => findRoots(document));
  else findRoots(document);
  const roots = () => {
    const found = [document];
    for (const reference of shadows) {
      const root = reference.deref();
      if (!root) shadows.delete(reference);
      else if (root.isConnected) found.push(root);
    }
    return found;
  };

  // A peer that lets its time pass is not waited for again until it has said something.
  const peers = new WeakMap();
  const owing = new Set();
  const expect = (peer, ms, count) => {
    if (!peers.has(peer)) {
      const state = { owed: 0, silent: false };
      peers.set(peer, state);
      peer.addEventListener("message", () => {
        state.silent = false;
        if (--state.owed <= 0) (state.owed = 0), owing.delete(state);
      });
      for (const type of ["error", "close"]) peer.addEventListener(type, () => owing.delete(state));
    }
    const state = peers.get(peer);
    if (state.silent) return peer;
    const round = (state.round = {});
    state.owed += count;
    owing.add(state);
    real.timeout(() => {
      if (state.round === round && owing.delete(state)) Object.assign(state, { owed: 0, silent: true });
    }, ms);
    return peer;
  };
  const after = (note) => ({
    apply(original, peer, args) {
      const result = Reflect.apply(original, peer, args);
      note(peer);
      return result;
    },
  });
  wrap(Worker.prototype, "postMessage", after((worker) => expect(worker, WORKER_MS, 1)));
  wrap(Worker.prototype, "terminate", after((worker) => owing.delete(peers.get(worker))));
  wrap(WebSocket.prototype, "send", after((socket) => expect(socket, SOCKET_MS, 1)));
  wrap(window, "Worker", { construct: (...call) => expect(Reflect.construct(...call), WORKER_MS, 0) });

  // Each block's visible text, with the role of a message that would say it.
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const regionOf = (element) => element && (element.matches(LIVE) ? element : regionOf(parentOf(element)));
  const read = () => {
    const all = roots();
    const large = all.reduce((sum, root) => sum + root.querySelectorAll("*").length, 0) > MOST_ELEMENTS;
    const regions = () => all.flatMap((root) => [...root.querySelectorAll(LIVE)]);
    const blocks = new Map();
    const clear = new Set();
    for (const scope of large ? regions().filter((each) => !each.parentElement?.closest(LIVE)) : all) {
      const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
      for (let node; (node = walker.nextNode()); ) {
        let holder = parentOf(node);
        while (holder && getComputedStyle(holder).display === "contents") holder = parentOf(holder);
        if (!holder?.checkVisibility({ visibilityProperty: true })) continue;
        // Virtual time can pass a whole message by before it has faded in.
        const isClear = holder.checkVisibility({ opacityProperty: true });
        if (!isClear && !(virtual && regionOf(holder))) continue;
        while (getComputedStyle(holder).display === "inline" && parentOf(holder)) holder = parentOf(holder);
        blocks.set(holder, (blocks.get(holder) ?? "") + node.data);
        if (isClear) clear.add(holder);
      }
    }
    const texts = new Map();
    for (const [block, text] of blocks) {
      const { width, height } = block.getBoundingClientRect();
      if (Math.min(width, height) <= 1 || !/[\p{L}\p{N}]/u.test(text)) continue;
      const region = regionOf(block);
      const urgent = region?.role === "alert" || region?.ariaLive === "assertive";
      texts.set(text.trim().replace(/\s+/g, " "), { role: urgent ? "alert" : "status", isClear: clear.has(block) });
    }
    return texts;
  };

  // The clocks call this just before a long timer, which may take a message away, and as time passes.
  let samples = [];
  const sample = () => {
    try {
      const texts = read();
      const said = JSON.stringify([...texts]);
      samples = [...samples.filter((each) => each.said !== said).slice(1 - MOST_SAMPLES), { texts, said, at: now() }];
    } catch {} // The page has broken what `read` uses, and its timer must still run.
  };

  // The messages that a snapshot would miss now, each with its age in milliseconds.
  const messages = (isNewWait) => {
    const found = [];
    for (const { event, field, at } of refusals.splice(0)) {
      const shown = !event.defaultPrevented && field.getRootNode().activeElement === field;
      if (shown && field.validationMessage) found.push({ role: "validation", text: field.validationMessage, age: now() - at });
    }
    if (isNewWait) samples = samples.filter((each) => !each.compared);
    const present = samples.length ? read() : null;
    for (const each of samples) {
      each.compared = true;
      const gone = [...each.texts].filter(([text, { isClear }]) => !present.has(text) || isClear > present.get(text).isClear);
      // Text that made way for other text told of progress, as "Loading" does.
      const replaced = gone.length > MOST_LINES || [...present.keys()].some((text) => !each.texts.has(text));
      for (const [text, { role }] of gone) {
        if (role === "alert" || !replaced) found.push({ role, text, age: now() - each.at });
      }
    }
    return found;
  };

  const release = () => undo.reverse().forEach((step) => step());
  const value = { roots, owing, sample, messages, release, readableMs: 400 };
  Object.defineProperty(window, KEY, { value, configurable: true });
}
