// Keeps track of the short timers that a page has set, such as the pause before a search runs.
// While approvals number the actions, `running` tells which action set the timer that is running.
() => {
  const KEY = Symbol.for("webagent.time");
  if (window[KEY]) return;
  const SHORT_MS = 1000;
  // Under Playwright's own fake clock, a frame that was asked for might never come.
  const builtins = window.__pwClock?.builtins ?? window;
  const real = {
    frame: builtins.requestAnimationFrame.bind(window),
    timeout: builtins.setTimeout.bind(window),
  };
  const pending = new Map(); // Timer id to what tells its kind: the delay and the code.
  const fired = new Map();
  const time = { real, pending, fired, action: 0, running: undefined };

  // A timer that another timer sets has the same cause. So has the code that awaits it, which runs
  // a few microtasks later.
  const attributed = (callback) => {
    if (typeof callback !== "function" || !window[Symbol.for("webagent.outgoing")]) return callback;
    const cause = time.running ?? time.action;
    const clear = (turns) => (turns ? queueMicrotask(() => clear(turns - 1)) : (time.running = undefined));
    return (...args) => {
      time.running = cause;
      try {
        callback.apply(window, args);
      } finally {
        clear(20);
      }
    };
  };

  const NAMES = ["setTimeout", "setInterval", "clearTimeout", "clearInterval"];
  const originals = NAMES.map((name) => window[name]);
  if (builtins === window) {
    window.setInterval = new Proxy(setInterval, {
      apply: (original, _, [callback, ...rest]) => original(attributed(callback), ...rest),
    });
    window.setTimeout = new Proxy(setTimeout, {
      apply(original, _, [callback, delay, ...args]) {
        if (typeof callback !== "function") return original(callback, delay, ...args);
        const caused = attributed(callback);
        const run = () => {
          const watch = window[Symbol.for("webagent.watch")];
          if (delay >= watch?.readableMs) watch.sample();
          caused.apply(window, args);
        };
        if (delay > SHORT_MS) return original(run, delay);
        const kind = `${delay} ${Function.prototype.toString.call(callback).slice(0, 80)}`;
        const id = original(() => {
          pending.delete(id);
          fired.set(kind, (fired.get(kind) ?? 0) + 1);
          run();
        }, delay);
        pending.set(id, kind);
        return id;
      },
    });
    for (const name of ["clearTimeout", "clearInterval"]) {
      window[name] = new Proxy(window[name], {
        apply: (original, _, [id]) => (pending.delete(id), original(id)),
      });
    }
  }
  const ours = NAMES.map((name) => window[name]);
  time.release = () => {
    // A function that the page has replaced since is the page's to keep.
    NAMES.forEach((name, i) => window[name] === ours[i] && (window[name] = originals[i]));
    delete window[KEY];
  };
  Object.defineProperty(window, KEY, { value: time, configurable: true });
}
