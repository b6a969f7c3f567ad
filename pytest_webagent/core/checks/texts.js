// What a person reads in each of these elements that is shown. `innerText` would leave out shadow
// trees, and would take in transparent text and the options that are not chosen.
(elements) => {
  const shown = (element, options) =>
    getComputedStyle(element).display === "contents"
      ? shown(element.parentElement ?? element.getRootNode().host, options)
      : element.checkVisibility(options);

  const read = (element) => {
    const { display, visibility, contentVisibility } = getComputedStyle(element);
    const label = (text) => (visibility === "visible" ? ` ${text} ` : " ");
    if (element.matches("select")) return label([...element.selectedOptions].map((o) => o.label).join(", "));
    if (element.matches("input:is([type=submit], [type=button], [type=reset])")) return label(element.value);
    // What a frame, a player or a gauge holds is for browsers that cannot draw it.
    if (element.matches("input, textarea, br, iframe, video, audio, canvas, progress, meter")) return " ";
    const assigned = element.assignedNodes?.() ?? [];
    const flows = ["inline", "contents"].includes(display);
    const folded = element.matches("details:not([open])") || (contentVisibility === "hidden" && !flows);
    const parts = [...(assigned.length ? assigned : (element.shadowRoot ?? element).childNodes)].map((node) => {
      if (node.nodeType === Node.TEXT_NODE) return visibility === "visible" && !folded ? node.data : "";
      return node.nodeType === Node.ELEMENT_NODE && shown(node, { opacityProperty: true }) ? read(node) : "";
    });
    return flows ? parts.join("") : ` ${parts.join("")} `;
  };

  // What was typed counts only where the selector names the field: a search box proves nothing.
  const entry = (field) => (field.type === "password" ? "•".repeat(field.value.length) : field.value);
  return elements
    .filter((element) => shown(element, { opacityProperty: true, visibilityProperty: true }))
    .map((element) => (element.matches("input, textarea") ? entry(element) : read(element)))
    .map((text) => text.replace(/\s+/g, " ").trim());
}
