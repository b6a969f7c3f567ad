// Resolves when the page has come to rest, with the kinds of timer that kept it from resting
// (`endless`), and the `messages` that a snapshot would miss.
async ({ advanceMs, limitMs, minFrames, endless, first }) => {
  const KEY = Symbol.for("webagent.time");
  const WATCH = Symbol.for("webagent.watch");
  const MOST_OWED_FRAMES = 300; // A page and its worker can keep each other busy for ever.
  const time = window[KEY];
  if (!time || window.frameElement) return {}; // The frame around it covers it.
  if (matchMedia("(scripting: none)").matches) return {}; // No callback would ever run.

  // Scroll, hover and resize events are delivered with a frame. An unseen document gets none.
  const patienceMs = document.hidden || window !== top ? 50 : 5000;
  const frame = () =>
    new Promise((resolve) => {
      document.documentElement?.getBoundingClientRect();
      time.real.frame(resolve);
      time.real.timeout(resolve, patienceMs);
    });

  const windows = (root = window) => {
    const found = [];
    try {
      if (root[KEY]) found.push(root);
    } catch {
      return found; // Another origin.
    }
    for (let i = 0; root[i]; i++) found.push(...windows(root[i]));
    return found;
  };

  const rootsOf = (each) => each[WATCH]?.roots() ?? [each.document];
  const isOwed = (each) => each[WATCH]?.owing.size > 0;
  const messages = () => windows().flatMap((each) => each[WATCH]?.messages(first) ?? []);

  if (time.virtual) {
    // Workers and servers keep real time, so virtual time stands still until they have replied.
    const replies = async () => {
      for (let frames = 0; !time.chatty && windows().some(isOwed); frames++) {
        time.chatty = frames > MOST_OWED_FRAMES;
        await frame();
      }
    };
    const task = () =>
      new Promise((resolve) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(port1.close());
        port2.postMessage(0);
      });
    // An animation can end on real time before it is finished for it. Its event then needs a frame.
    const draw = async () => {
      await frame();
      const animations = windows().flatMap(rootsOf).flatMap((root) => root.getAnimations());
      time.animated = animations.some((each) => each.playState === "running");
    };
    await replies();
    for (let i = 0; i < (minFrames ?? 0); i++) await draw();
    // A frame can start more: a change of layout moves a hover, which starts a transition.
    for (let round = 0; advanceMs !== undefined && round < 12; round++) {
      let changed = time.animated;
      for (const each of windows()) changed = (await each[KEY].advance?.(advanceMs, round > 0)) || changed;
      if (!changed) break;
      await draw();
      for (let i = 0; i < 4; i++) await task(); // Those that a framework has queued come first.
      await replies();
    }
    return { messages: messages() };
  }

  time.restless ??= new WeakSet(); // Nodes that never stopped changing.
  if (first) {
    time.changes = new Map();
    for (const each of windows()) each[KEY].fired?.clear();
  }
  const changes = (time.changes ??= new Map());
  let moved = false;
  const note = (node) => {
    if (time.restless.has(node)) return;
    changes.set(node, (changes.get(node) ?? 0) + 1);
    moved = true;
  };
  const observer = new MutationObserver((records) => records.forEach((r) => note(r.target)));
  const onScroll = (event) => note(event.target);
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  const watched = new Set();
  const watchRoots = () => {
    for (const root of rootsOf(window)) {
      if (watched.has(root)) continue;
      watched.add(root);
      observer.observe(root, everything);
      root.addEventListener("scroll", onScroll, true);
    }
  };

  const isShort = (animation) => {
    const { endTime, localTime } = animation.effect?.getComputedTiming() ?? {};
    const running = animation.playState === "running" && !time.restless.has(animation.effect.target);
    return running && endTime - localTime < 1000 && (note(animation.effect.target), true);
  };
  const waiting = (each) =>
    [...(each[KEY].pending?.values() ?? [])].some((kind) => !endless.includes(kind)) ||
    (isOwed(each) && !endless.includes("replies")) ||
    rootsOf(each).some((root) => root.getAnimations().filter(isShort).length);

  let expired = false;
  time.real.timeout(() => (expired = true), limitMs);
  // An animation, or a script that counts frames, can take a message away without a long timer.
  let sampling = true;
  const sample = (each) => {
    if (!sampling) return;
    each.sample();
    time.real.timeout(sample, each.readableMs, each);
  };
  for (const each of windows()) if (each[WATCH]) time.real.timeout(sample, each[WATCH].readableMs, each[WATCH]);
  let calm = 0;
  while (calm < Math.max(minFrames, 2) && !expired) {
    moved = false;
    watchRoots();
    await frame();
    calm = windows().some(waiting) || moved ? 0 : calm + 1;
  }
  sampling = false;
  observer.disconnect();
  for (const root of watched) root.removeEventListener("scroll", onScroll, true);
  if (!expired) return { messages: messages() };

  for (const [node, count] of changes) if (count > 2) time.restless.add(node);
  const repeated = windows().flatMap((each) =>
    [...(each[KEY].fired ?? [])].filter(([, count]) => count > 1).map(([kind]) => kind),
  );
  return { endless: windows().some(isOwed) ? [...repeated, "replies"] : repeated, messages: messages() };
}
