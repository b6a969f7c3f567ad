// What to call the captcha that waits in this document, or null. It reads, and changes nothing.
// Given an iframe: whether to look inside. A widget's own frame reads the same once it is cleared.
(iframe) => {
  const WIDGETS = [
    {
      name: "an hCaptcha", // First, because it can stand in for reCAPTCHA, under that one's names.
      parts: ".h-captcha, iframe[src*='hcaptcha' i], iframe[title*='hcaptcha' i]",
      token: "[name=h-captcha-response]",
    },
    {
      name: "a Turnstile captcha", // Its frame is in a closed shadow root, beside the token.
      parts: ".cf-turnstile, div:has(> [name=cf-turnstile-response]), iframe[src*='challenges.cloudflare.com']",
      token: "[name=cf-turnstile-response]",
    },
    {
      name: "a reCAPTCHA",
      parts: ".g-recaptcha, iframe[src*='/recaptcha/'], iframe[title^='recaptcha' i]",
      token: "[name^=g-recaptcha-response]",
    },
    {
      name: "a captcha",
      parts: "#px-captcha, .geetest_holder, iframe:is([src*='captcha-delivery.com'], [src*='arkoselabs.com'], #tcaptcha_iframe)",
      token: "[name=geetest_validate]",
    },
  ];
  const DEMANDS = new RegExp(
    "i(?:['’]| a)m (?:not a robot|(?:a )?human)|are you (?:a )?(?:robot|human)|" +
      "(?:verify|verifying|confirm|prove|make sure)(?: that)? you(?:['’]re| are) (?:(?:a )?human|not a (?:ro)?bot)|" +
      "(?:solve|complete) (?:the|this) (?:captcha|security check)|" +
      "我不是[机機]器人|人[机機]身?份?[验驗][证證]|[请請]完成安全[验驗][证證]|[拖滑][动動].{0,8}(?:[验驗][证證]|拼[图圖])|[确確][认認][您你]是真人",
    "i",
  );
  const SHORT_PAGE = 400; // On a longer one, such words are more likely its subject.

  const shown = (element) => {
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return false;
    const box = element.getBoundingClientRect();
    const awaited = element.matches("div:empty"); // Its script has yet to fill it.
    return (awaited || (box.width > 8 && box.height > 8)) && box.bottom + scrollY >= 0 && box.right + scrollX >= 0;
  };
  const anyWidget = WIDGETS.map((widget) => widget.parts).join();
  if (iframe) return shown(iframe) && !iframe.closest(anyWidget);

  const roots = [document];
  for (const root of roots) for (const each of root.querySelectorAll("*")) if (each.shadowRoot) roots.push(each.shadowRoot);
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);

  // These score a visitor unseen. If they want more, they show another frame.
  const unseen = (part) =>
    part.matches("button, input, [data-size=invisible]") ||
    part.closest(".grecaptcha-badge") ||
    (/size=invisible|checkbox-invisible/.test(part.src ?? "") && !/frame=challenge/.test(part.src));
  const cleared = (part, token) => {
    for (let around = part; around; around = around.parentElement) {
      const tokens = [...around.querySelectorAll(token)];
      if (tokens.length) return tokens.some((each) => each.value);
    }
    return false;
  };
  let passed = false;
  for (const { name, parts, token } of WIDGETS) {
    for (const part of all(parts).filter((each) => shown(each) && !unseen(each))) {
      if (!cleared(part, token)) return name;
      passed = true;
    }
  }
  if (passed) return null;

  // Letters in a picture: cleared once the person has typed them and left the field.
  const named = (attributes) => attributes.map((name) => `[${name}*=captcha i], [${name}*=验证码]`).join();
  if (all(`:is(img, canvas):is(${named(["src", "alt", "id", "class"])})`).some(shown)) {
    const fields = all(`input:is(${named(["name", "id", "placeholder", "aria-label"])})`).filter(shown);
    if (fields.length) return fields.some((field) => !field.value || field.matches(":focus")) ? "a captcha" : null;
  }

  const labelOf = (control) => [control.ariaLabel, control.innerText, ...[...(control.labels ?? [])].map((label) => label.innerText), control.type === "checkbox" ? control.nextSibling?.textContent : control.value];
  const demands = (text) => text?.length < 80 && DEMANDS.test(text);
  const controls = all("button, input:is([type=checkbox], [type=submit], [type=button]), [role=checkbox]").filter(
    (control) => labelOf(control).some(demands) && [control, ...(control.labels ?? [])].some(shown),
  );
  if (controls.length) return controls.some((control) => control.checked || control.ariaChecked === "true") ? null : "a captcha";

  const blocks = [document.body, ...all("dialog[open], [role=dialog], [role=alertdialog], [id*=captcha i], [class*=captcha i]").filter(shown)];
  const asks = (block) => {
    let text = block?.innerText ?? "";
    if (text.length > SHORT_PAGE) return false;
    for (const link of block?.querySelectorAll("a[href]") ?? []) text = text.replace(link.innerText, "");
    return DEMANDS.test(text);
  };
  return blocks.some(asks) ? "a captcha" : null;
}
