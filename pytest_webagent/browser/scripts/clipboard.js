// Overwrites the clipboard, which all of a browser's contexts share, with empty text. Says if it did.
() => {
  let done = false;
  const blank = (event) => {
    event.clipboardData.setData("text/plain", "");
    event.preventDefault();
    event.stopImmediatePropagation();
    done = true;
  };
  getSelection().removeAllRanges(); // With the caret in a password field, there is no copy event.
  addEventListener("copy", blank, { once: true, capture: true });
  document.execCommand("copy");
  return done;
}
