// The elements of this document and its open shadow roots that match any of the CSS selectors.
function (selectors) {
  const found = [];
  const search = (root) => {
    for (const selector of selectors) found.push(...root.querySelectorAll(selector));
    for (const each of root.querySelectorAll("*")) if (each.shadowRoot) search(each.shadowRoot);
  };
  search(this);
  return found;
}
