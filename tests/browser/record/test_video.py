import base64

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.record.video import Video
from tests.support.browsing import on

PLAY = """async (data) => {
  const video = document.createElement("video");
  const next = (name) => new Promise((ok, fail) => { video[name] = ok; video.onerror = fail; });
  video.src = "data:video/webm;base64," + data;
  await next("onloadeddata");
  const colours = [];
  for (let time = 0.01; time < video.duration; time += video.duration / 20) {
    video.currentTime = time;
    await next("onseeked");
    const context = new OffscreenCanvas(400, 300).getContext("2d");
    context.drawImage(video, 0, 0);
    const [red, , blue] = context.getImageData(200, 200, 1, 1).data;
    colours.push(red > blue + 150 ? "red" : blue > red + 150 ? "blue" : "");
  }
  return [video.videoWidth, video.videoHeight, [...new Set(colours)].filter(Boolean)];
}"""


async def test_chromium_plays_the_video_of_both_tabs(watch, launcher, site, tmp_path):
    site.page("/b", "<body bgcolor=blue>")
    url, path = site.page("/", "<body bgcolor=red><a href=/b target=_blank>Go</a>"), tmp_path / "v"
    await watch(
        lambda _: Video(path, lambda _: True), url, "noop(600)", on("Go"), viewport=(400, 300)
    )
    async with fresh_page(await launcher.browser(), {}) as page:
        played = await page.evaluate(PLAY, base64.b64encode(path.read_bytes()).decode())
    assert played == [400, 300, ["red", "blue"]]
