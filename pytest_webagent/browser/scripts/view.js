// What a DOM snapshot leaves out: the viewport, the caret, the selection and what canvases show.
() => {
  let field = document.activeElement;
  while (field?.shadowRoot?.activeElement) field = field.shadowRoot.activeElement;
  const selection = getSelection();
  const checksum = (canvas) => {
    let sum = 0;
    try {
      const picture = canvas.toDataURL();
      for (let index = 0; index < picture.length; index++) sum = (31 * sum + picture.charCodeAt(index)) | 0;
    } catch {} // It holds a picture from another origin.
    return sum;
  };
  // A form named `querySelectorAll` would take the place of the document's own method.
  const canvases = Document.prototype.querySelectorAll.call(document, "canvas");
  return {
    canvases: [...canvases].filter((each) => each.checkVisibility()).map(checksum),
    width: innerWidth,
    height: innerHeight,
    density: devicePixelRatio,
    scale: devicePixelRatio * visualViewport.scale, // A phone shrinks a page that is too wide.
    selected: field?.type === "password" ? "" : String(selection ?? ""),
    caret: [field?.selectionStart, field?.selectionEnd, selection?.anchorOffset, selection?.focusOffset],
  };
}
