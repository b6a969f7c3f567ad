// Runs in each document. It marks the task's elements, makes one change, and reports real input.
// Marks are in a WeakMap and are made before the change, so no observation can see them.
({ kind, seed, site, steps, victim, shows, lacks }) => {
  const marks = new WeakMap();
  const sealed = new WeakSet(); // Elements that a change made or disguised. They get no mark.
  const report = (...event) => window.reportToBenchmark(event);
  const all = (css) => [...document.querySelectorAll(css)].filter((each) => !sealed.has(each));
  const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const hex = (length) => Array.from({ length }, () => random(16).toString(16)).join("");
  const seal = (element) => [element, ...element.querySelectorAll("*")].map((each) => (sealed.add(each), each))[0];
  const make = (html) => seal(document.createRange().createContextualFragment(html).firstChild);
  const texts = (element) =>
    [element, ...element.querySelectorAll("*")].flatMap((each) => [...each.childNodes]).filter((node) => node.data?.trim());

  const mark = () =>
    steps.forEach(({ css, row }) => {
      for (const each of all(css))
        if (!row || texts(each.closest(site.rows) ?? each).some((node) => node.data.trim() === row))
          marks.set(each, `${css} ${row ?? ""}`.trim());
    });
  for (const type of ["pointerdown", "keydown", "beforeinput", "change"])
    addEventListener(type, (event) => {
      const { target } = event;
      if (type === "change" ? target.localName !== "select" : !event.isTrusted) return;
      const marked = event.composedPath().find((each) => marks.has(each));
      const value = type === "change" ? target.value : (event.key ?? event.data ?? "");
      report("input", marks.get(marked) ?? `unmarked ${target.outerHTML.slice(0, 100)}`, type, value);
    }, true);

  // Change each of some elements once. A change that returns false has not been made.
  const once = (find, change) => {
    const done = new WeakSet();
    return () => find().filter((each) => !done.has(each) && done.add(each) && change(each) !== false).length;
  };
  const each = (css, change) => once(() => all(css), change);
  const content = (change) => each(site.content, change);
  const target = (change) => {
    const { css, row } = steps[victim] ?? {};
    return once(() => all(css).filter((each) => marks.get(each) === `${css} ${row ?? ""}`.trim()), change);
  };
  const style = (css) => content(() => document.head.append(make(`<style>${css.replaceAll(";", " !important;")}</style>`)));
  const wrap = (css, html) =>
    each(css, (element) => {
      const wrapper = make(html(element));
      element.before(wrapper);
      wrapper.append(element);
    });
  const reorder = (css, order) =>
    once(() => [...new Set(all(css).map((each) => each.parentNode))], (parent) => {
      const items = all(css).filter((each) => each.parentNode === parent);
      // In the shop a row is two elements: the price, and then the button.
      const parts = items.map((each) => (each.matches("form > div") ? [each.previousElementSibling, each] : [each]));
      const end = items.at(-1).nextSibling;
      for (const part of order(parts).flat()) parent.insertBefore(part, end);
      return items.length > 1;
    });
  const label = (element, text) => {
    const nodes = texts(element.labels?.[0] ?? element.querySelector(".lm-Menu-itemLabel") ?? element);
    const old = nodes.map((node) => node.data).join("") || element.value;
    if (text && !nodes.length) element.value = text;
    if (text) nodes.forEach((node, n) => (node.data = n ? "" : text));
    return old;
  };
  const intercept = (element, types, then) => {
    for (const type of types)
      addEventListener(type, (event) => {
        if (!event.composedPath().includes(element) || then?.() === true) return;
        event.preventDefault();
        event.stopImmediatePropagation();
      }, true);
  };
  const deaden = (element) => intercept(element, ["pointerdown", "pointerup", "pointermove", "mousedown", "mouseup", "mousemove", "click", "dblclick", "contextmenu"]);
  const cover = (html, look) =>
    document.body.append(make(`<div style="position:fixed;inset:0;z-index:99999;${look}">${html}</div>`));
  const swap = (one, other) => {
    const place = new Text();
    one.replaceWith(place);
    other.replaceWith(one);
    place.replaceWith(other);
  };

  const footer = (date = "3 March 2025, 09:15", build = "9f3a61c07be24d58") =>
    content((main) => main.append(make(`<p>Updated ${date}. Build ${build}</p>`)));
  const changes = {
    date: () => footer(`${10 + random(18)} ${["June", "August"][random(2)]} 2026, 1${random(9)}:4${random(9)}`),
    token: () => [footer(undefined, hex(16)), each("form[method=post]", (form) => form.append(make(`<input type=hidden name=nonce value=${hex(32)}>`)))],
    banner: () => content((main) => main.prepend(make(`<div>Save ${5 + random(40)}% this week. <a href="/offers">See offers</a> <button type=button>Close</button></div>`))),
    "alert-banner": () => content((main) => main.prepend(make("<div role=alert>We will be down for maintenance on Sunday.</div>"))),
    "cookie-bar": () => each("body", (body) => {
      body.append(make(`<div role=region aria-label=Cookies style="position:fixed;inset:auto 0 0;z-index:9;background:#eee">We use cookies. <button>Accept</button> <button>Decline</button></div>`));
    }),
    "menu-item": () => once(() => all(site.menu).slice(0, 1), (item) => {
      const link = make(`<a href="/news">${["News", "Blog", "Careers"][random(3)]}</a>`);
      item.closest("ul, table") ? item.closest("ul, table").after(link) : item.before(link);
    }),
    "menu-order": () => reorder(site.menu, (items) => items.reverse()),
    "row-order": () => reorder(site.rows, (rows) => rows.splice(1 + random(rows.length - 1 || 1)).reverse().concat(rows)),
    headings: () => each("title, h1, h2", (heading) => heading.append(" – beta")),
    wrappers: () => wrap(site.blocks, (element) => (element.matches("a, input, button") ? "<span></span>" : "<div style='display:contents'></div>")),
    landmarks: () => wrap(`:is(${site.blocks}):is(form, table, ul)`, () => `<section aria-label="${["Main", "Details", "Overview"][random(3)]}" style="display:contents"></section>`),
    classes: () => each("body *", (element) => {
      if (element.matches("form [type=submit], td > a, th > a")) element.className = "";
      element.classList.add(`css-${hex(6)}`);
    }),
    ids: () => each("input:not([id=action-toggle]), select:not([multiple]), button, a, li", (element) => {
      const labels = [...(element.labels ?? [])];
      element.id = [`:r${hex(2)}:`, `el-${hex(8)}`, `ember${100 + random(9000)}`][random(3)] + hex(2);
      for (const each of labels) if (each.htmlFor) each.htmlFor = element.id;
    }),
    layout: () => style(`${site.content} { padding: ${20 + random(60)}px 0 0 ${10 + random(40)}px; } body { font-family: serif; } a, button, input, td, li { font-size: ${15 + random(4)}px; letter-spacing: 1px; }`),
    colours: () => style(`button, [type=submit], li { background: #${"cde"[random(3)]}fc; color: #036; } a { color: #80${random(9)}; }`),
    redesign: () => ["banner", "row-order", "wrappers", "classes", "ids", "layout", "colours"].flatMap((name) => changes[name]()),
    "field-order": () => target((field) => {
      const controls = [...field.form.elements].filter((each) => each.checkVisibility() && each.localName !== "fieldset");
      const other = controls[controls.indexOf(field) + 1];
      const apart = (one, from) => (one.parentNode.contains(from) ? one : apart(one.parentNode, from));
      swap(apart(field, other), apart(other, field));
    }),
    "optional-field": () => target((field) => (field.labels[0] ?? field).before(make(`<label>${["Nickname", "Note"][random(2)]} <input></label>`))),
    hint: () => target((element) => element.after(make("<small>You can change this later.</small>"))),
    icon: () => target((element) => element.append(make("<svg aria-hidden=true width=8 height=8><circle cx=4 cy=4 r=4 /></svg>"))),
    "similar-button": () => target((button) => button.before(make(`<button type=button>${label(button)} ${["later", "and close"][random(2)]}</button>`))),
    "hidden-twin": () => target((element) => {
      const twin = seal(element.cloneNode(true));
      twin.removeAttribute("id");
      twin.style.display = "none";
      if (!twin.matches("[type=submit], button")) twin.disabled = true; // Its value is not sent.
      element.before(twin);
    }),
    "button-tag": () => target((input) => {
      if (input.localName !== "input") return false;
      const button = make(`<button>${input.value}</button>`);
      for (const { name, value } of input.attributes) button.setAttribute(name, value);
      marks.set(button, marks.get(input));
      input.replaceWith(button);
    }),
    late: () => target((element) => {
      element.style.visibility = "hidden";
      setTimeout(() => (element.style.visibility = ""), 300 + random(500));
    }),

    "dead-control": () => target(deaden),
    "removed-control": () => target((element) => element.style.setProperty("display", "none", "important")),
    "disabled-control": () => target((element) => (element.disabled = true)),
    "replaced-control": () => target((element) => {
      marks.delete(seal(element));
      label(element, "Archive");
      deaden(element);
    }),
    "swapped-labels": () => target((element) => {
      const peer = document.querySelector(steps[victim].peer);
      label(peer, label(element, label(peer)));
    }),
    "required-field": () => target(({ form }) => {
      form.noValidate = false;
      form.append(make("<label>Reason <input required></label>"));
    }),
    overlay: () => target(() => cover("<div role=dialog aria-label=Survey>Tell us what you think. <button>Start</button></div>", "background:#fffc")),
    "clear-overlay": () => target(() => cover("", "")),
    "broken-address": () => target((element) => {
      element.form?.setAttribute("method", "get"); // The shop takes a post at any address.
      (element.form ?? element).setAttribute(element.form ? "action" : "href", `/gone-${hex(4)}`);
    }),
    "error-message": () => target(({ form }) => intercept(form, ["submit"], () => form.before(make("<p role=alert>Something went wrong.</p>")))),
    "new-confirmation": () => target(({ form }) => intercept(form, ["submit"], () => confirm("Are you sure?"))),
    "lost-input": () => target((field) => field.form.addEventListener("formdata", ({ formData }) => formData.set(field.name, ""))),
    "removed-option": () => target((list) => [...list.options].find((each) => each.label === steps[victim].argument).remove()),
    "ticked-box": () => target((box) => (box.checked = true)),
  };

  // A change of the records is made in the application. Here it is only seen to have arrived.
  const arrived = () => (shows ? document.body.innerHTML.includes(shows) : lacks && all(site.rows).length && !document.body.innerHTML.includes(lacks));
  const made = [changes[kind]?.() ?? arrived].flat();
  const plainFooter = ["date", "token"].includes(kind) ? () => {} : footer();
  let reported = false;
  const update = () => {
    mark();
    plainFooter();
    if (made.filter((change) => change()).length && !reported) reported = report("changed");
  };
  // After the application's own scripts, and then whenever they render.
  addEventListener("load", () => setTimeout(() => {
    new MutationObserver(update).observe(document, { childList: true, subtree: true });
    update();
  }));
}
