import { main, state } from "./state.js";

export function show(monaco) {
  main.style.cssText = "height: 300px; width: 600px";
  window.MonacoEnvironment = { getWorker: () => new Worker(URL.createObjectURL(new Blob())) };
  state.code = "def old():\n    return 1";
  const editor = monaco.editor.create(main, { value: state.code, language: "python", ariaLabel: "Code", minimap: { enabled: false } });
  editor.onDidChangeModelContent(() => (state.code = editor.getValue()));
}
