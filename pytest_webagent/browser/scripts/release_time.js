// Gives a document its own clock and timers back.
() => window[Symbol.for("webagent.time")]?.release?.()
