// A Node agent on the openai and playwright-core packages. It streams its model's replies.
import OpenAI from "openai";
import { chromium } from "playwright-core";

const { WEBAGENT_CDP_URL, WEBAGENT_GOAL, WEBAGENT_MODEL } = process.env;
const RULES = `You use a web page. Reply with one JSON object:
{"action": "click" or "fill" or "answer", "role": "...", "name": "...", "text": "..."}
role and name are those of an element. text is what to fill in, or your answer when you are done.`;

const browser = await chromium.connectOverCDP(WEBAGENT_CDP_URL);
const [page] = browser.contexts()[0].pages();
const openai = new OpenAI();
const messages = [{ role: "system", content: RULES }];

for (let result = `Goal: ${WEBAGENT_GOAL}`; ; ) {
  await page.waitForLoadState();
  messages.push({ role: "user", content: `${result}\n\n${await page.locator("body").ariaSnapshot()}` });
  const stream = openai.chat.completions.stream({
    model: WEBAGENT_MODEL,
    messages,
    response_format: { type: "json_object" },
    stream_options: { include_usage: true }, // Without it, a streamed call has no price.
  });
  const content = await stream.finalContent();
  messages.push({ role: "assistant", content });
  try {
    const { action, role, name, text = "" } = JSON.parse(content);
    if (action === "answer") {
      console.log(String(text).replace(/\s+/g, " "));
      break;
    }
    const element = page.getByRole(role, { name, exact: true });
    if ((await element.count()) !== 1) throw new Error("no single element has that role and name");
    await (action === "fill" ? element.fill(text) : element.click());
    result = "Done.";
  } catch (error) {
    result = `That failed: ${error.message.split("\n")[0]}`;
  }
}
await browser.close(); // Over CDP this only disconnects.
