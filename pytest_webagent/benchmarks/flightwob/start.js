// Starts an episode in a site's wrapper page, and returns its goal once the form has loaded.
// With no question, the page draws one from the seed.
async ({ question, seed }) => {
  // The goal, the score board and the START cover are hidden, as the page's code still needs them.
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = "body > :not(#wrap) { display: none !important } #wrap { display: block }";

  const episode = (core.episode = { submitted: null });
  const submit = core.flightSubmit;
  core.flightSubmit = (fields, ...rest) => {
    if (!WOB_DONE_GLOBAL) episode.submitted = fields.map(([, , name, value]) => [name, value]);
    submit(fields, ...rest);
  };

  if (question) core.sampleQuestion = () => question;
  else Math.seedrandom(seed);
  core.EPISODE_MAX_TIME = 1e9; // The runner has the limits.
  const form = document.getElementById("wrap");
  const loaded = new Promise((resolve) => form.addEventListener("load", resolve, { once: true }));
  core.startEpisodeReal();
  core.clearTimer(); // The countdown on the score board.
  await loaded;
  return WOB_TASK_READY ? core.getUtterance() : null;
}
