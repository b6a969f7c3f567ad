// What the pages share. A page keeps its application's own state in `window.state`.
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { state } from "./state.js";

export const render = (App) => createRoot(document.querySelector("main")).render(<App />);

export function useField(name, initial) {
  const [value, setValue] = useState(initial);
  state[name] = value;
  return [value, setValue];
}
