"""`allowed_hosts` covers the connections that are no ordinary requests."""

import asyncio

import pytest

from tests.support.site import Reply
from tests.support.sockets import Port, script

IN_BOTH_BROWSERS = True
WORKERS = ("dedicated", "module", "nested", "blob", "blob-module", "data", "shared", "service")
START_WORKERS = """async (host) => {
  const connect = (name) => `new Promise((done) => {
    const socket = new WebSocket('ws://${host}/${name}');
    socket.onopen = () => done('open');
    socket.onerror = () => done('refused');
  }).catch(() => 'refused')`;
  const source = (name) => `${connect(name)}.then(postMessage)`;
  const served = (code) => '/worker.js?' + new URLSearchParams({ code });
  const blob = (code) => URL.createObjectURL(new Blob([code], { type: 'text/javascript' }));
  const importing = (name) => `import '${origin}${served(source(name))}'`;
  const inner = JSON.stringify(source('nested'));
  const shared = `onconnect = (e) => ${connect('shared')}.then((r) => e.ports[0].postMessage(r))`;
  const service = `onmessage = (e) => ${connect('service')}.then((r) => e.source.postMessage(r))`;
  const heard = (port) => new Promise((done) => (port.onmessage = (event) => done(event.data)));
  const ports = [
    new Worker(served(source('dedicated'))),
    new Worker(served(importing('module')), { type: 'module' }),
    new Worker(served(`new Worker(URL.createObjectURL(new Blob([${inner}])))
      .onmessage = (e) => postMessage(e.data)`)),
    new Worker(blob(source('blob'))),
    new Worker(blob(importing('blob-module')), { type: 'module' }),
    new Worker('data:text/javascript,' + encodeURIComponent(source('data'))),
    new SharedWorker(served(shared)).port,
    navigator.serviceWorker,
  ].map(heard);
  const scope = '/' + host.replace(':', '-');
  (await navigator.serviceWorker.register(served(service), { scope })).installing.postMessage(0);
  return Promise.all(ports);
}"""
CALL_OUT = """async (host) => {
  const fresh = document.body.appendChild(document.createElement('iframe')).contentWindow;
  const login = { username: 'ada', credential: 'made-up' };
  const urls = [`stun:${host}`, `turn:${host}`, `turn:${host}?transport=tcp`];
  const calls = [new fresh.RTCPeerConnection({ iceServers: [{ urls, ...login }] }),
                 new webkitRTCPeerConnection()];
  calls[1].setConfiguration({ iceServers: [{ urls: urls[2], ...login }] });
  for (const call of (window.calls = calls)) {
    call.createDataChannel('chat');
    await call.setLocalDescription();
  }
  new fresh.WebTransport(`https://${host}/`).ready.catch(() => 0);
  const rules = Object.assign(document.createElement('script'), { type: 'speculationrules' });
  rules.text = JSON.stringify({ prefetch: [{ urls: [`http://${host}/rules`] }] });
  document.head.append(rules);
}"""


@pytest.fixture
def ports():
    with Port() as allowed, Port() as outside:
        yield allowed, outside


async def test_workers_open_websockets_only_to_allowed_hosts(visit, site, ports):
    allowed, outside = ports
    site.page("/worker.js", lambda request: script(request.query["code"]))
    v = await visit("<p>Home", allowed_hosts=[site.host, allowed.host])
    for port, expected in ((outside, "refused"), (allowed, "open")):
        results = await asyncio.wait_for(v.page.evaluate(START_WORKERS, port.host), 60)
        assert dict(zip(WORKERS, results, strict=True)) == dict.fromkeys(WORKERS, expected)
    assert outside.contacts == []


async def test_webrtc_webtransport_and_prefetching_reach_only_allowed_hosts(visit, site, ports):
    allowed, outside = ports
    rules = f'{{"prefetch": [{{"urls": ["http://{outside.host}/header"]}}]}}'
    site.page("/rules", Reply(rules, content_type="application/speculationrules+json"))
    hints = "".join(
        f"<link rel={rel} href=http://{outside.host}/{rel}>" for rel in ("preconnect", "prefetch")
    )
    page = Reply(f"{hints}<p>Home", headers={"Speculation-Rules": '"/rules"'})
    v = await visit(page, allowed_hosts=[site.host, allowed.host])
    for port in (outside, allowed):
        await v.page.evaluate(CALL_OUT, port.host)
    while not {"udp", "tcp"} <= set(map(str, allowed.contacts)):
        await asyncio.to_thread(allowed.arrivals.get, timeout=30)
    await v.do("noop", 0)
    assert outside.contacts == []
