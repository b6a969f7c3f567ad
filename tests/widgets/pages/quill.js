import Quill from "quill";
import "quill/dist/quill.snow.css";
import { $, main, state } from "./common/state.js";

main.innerHTML = "<div id=editor>old</div>";
const quill = new Quill($("#editor"), { theme: "snow", modules: { toolbar: ["bold", "italic"] } });
quill.root.ariaLabel = "Text";
quill.on("text-change", () => (state.text = quill.getText().slice(0, -1)));
