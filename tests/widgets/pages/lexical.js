import { registerRichText } from "@lexical/rich-text";
import { $createParagraphNode, $createTextNode, $getRoot, createEditor } from "lexical";
import { $, main, state } from "./common/state.js";

main.innerHTML = `<div contenteditable role="textbox" aria-label="Text" style="border: 1px solid"></div>`;
const editor = createEditor();
editor.setRootElement($("[contenteditable]"));
registerRichText(editor);
editor.update(() => $getRoot().append($createParagraphNode().append($createTextNode("old"))));
editor.registerUpdateListener(({ editorState }) =>
  editorState.read(() => (state.text = $getRoot().getChildren().map((block) => block.getTextContent()).join("\n"))),
);
