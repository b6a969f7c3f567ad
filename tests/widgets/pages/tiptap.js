import { Editor } from "@tiptap/core";
import StarterKit from "@tiptap/starter-kit";
import { main, state } from "./common/state.js";

new Editor({
  element: main,
  extensions: [StarterKit],
  content: "<p>old</p>",
  editorProps: { attributes: { "aria-label": "Text", role: "textbox" } },
  onUpdate: ({ editor }) => (state.text = editor.getText({ blockSeparator: "\n" })),
});
