// Goes before each of BrowserGym's scripts, and is in scope for that script alone. They poll while
// they wait for the browser, and under a virtual clock that wait would never end.
const realTimeout = window[Symbol.for("webagent.time")]?.real.timeout ?? setTimeout.bind(window);
let waitedMs = 0;
const Date = { now: () => waitedMs };
const clearInterval = (timer) => (timer.cleared = true);
const setInterval = (callback, delay) => {
  const timer = { cleared: false };
  const tick = () => {
    waitedMs += delay;
    callback();
    if (!timer.cleared) realTimeout(tick, delay);
  };
  realTimeout(tick, delay);
  return timer;
};
