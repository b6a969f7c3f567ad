import { python } from "@codemirror/lang-python";
import { EditorView, basicSetup } from "codemirror";
import { main, state } from "./common/state.js";

state.code = "def old():\n    return 1";
const label = EditorView.contentAttributes.of({ "aria-label": "Code" });
const note = EditorView.updateListener.of((update) => (state.code = update.state.doc.toString()));
const height = EditorView.theme({ "&": { height: "300px" } });
new EditorView({ parent: main, doc: state.code, extensions: [basicSetup, python(), label, note, height] });
