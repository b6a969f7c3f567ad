// Replaces the page's clock with one that moves only when told to, so that a page's timers and
// animations do the same thing however slow the machine or the agent is.
(epoch) => {
  const KEY = Symbol.for("webagent.time");
  if (window[KEY]?.virtual) return;
  const FRAME_MS = 16;
  const ANIMATION_MS = 50; // A timer due this soon is taken for the next frame of an animation.
  const LONGEST_ANIMATION_MS = 3000;
  const RESUMED_MS = 100;
  const real = window[KEY]?.real ?? {
    frame: requestAnimationFrame.bind(window),
    timeout: setTimeout.bind(window),
  };
  const NAMES = ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback", "Date"];
  NAMES.push("clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback");
  const originals = Object.fromEntries(NAMES.map((name) => [name, window[name]]));
  const [realNow, realRandom] = [Date.now, Math.random];
  const timers = new Map();
  let now = 0;
  let sampled = 0;
  let lastId = 1e6; // Clear of the ids of real timers.
  let firing = null; // The timer that is running.

  const add = (callback, delay, args, repeats) => {
    // A timer that a timer sets takes at least 1 ms, or a chain of them would never let time move.
    delay = Math.max(Math.floor(Number(delay)) || 0, firing || repeats ? 1 : 0);
    const resumes = !repeats && delay <= ANIMATION_MS && (!firing || firing.resumes);
    timers.set(++lastId, { callback, args, delay, repeats, resumes, due: now + delay });
    return lastId;
  };
  window.setTimeout = (callback, delay, ...args) => add(callback, delay, args, false);
  window.setInterval = (callback, delay, ...args) => add(callback, delay, args, true);
  window.requestAnimationFrame = (callback) => add(() => callback(now), FRAME_MS, [], false);
  window.requestIdleCallback = (callback) =>
    add(() => callback({ didTimeout: false, timeRemaining: () => 50 }), 1, [], false);
  window.clearTimeout = window.clearInterval = (id) => void timers.delete(Number(id));
  window.cancelAnimationFrame = window.cancelIdleCallback = window.clearTimeout;

  const RealDate = Date;
  window.Date = new Proxy(RealDate, {
    construct: (_, args, target) =>
      Reflect.construct(RealDate, args.length ? args : [epoch + now], target),
    apply: () => new RealDate(epoch + now).toString(),
  });
  RealDate.now = () => epoch + now;
  performance.now = () => now;
  const formats = Intl.DateTimeFormat.prototype;
  const [format, formatToParts] = [Object.getOwnPropertyDescriptor(formats, "format").get, formats.formatToParts];
  Object.defineProperty(formats, "format", {
    get() {
      return (date = RealDate.now()) => format.call(this)(date);
    },
  });
  formats.formatToParts = function (date = RealDate.now()) {
    return formatToParts.call(this, date);
  };

  // Pages also draw random numbers while they load, before a benchmark can seed them.
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

  const nextTimer = () => {
    let next;
    for (const entry of timers) if (!next || entry[1].due < next[1].due) next = entry;
    return next;
  };
  const animating = () => [...timers.values()].some((timer) => timer.delay <= ANIMATION_MS);

  // A framework renders in a task of its own, and only then asks for its animation's next frame.
  const resuming = () => [...timers.values()].some((timer) => timer.resumes);

  // Yields to promises only, so no real frame or input can come between two timers.
  // Unless `exact`, an animation runs on past `ms`. `again` follows up on the last call.
  const advance = async (ms, again, exact) => {
    const end = again ? now : now + ms;
    const latest = end + (exact ? 0 : again ? RESUMED_MS : LONGEST_ANIMATION_MS);
    const watch = window[Symbol.for("webagent.watch")];
    let fired = false;
    if (!again) sampled = now;
    if (!again) for (const timer of timers.values()) timer.resumes = false;
    for (let next; (next = nextTimer()); ) {
      const [id, timer] = next;
      if ((again || timer.due > end) && !(timer.due <= latest && (again ? resuming() : animating()))) break;
      now = Math.max(now, timer.due);
      if (timer.repeats) timer.due = now + timer.delay;
      else timers.delete(id);
      if (timer.delay >= watch?.readableMs ? !timer.repeats : now - sampled >= watch?.readableMs) {
        watch.sample();
        sampled = now;
      }
      [fired, firing] = [true, timer];
      try {
        if (typeof timer.callback === "function") timer.callback.apply(window, timer.args);
      } catch (error) {
        reportError(error);
      }
      for (let turn = 0; turn < 8; turn++) await undefined;
      firing = null;
    }
    now = Math.max(now, end);
    // CSS animations run on the compositor's clock: put each where it will come to rest.
    const all = (watch?.roots() ?? [document]).flatMap((root) => root.getAnimations());
    const running = all.filter((animation) => animation.playState === "running");
    const endOf = (animation) => animation.effect?.getComputedTiming().endTime;
    // Half-way through, a message that fades in and out again is at its clearest.
    const long = running.filter((each) => Number.isFinite(endOf(each)) && endOf(each) >= 2 * watch?.readableMs);
    for (const animation of long) animation.currentTime = endOf(animation) / 2;
    if (long.length) watch.sample();
    for (const animation of running) {
      if (Number.isFinite(endOf(animation))) animation.finish();
      else (animation.pause(), (animation.currentTime = 0));
    }
    return fired || running.length > 0;
  };

  // Timers that are waiting go on, and can still be cleared by the ids that the page holds.
  const release = () => {
    const { setTimeout, setInterval, clearTimeout } = originals;
    const moved = new Map();
    for (const [id, { callback, args, delay, repeats, due }] of timers) {
      moved.set(id, repeats ? setInterval(callback, delay, ...args) : setTimeout(callback, due - now, ...args));
    }
    Object.assign(window, originals);
    if (moved.size) window.clearTimeout = window.clearInterval = (id) => clearTimeout(moved.get(id) ?? id);
    Object.defineProperty(formats, "format", { get: format });
    formats.formatToParts = formatToParts;
    [RealDate.now, Math.random] = [realNow, realRandom];
    delete performance.now;
    delete window[KEY];
  };

  Object.defineProperty(window, KEY, { value: { virtual: true, real, advance, release }, configurable: true });
}
