// Reports what a page sends to the function named `binding`. With `writes`, that is every write and
// the timer that sent it. A WebSocket message waits for the answer: with `writes`, or if its host
// is not among the `trusted` ones, a list of [pattern, port]. No settings remove it.
(settings) => {
  const KEY = Symbol.for("webagent.outgoing");
  if (window[KEY]) {
    window[KEY].settings = settings;
    if (!settings) for (const step of window[KEY].undo) step();
    return;
  }
  if (!settings) return;
  const state = { settings, undo: [() => delete window[KEY]] };
  Object.defineProperty(window, KEY, { value: state, configurable: true });

  // What a page sends as it is left is its own doing, whichever action left it.
  const LEAVING = ["pagehide", "unload", "beforeunload", "visibilitychange"];
  const timer = () => (LEAVING.includes(window.event?.type) ? 0 : window[Symbol.for("webagent.time")]?.running);
  const ask = async (report) => {
    try {
      return await window[state.settings.binding](report);
    } catch {
      return false; // The episode ended while the message was held.
    }
  };
  const wrap = (owner, name, apply) => {
    const original = owner[name];
    const ours = (owner[name] = new Proxy(original, { apply }));
    // What the page has replaced since is the page's to keep.
    state.undo.push(() => owner[name] === ours && (owner[name] = original));
  };
  const before = (owner, name, listener) =>
    wrap(owner, name, (method, that, args) => {
      try {
        listener(that, ...args);
      } catch {} // The method itself raises the proper error for bad arguments.
      return Reflect.apply(method, that, args);
    });

  const report = (method, address, body) => {
    method = String(method ?? "GET").toUpperCase();
    if (!state.settings?.writes || ["GET", "HEAD", "OPTIONS", "DIALOG"].includes(method)) return;
    const url = new URL(address, document.baseURI).href.split("#")[0];
    const text = typeof body === "string" || body instanceof URLSearchParams ? String(body) : "";
    ask({ method, url, body: text.slice(0, 2 * state.settings.longest), timer: timer() });
  };
  // A form's fields can hide its properties, by their names.
  const attribute = (node, name) => node && Element.prototype.getAttribute.call(node, name);
  const reportForm = (form, button) =>
    report(attribute(button, "formmethod") ?? attribute(form, "method"), attribute(button, "formaction") || attribute(form, "action") || document.URL);
  const opened = new WeakMap();
  before(window, "fetch", (_, input, options) => report(options?.method ?? input.method, input.url ?? input, options?.body));
  before(XMLHttpRequest.prototype, "open", (request, method, url) => opened.set(request, [method, url]));
  before(XMLHttpRequest.prototype, "send", (request, body) => report(...opened.get(request), body));
  before(Navigator.prototype, "sendBeacon", (_, url, body) => report("POST", url, body));
  before(HTMLFormElement.prototype, "submit", (form) => reportForm(form));
  const onSubmit = (event) => event.defaultPrevented || reportForm(event.target, event.submitter);
  addEventListener("submit", onSubmit);
  state.undo.push(() => removeEventListener("submit", onSubmit));

  const isTrusted = (address) => {
    const { hostname, port, protocol } = new URL(address);
    const number = Number(port || (protocol === "ws:" ? 80 : 443));
    const matches = ([pattern, only]) => new RegExp(`^${pattern}$`).test(hostname.replace(/^\[|\]$/g, "")) && (!only || only === number);
    return state.settings?.trusted?.some(matches) ?? true;
  };
  const base64 = (blob) =>
    new Promise((resolve) => {
      const reader = new FileReader();
      reader.onloadend = () => resolve(reader.result?.split(",")[1] ?? "");
      reader.readAsDataURL(new Blob([blob]));
    });
  // Each socket has a queue, so that its messages and its closing keep their order.
  const queues = new WeakMap();
  const enqueue = (socket, step) => queues.set(socket, (queues.get(socket) ?? Promise.resolve()).then(step).catch(() => {}));
  wrap(WebSocket.prototype, "send", (send, socket, [data]) => {
    if (socket.readyState !== WebSocket.OPEN || !(state.settings?.writes || !isTrusted(socket.url))) return send.call(socket, data);
    const binary = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
    // The page may reuse its buffer as soon as this returns.
    const copy = binary ? new Blob([data]) : String(data);
    const message = { method: "WebSocket message", url: socket.url, binary, timer: timer() };
    const answer = binary ? base64(copy).then((body) => ask({ ...message, body })) : ask({ ...message, body: copy });
    enqueue(socket, async () => (await answer) && send.call(socket, copy));
  });
  wrap(WebSocket.prototype, "close", (close, socket, args) => {
    if (queues.has(socket)) enqueue(socket, () => close.apply(socket, args));
    else close.apply(socket, args);
  });
}
