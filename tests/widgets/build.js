// Bundles each script in pages/ into the folder that is given, with an HTML page that loads it.
import { build } from "esbuild";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { parse } from "node:path";

const [outdir] = process.argv.slice(2);
const scripts = readdirSync("pages").filter((file) => /\.jsx?$/.test(file));
await build({
  entryPoints: scripts.map((file) => `pages/${file}`),
  outdir,
  bundle: true,
  minify: true,
  jsx: "automatic",
  alias: { vue: "vue/dist/vue.esm-bundler.js" }, // The build that compiles templates.
  define: { global: "window" },
  loader: { ".ttf": "dataurl" },
  logLevel: "error",
});
for (const { name } of scripts.map((file) => parse(file))) {
  const style = existsSync(`${outdir}/${name}.css`) ? `<link rel="stylesheet" href="${name}.css">` : "";
  const head = `<!doctype html><html lang="en"><meta charset="utf-8"><title>${name}</title>${style}`;
  writeFileSync(`${outdir}/${name}.html`, `${head}<body style="margin: 16px"><main></main><script src="${name}.js"></script>`);
}
