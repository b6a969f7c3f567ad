// Gives a document its own clock and timers back, and stops watching it.
() => {
  for (const name of ["watch", "time"]) window[Symbol.for(`webagent.${name}`)]?.release?.();
}
