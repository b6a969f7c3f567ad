// One step down towards the element at a point or, with no point, the one that has the focus.
function (operation, point) {
  if (operation === "find") { // In this document or shadow root.
    // Text in a slot belongs to the host, so what shows it lies a layer deeper.
    return point ? this.elementsFromPoint(...point).find((each) => each.getRootNode() === this) : this.activeElement;
  }
  // The point in the coordinates of this iframe's document.
  const rect = this.getBoundingClientRect();
  const style = getComputedStyle(this);
  const zoom = rect.width / this.offsetWidth;
  return {
    x: (point[0] - rect.left) / zoom - this.clientLeft - parseFloat(style.paddingLeft),
    y: (point[1] - rect.top) / zoom - this.clientTop - parseFloat(style.paddingTop),
  };
}
