// Runs before an application's own scripts, in each of its pages.
(() => {
  // The applications send their whole state after each change, and do not wait. Sent synchronously,
  // no write can overtake another, or be lost when its tab reloads or closes.
  const realFetch = fetch;
  window.fetch = async (url, options) => {
    if (url !== "/api/state" || options?.method !== "PUT") return realFetch(url, options);
    const request = new XMLHttpRequest();
    request.open("PUT", url, false);
    request.send(options.body);
    return new Response(request.responseText, { status: request.status });
  };

  // Upstream's event stream carries only resets, and each episode starts with a new copy.
  window.EventSource = class extends EventTarget {
    close() {}
  };

  // The server's policy stops all inline scripts. These are the three that the applications have.
  const HANDLERS = [
    [/^this\.parentElement\.remove\(\)$/, (button) => button.parentElement.remove()],
    [
      /^document\.getElementById\('([\w-]+)'\)\.value='([\d.]+)'$/,
      (_, id, value) => (document.getElementById(id).value = value),
    ],
    [
      /^document\.getElementById\('([\w-]+)'\)\.style\.display='none'$/,
      (_, id) => (document.getElementById(id).style.display = "none"),
    ],
  ];
  const onClick = ({ target }) => {
    const button = target.closest?.("[onclick]");
    for (const [pattern, handle] of button ? HANDLERS : []) {
      const found = pattern.exec(button.getAttribute("onclick"));
      if (found) handle(button, ...found.slice(1));
    }
  };
  addEventListener("click", onClick, true);

  // Without Google's icon font, an icon's name would be written out over its neighbours.
  const icons = new CSSStyleSheet();
  icons.replaceSync(`:where(.material-icons) { display: inline-block; width: 1em; overflow: hidden;
    font: 24px/1 sans-serif; white-space: nowrap; text-transform: none; flex-shrink: 0 }`);
  document.adoptedStyleSheets = [icons];
})();
