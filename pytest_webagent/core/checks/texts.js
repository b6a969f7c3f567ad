// The text that a person can see, or scroll to, in each of `elements`, or null for a hidden one.
// A line ends in "\n", and a cell or a control in "\t". `selector` is the one that found the
// elements, if any did. Each of `frames` that shows is written as its index between two "\0".
// `exposed` is the area of this document's viewport that shows, if it is in a frame.
// `innerText` would leave out shadow trees, and take in text that is clipped, transparent or typed.
(elements, { selector, frames, exposed }) => {
  const SMALLEST_PIXELS = 1.5; // Text for screen readers is kept in a box of one pixel.
  const FAINTEST = 0.05;
  const FIELDS = ":is([role=textbox], [role=searchbox]):not([aria-readonly=true]), .monaco-editor, .CodeMirror, .ace_editor";
  const root = document.documentElement;
  const range = new Range();
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;

  // An area is a span on each axis, in the coordinates of the viewport.
  const ANYWHERE = [-Infinity, Infinity];
  const NOWHERE = { x: [0, 0], y: [0, 0] };
  const areaOf = (rect) => ({ x: [rect.left, rect.right], y: [rect.top, rect.bottom] });
  const common = (a, b) => [Math.max(a[0], b[0]), Math.min(a[1], b[1])];
  const overlap = (a, b) => ({ x: common(a.x, b.x), y: common(a.y, b.y) });
  const length = (span) => span[1] - span[0];
  const hasRoom = (area) => length(area.x) > SMALLEST_PIXELS && length(area.y) > SMALLEST_PIXELS;
  const showsIn = (rect, area) => hasRoom(overlap(areaOf(rect), area));

  // The span that scrolling can bring into `port`. Offsets are negative where it starts at the end.
  const scrolledSpan = (port, offset, size, fromEnd) =>
    offset < 0 || (offset === 0 && fromEnd)
      ? [port[1] - offset - size, port[1] - offset]
      : [port[0] - offset, port[0] - offset + size];

  const startsAtEnd = (style, flexes) => {
    const vertical = style.writingMode !== "horizontal-tb";
    const flipped = (direction) => flexes && style.flexDirection === `${direction}-reverse`;
    const inline = (style.direction === "rtl") !== flipped("row");
    const block = style.writingMode.endsWith("-rl") !== flipped("column");
    return vertical ? { x: block, y: inline } : { x: inline, y: block };
  };

  const { clientWidth = innerWidth, clientHeight = innerHeight, scrollWidth = 0, scrollHeight = 0 } = document.scrollingElement ?? {};
  const wholeViewport = { x: [0, clientWidth], y: [0, clientHeight] };
  const viewport = overlap(wholeViewport, exposed ?? wholeViewport);
  // The viewport takes its overflow from the root element, or else from the body.
  const overflowSource = root && getComputedStyle(root).overflow === "visible" ? (document.body ?? root) : root;
  const pageArea = () => {
    if (!hasRoom(viewport)) return NOWHERE;
    const { overflowX, overflowY } = getComputedStyle(overflowSource);
    const fromEnd = startsAtEnd(getComputedStyle(document.body ?? root), false);
    const locked = (overflow) => overflow === "hidden" || overflow === "clip";
    // A dialog stops the page behind it from scrolling only until it is closed.
    const hasDialog = () => [...document.querySelectorAll("dialog, [role$=dialog], [aria-modal=true]")].some((each) => each.checkVisibility({ visibilityProperty: true }));
    return {
      x: locked(overflowX) || scrollWidth <= clientWidth ? viewport.x : scrolledSpan(wholeViewport.x, scrollX, scrollWidth, fromEnd.x),
      y: (locked(overflowY) && !hasDialog()) || scrollHeight <= clientHeight ? viewport.y : scrolledSpan(wholeViewport.y, scrollY, scrollHeight, fromEnd.y),
    };
  };

  // Where the content of an element can show, given that the element itself can show in `outer`.
  const contentArea = (element, style, outer) => {
    const contained = /paint|strict|content/.test(style.contain);
    const clips = (contained || style.overflow !== "visible") && element !== overflowSource && element !== root;
    const hasPort = element instanceof SVGElement ? !element.ownerSVGElement : !/^(inline|table-(row|.*-group))$/.test(style.display);
    if (!clips || !hasPort) {
      // Until it is scrolled to, such an element has only an estimate of its height.
      const mayGrow = style.contentVisibility === "auto" && hasRoom(outer) && length(common(areaOf(element.getBoundingClientRect()).y, outer.y)) >= 0;
      return mayGrow ? { x: outer.x, y: ANYWHERE } : outer;
    }
    const rect = element.getBoundingClientRect();
    const fromEnd = startsAtEnd(style, style.display.endsWith("flex"));
    const along = (axis, overflow, start, size) => {
      if (overflow === "visible" && !contained) return outer[axis];
      const box = areaOf(rect)[axis];
      const scale = length(box) / (element[`offset${size}`] || length(box) || 1);
      const from = box[0] + element[`client${start}`] * scale;
      const port = [from, from + element[`client${size}`] * scale];
      const seen = common(port, outer[axis]);
      if (length(seen) <= SMALLEST_PIXELS) return seen;
      if (axis === "x" && style.textOverflow === "ellipsis") return ANYWHERE;
      const scrolls = /auto|scroll/.test(overflow) && element[`scroll${size}`] > element[`client${size}`];
      return scrolls ? scrolledSpan(port, element[`scroll${start}`] * scale, element[`scroll${size}`] * scale, fromEnd[axis]) : seen;
    };
    return { x: along("x", style.overflowX, "Left", "Width"), y: along("y", style.overflowY, "Top", "Height") };
  };

  // The bounds of what `clip` and `clip-path` leave of an element. Null if they leave it whole.
  const clippedArea = (element, style) => {
    const clip = /absolute|fixed/.test(style.position) && /^rect\((.*)\)$/.exec(style.clip);
    const path = /^(inset|circle|ellipse|polygon)\((.*)\)/.exec(style.clipPath);
    if (!clip && !path) return null;
    const rect = element.getBoundingClientRect();
    const { left, top, width, height } = rect;
    const lengths = (text) => text.match(/calc\([^)]*\)|[^\s,]+/g) ?? [];
    const pixels = (text, whole) =>
      [...text.replace(/ /g, "").matchAll(/([-+]?[\d.]+(?:e[-+]?\d+)?)(%?)/g)].reduce((sum, [, n, percent]) => sum + (percent ? (n * whole) / 100 : +n), 0);
    let area = { x: ANYWHERE, y: ANYWHERE };
    if (clip) {
      const [t, r, b, l] = lengths(clip[1]).map((edge, side) => (edge === "auto" ? [0, width, height, 0][side] : parseFloat(edge)));
      area = { x: [left + l, left + r], y: [top + t, top + b] };
    }
    const given = path ? lengths(path[2].replace(/(^| )(round|at) .*|^(evenodd|nonzero),/, "")) : [];
    if (path?.[1] === "inset") {
      const [t, r = t, b = t, l = r] = given;
      return overlap(area, { x: [left + pixels(l, width), rect.right - pixels(r, width)], y: [top + pixels(t, height), rect.bottom - pixels(b, height)] });
    }
    if (path?.[1] === "polygon") {
      const span = (axis, start, whole) => {
        const places = given.filter((_, index) => index % 2 === axis).map((each) => start + pixels(each, whole));
        return [Math.min(...places), Math.max(...places)];
      };
      return overlap(area, { x: span(0, left, width), y: span(1, top, height) });
    }
    return given.some((radius) => /\d/.test(radius) && pixels(radius, width) < 1) ? NOWHERE : area;
  };

  const holdsFixed = (style) =>
    ["transform", "translate", "scale", "rotate", "perspective", "filter", "backdropFilter"].some((name) => style[name] !== "none") ||
    /paint|layout|strict|content/.test(style.contain) ||
    /transform|perspective|filter/.test(style.willChange);

  // The area for a descendant of an element that is absolute or fixed, and so escapes some ancestors.
  const positionedArea = (state, position) => {
    if (!state.outer) return position === "fixed" ? viewport : state.flow;
    if (state[position]) return state[position];
    if (holdsFixed(state.style) || (position === "absolute" && state.style.position !== "static")) return (state[position] = state.flow);
    const area = positionedArea(state.outer, position);
    return (state[position] = state.clipped ? overlap(area, state.clipped) : area);
  };

  // Negative for an element that is turned to show its back.
  const facing = ({ style, outer }) => (outer ? facing(outer) * new DOMMatrix(style.transform).m33 : 1);

  // What an element and its ancestors do to its content. `own` is the area in which its box can
  // show, `flow` is that for its content, and `field` is the editor that it is part of.
  const states = new Map();
  const stateOf = (element) => {
    if (!states.has(element)) states.set(element, element ? newState(element) : { rendered: true, opacity: 1, flow: pageArea(), field: null });
    return states.get(element);
  };
  const newState = (element) => {
    const style = getComputedStyle(element);
    const inherited = stateOf(parentOf(element));
    const editable = element !== root && (element.isContentEditable || element.editContext || style.webkitUserModify?.startsWith("read-write"));
    const field = inherited.field ?? (editable || element.matches(FIELDS) ? element : null);
    // With no box of its own, an element passes on the areas of its parent.
    if (style.display === "contents") return { rendered: inherited.rendered, opacity: inherited.opacity, flow: inherited.flow, outer: inherited, style, field, hasBackground: false };
    if (!element.checkVisibility() || element.localName === "defs") return { rendered: false, opacity: 0, flow: NOWHERE, style, field };

    const { position } = style;
    const outer = position !== "static" && element.matches(":modal, :popover-open") ? stateOf(undefined) : inherited;
    const clipped = clippedArea(element, style);
    const allowed = position === "fixed" || position === "absolute" ? positionedArea(outer, position) : outer.flow;
    const own = clipped ? overlap(allowed, clipped) : allowed;
    const opacity = outer.opacity * style.opacity * (/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1);
    const state = { style, outer, field, clipped, own, opacity, flow: contentArea(element, style, own) };
    state.rendered = outer.rendered && opacity >= FAINTEST && !(style.backfaceVisibility === "hidden" && facing(state) < 0);
    return state;
  };

  const alphaOf = (colour) => (colour === "none" ? 0 : +(/(?:^rgba\(.*,|\/) ([\d.e-]+)\)$/.exec(colour)?.[1] ?? 1));
  const isLike = (one, other) => {
    const [a, b] = [one, other].map((colour) => /^rgb\((\d+), (\d+), (\d+)\)$/.exec(colour)?.slice(1));
    return a && b ? a.every((channel, index) => Math.abs(channel - b[index]) <= 4) : one === other;
  };
  const hasBackground = (style) => style.backgroundImage !== "none" || alphaOf(style.backgroundColor) > 0;

  // Whether something of another colour may lie behind the text of an element, such as a picture.
  let painted;
  const hasBackdrop = (element, colour, holder) => {
    const paints = (style) => hasBackground(style) || style.boxShadow.includes("inset");
    painted ??= [...states.keys(), ...document.querySelectorAll("*")].filter(Boolean).flatMap((each) => {
      const drawn = each.matches(":modal, img, video, canvas, svg, iframe, object, embed") ||
        ["::before", "::after"].map((name) => getComputedStyle(each, name)).some((style) => style.content !== "none" && paints(style));
      const style = getComputedStyle(each);
      const plain = !drawn && style.backgroundImage === "none" && !style.boxShadow.includes("inset");
      return drawn || paints(style) ? [{ each, colour: plain && style.backgroundColor, area: areaOf(each.getBoundingClientRect()) }] : [];
    });
    const rect = element.getBoundingClientRect();
    const isBehindHolder = (each) => holder && each !== holder && each.contains(holder);
    return painted.some((other) => !isLike(other.colour, colour) && showsIn(rect, other.area) && !isBehindHolder(other.each));
  };

  // A frame, and a page with a dark colour scheme, need not be white where they paint nothing.
  const isBlankWhite =
    window === window.top &&
    !document.querySelector("meta[name=color-scheme]") &&
    [root, document.body].filter(Boolean).map((each) => getComputedStyle(each)).every((style) => !style.colorScheme.includes("dark") && !hasBackground(style));

  // Whether the letters of an element differ from what is behind them.
  const hasInk = (element, style) => {
    if (element.ownerSVGElement) return alphaOf(style.fill) * style.fillOpacity >= FAINTEST || style.stroke !== "none";
    if (style.textShadow !== "none" || style.mixBlendMode !== "normal" || parseFloat(style.webkitTextStrokeWidth) > 0) return true;
    const colour = style.webkitTextFillColor;
    let holder = element;
    for (; holder; holder = parentOf(holder)) {
      const state = stateOf(holder);
      if ((state.hasBackground ??= hasBackground(state.style))) break;
    }
    const behind = holder && stateOf(holder).style;
    if (alphaOf(colour) < FAINTEST) return Boolean(behind?.backgroundClip.includes("text"));
    if (behind) return behind.backgroundImage !== "none" || !isLike(behind.backgroundColor, colour) || hasBackdrop(element, colour, holder);
    return !isLike(colour, "rgb(255, 255, 255)") || !isBlankWhite || hasBackdrop(element, colour, null);
  };

  // The words of a text node that show in `area`. A node that shows in part is halved.
  const wordsIn = (node, area, start, end) => {
    const text = node.data.slice(start, end);
    range.selectNodeContents(node); // Moving one end at a time would walk the siblings in between.
    range.setStart(node, start);
    range.setEnd(node, end);
    const rects = [...range.getClientRects()].filter((rect) => rect.width > 0);
    if (!rects.some((rect) => showsIn(rect, area))) return /\s/.test(text) ? " " : "";
    if (rects.every((rect) => showsIn(rect, area) && rect.left >= area.x[0] - 1 && rect.right <= area.x[1] + 1)) return text;
    const gaps = [...text.matchAll(/(?<=\S)\s+(?=\S)/g)];
    if (!gaps.length) return text;
    const { index, 0: gap } = gaps[gaps.length >> 1];
    return wordsIn(node, area, start, start + index) + gap + wordsIn(node, area, start + index + gap.length, end);
  };

  const styled = (text, { whiteSpaceCollapse, textTransform, webkitTextSecurity }) => {
    text = text.replace(/\0/g, "");
    if (whiteSpaceCollapse === "collapse") text = text.replace(/[ \t\n\r\f]+/g, " ");
    if (webkitTextSecurity !== "none") return text.replace(/\S/g, "•");
    if (textTransform === "capitalize") return text.replace(/(?<![\p{L}\p{N}'’])\p{L}/gu, (letter) => letter.toUpperCase());
    return textTransform === "uppercase" ? text.toUpperCase() : textTransform === "lowercase" ? text.toLowerCase() : text;
  };

  const boxShows = (element) => {
    const { rendered, style, own } = stateOf(element);
    return rendered && style.visibility === "visible" && Boolean(own) && showsIn(element.getBoundingClientRect(), own);
  };

  // `named` is the field whose content counts: what was typed into any other proves nothing.
  const read = (element, named) => {
    const state = stateOf(element);
    const { style, field, flow } = state;
    if (!state.rendered) return "";
    const { display } = style;
    const flows = display === "inline" || display === "contents" || display.startsWith("ruby");
    const [before, after] = flows ? ["", ""] : /^(inline|table-cell)/.test(display) ? [" ", "\t"] : ["\n", "\n"];
    const label = (text) => before + (boxShows(element) ? text : "") + after;
    if (field && field !== named) return after || "\t";
    if (element.localName === "br") return "\n";
    if (element.localName === "select") return label([...element.selectedOptions].map((option) => option.label).join(", "));
    if (element.matches("input:is([type=submit], [type=button], [type=reset])")) return label(element.value);
    if (frames.includes(element)) return boxShows(element) ? `\n\0${frames.indexOf(element)}\0\n` : "\t";
    // What a frame, a player or a gauge holds is for browsers that cannot draw it.
    if (element.matches("input, textarea, iframe, video, audio, canvas, progress, meter")) return "\t";

    const folded = element.matches("details:not([open])") || (style.contentVisibility === "hidden" && !flows);
    const assigned = element.assignedNodes?.() ?? [];
    let text = "";
    for (const node of assigned.length ? assigned : (element.shadowRoot ?? element).childNodes) {
      if (node.nodeType === Node.ELEMENT_NODE) text += read(node, named);
      else if (node.nodeType !== Node.TEXT_NODE || folded || style.visibility !== "visible") continue;
      else if (!node.data.trim()) text += styled(node.data, style);
      else text += hasInk(element, style) ? styled(wordsIn(node, flow, 0, node.data.length), style) : " ";
    }
    // A link or a label that says "No" is a choice of its own, and denies nothing after it.
    const isChoice = flows && element.matches("a, label") && /^\s*no\s*$/i.test(text);
    return before + text + (isChoice ? "\t" : after);
  };

  // "#editor" and "#editor p" name an editor, but "p" only happens to match inside it.
  const isNamed = (field, element) =>
    selector !== null &&
    (field === element ||
      [...selector.matchAll(/[\s>]+/g)].some(({ index }) => {
        try {
          return field.matches(selector.slice(0, index));
        } catch {
          return false; // The selector was cut inside brackets, or is in Playwright's own syntax.
        }
      }));

  const textOf = (element) => {
    const { rendered, style, field } = stateOf(element);
    if (!rendered || (selector !== null && style.visibility !== "visible")) return null;
    if (element.matches("input, textarea")) {
      if (!boxShows(element)) return null;
      return element.type === "password" ? "•".repeat(element.value.length) : element.value;
    }
    return field && !isNamed(field, element) ? null : read(element, field);
  };

  // The area of a frame's viewport that shows, in the frame's own coordinates. Null if none does.
  const exposedPart = (frame) => {
    if (!boxShows(frame)) return null;
    const rect = frame.getBoundingClientRect();
    const { x, y } = overlap(areaOf(rect), stateOf(frame).own);
    return {
      x: x.map((edge) => ((edge - rect.left) * frame.offsetWidth) / rect.width),
      y: y.map((edge) => ((edge - rect.top) * frame.offsetHeight) / rect.height),
    };
  };
  return { texts: elements.map(textOf), exposed: frames.map(exposedPart) };
}
