// How many elements a document has, and whether it holds frames. Null where the page's scripts
// have broken what it uses: it must then be called in a world of its own.
() => {
  let elements = 0;
  let framed = !!window[0];
  const roots = [document];
  try {
    for (const root of roots) {
      const all = root.querySelectorAll("*");
      elements += all.length;
      for (let i = 0; i < all.length; i++) if (all[i].shadowRoot) roots.push(all[i].shadowRoot);
      framed ||= !!root.querySelector("iframe");
    }
  } catch {
    return null;
  }
  return Number.isInteger(elements) ? { elements, framed } : null;
}
