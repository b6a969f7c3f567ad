// Keeps the connections that the browser cannot pause to the allowed hosts: WebSockets,
// WebTransport, WebRTC and speculative loads. `hosts` binds every script, and `workerHosts` the
// WebSockets of workers. Each is null or a list of [pattern, port]. No settings remove it.
function limitConnections(settings) {
  const KEY = Symbol.for("webagent.connections");
  if (self[KEY]) {
    self[KEY].settings = settings;
    if (!settings) for (const step of self[KEY].undo) step();
    return;
  }
  if (!settings) return;
  const state = { settings, undo: [() => delete self[KEY]] };
  Object.defineProperty(self, KEY, { value: state, configurable: true });
  // What the page has replaced since is the page's to keep.
  const replace = (owner, name, ours) => {
    const original = owner[name];
    owner[name] = ours;
    state.undo.push(() => owner[name] === ours && (owner[name] = original));
  };

  const isListed = (hosts, host, port) =>
    !hosts || hosts.some(([pattern, only]) => new RegExp(`^${pattern}$`).test(host.toLowerCase().replace(/^\[|\]$/g, "")) && (!only || only === Number(port)));
  const allows = (host, port) => isListed(state.settings?.hosts, host, port);
  const wrap = (name, change) => {
    const original = self[name];
    if (!original) return;
    const construct = (target, args, subclass) => Reflect.construct(target, change(...args), subclass);
    replace(self, name, new Proxy(original, { construct }));
    replace(original.prototype, "constructor", self[name]);
  };
  const wrapMethod = (owner, name, change) => {
    replace(owner, name, new Proxy(owner[name], { apply: (method, that, args) => method.apply(that, change(...args)) }));
  };

  // Chromium refuses port 1 before it looks a host up, so the page sees a connection that failed.
  const limit = (scheme, hostsOf) => (address, ...rest) => {
    let url;
    try {
      url = new URL(address, self.document?.baseURI ?? location.href);
    } catch {
      return [address, ...rest];
    }
    const port = url.port || (["ws:", "http:"].includes(url.protocol) ? 80 : 443);
    return [isListed(hostsOf(state.settings ?? {}), url.hostname, port) ? url.href : `${scheme}://blocked.invalid:1/`, ...rest];
  };
  const socketHosts = ({ hosts, workerHosts }) => hosts ?? (self.document ? null : workerHosts);
  wrap("WebSocket", limit("wss", socketHosts));
  // Nothing reads the messages of these two for secrets.
  wrap("WebSocketStream", limit("wss", ({ hosts, workerHosts }) => hosts ?? workerHosts));
  wrap("WebTransport", limit("https", ({ hosts }) => hosts));

  // A worker with a web address gets a Content-Security-Policy. Any other runs this script first.
  const blobs = new Map();
  const prepared = new Map(); // A shared worker is known by its address, which must stay the same.
  const createUrl = URL.createObjectURL?.bind(URL);
  const type = "text/javascript";
  const withLimits = (url, isModule) => {
    const prelude = `(${limitConnections})(${JSON.stringify(state.settings)});\n`;
    const inline = (source) => `data:${type};charset=utf-8,${encodeURIComponent(source)}`;
    if (!blobs.has(url)) {
      const quoted = JSON.stringify(url);
      return inline(isModule ? `import ${JSON.stringify(inline(prelude))}; import ${quoted};` : `${prelude}importScripts(${quoted});`);
    }
    // A module's imports run before its first line.
    const first = isModule ? `import "${createUrl(new Blob([prelude], { type }))}";\n` : prelude;
    return createUrl(new Blob([first, blobs.get(url)], { type }));
  };
  const limitWorker = (address, ...rest) => {
    const url = String(address);
    if (!state.settings || !(blobs.has(url) || /^\s*data:/i.test(url))) return [address, ...rest];
    if (!prepared.has(url)) prepared.set(url, withLimits(url, rest[0]?.type === "module"));
    if (!self.trustedTypes?.isScriptURL(address)) return [prepared.get(url), ...rest];
    try {
      state.policy ??= trustedTypes.createPolicy("webagent", { createScriptURL: String });
      return [state.policy.createScriptURL(prepared.get(url)), ...rest];
    } catch {
      return [address, ...rest]; // The page allows no policy of ours, and must keep its worker.
    }
  };
  if (createUrl) {
    const remember = (method, that, [source]) => {
      const url = method.call(that, source);
      if (source instanceof Blob) blobs.set(url, source);
      return url;
    };
    replace(URL, "createObjectURL", new Proxy(URL.createObjectURL, { apply: remember }));
    wrapMethod(URL, "revokeObjectURL", (url) => (blobs.delete(url), [url]));
  }
  wrap("Worker", limitWorker);
  wrap("SharedWorker", limitWorker);
  if (!self.document) return;

  const allowsServer = (url) => {
    const [, secure, host, port] = /^\s*(?:stun|turn)(s?):(\[.*\]|[^:?]*)(?::(\d+))?/i.exec(url) ?? [];
    return host !== undefined && allows(host, port ?? (secure ? 5349 : 3478));
  };
  const limitServers = (configuration, ...rest) => {
    if (!state.settings?.hosts || !configuration?.iceServers) return [configuration, ...rest];
    const servers = [...configuration.iceServers].map((each) => ({ ...each, urls: [each.urls ?? each.url].flat().filter(allowsServer) }));
    return [{ ...configuration, iceServers: servers.filter((each) => each.urls.length) }, ...rest];
  };
  const allowsPeer = (candidate) => {
    const [host = "", port] = candidate.trim().split(/\s+/).slice(4);
    return allows(host, port);
  };
  if (self.RTCPeerConnection) {
    const { prototype } = RTCPeerConnection;
    wrap("RTCPeerConnection", limitServers);
    if (self.webkitRTCPeerConnection) replace(self, "webkitRTCPeerConnection", RTCPeerConnection);
    wrapMethod(prototype, "setConfiguration", limitServers);
    wrapMethod(prototype, "addIceCandidate", (peer, ...rest) => [peer?.candidate && !allowsPeer(peer.candidate) ? null : peer, ...rest]);
    wrapMethod(prototype, "setRemoteDescription", (description, ...rest) => {
      const sdp = description?.sdp?.replace(/^a=candidate:.*\r?\n?/gm, (line) => (allowsPeer(line) ? line : ""));
      return [sdp ? { type: description.type, sdp } : description, ...rest];
    });
  }

  // The browser prefetches for these rules by itself, and never pauses those requests.
  const scripts = document.getElementsByTagName("script");
  const observer = new MutationObserver(() => {
    if (state.settings) for (const each of [...scripts]) if (/^\s*speculationrules\s*$/i.test(each.type)) each.remove();
  });
  observer.observe(document, { subtree: true, childList: true });
  state.undo.push(() => observer.disconnect());
}
