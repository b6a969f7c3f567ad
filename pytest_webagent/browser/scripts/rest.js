// Lets that many milliseconds pass on the document's own clock, and then a frame.
async (ms) => {
  const time = window[Symbol.for("webagent.time")];
  if (!time || matchMedia("(scripting: none)").matches) return; // No callback would ever run.
  await (time.virtual ? time.advance(ms, false, true) : new Promise((resolve) => time.real.timeout(resolve, ms)));
  await new Promise((resolve) => {
    time.real.frame(resolve);
    time.real.timeout(resolve, window === top && !document.hidden ? 5000 : 50); // An unseen document gets no frame.
  });
}
