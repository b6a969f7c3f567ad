import { ContentState, Editor, EditorState } from "draft-js";
import "draft-js/dist/Draft.css";
import { useState } from "react";
import { render } from "./common/react.jsx";
import { state } from "./common/state.js";

render(() => {
  const [text, setText] = useState(() => EditorState.createWithContent(ContentState.createFromText("old")));
  state.text = text.getCurrentContent().getPlainText();
  return <div style={{ border: "1px solid", padding: 8 }}><Editor ariaLabel="Text" editorState={text} onChange={setText} /></div>;
});
