// Gives real_time.js the number of the action under way, or 0, for the timers that are set next.
(number) => {
  const time = window[Symbol.for("webagent.time")];
  if (time) time.action = number;
}
