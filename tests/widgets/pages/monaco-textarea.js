import "monaco-editor-textarea/esm/vs/editor/editor.all.js";
import * as monaco from "monaco-editor-textarea/esm/vs/editor/editor.api.js";
import "monaco-editor-textarea/esm/vs/basic-languages/python/python.contribution.js";
import { show } from "./common/monaco.js";

show(monaco);
