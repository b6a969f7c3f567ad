// `node driver.js CLI SOCKET`: Playwright's own `run-driver`, for one client after another.
// A client sends its folder and variables as a line of JSON, and gets "+" unless another is served.
const fs = require("fs");
const net = require("net");
const path = require("path");

const [cli, address] = process.argv.slice(2);
const { program } = require(path.join(path.dirname(cli), "lib/utilsBundle"));
require(path.join(path.dirname(cli), "lib/coreBundle")).libCli.decorateProgram(program);

const exit = process.exit.bind(process);
let client = null;
process.stdin.on("close", () => exit(0)).resume();
process.on("exit", () => fs.rmSync(path.dirname(address), { recursive: true }));
process.setMaxListeners(0);
// The driver calls this once its client has gone and that client's browsers are closed.
process.exit = () => {
  if (client?.destroyed) client = null;
};

async function serve(socket, { folder, environment }) {
  if (client) return socket.end();
  client = socket;
  process.chdir(folder);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, environment);
  for (const name of ["stdin", "stdout"])
    Object.defineProperty(process, name, { value: socket, configurable: true });
  await program.parseAsync(["run-driver"], { from: "user" });
  socket.write("+");
}

net
  .createServer((socket) => {
    let line = "";
    socket.on("error", () => {});
    socket.on("data", function read(chunk) {
      if (!(line += chunk).endsWith("\n")) return;
      socket.off("data", read);
      serve(socket, JSON.parse(line));
    });
  })
  .listen(address);
