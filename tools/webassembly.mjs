// Runs Python source on MicroPython's WebAssembly port, over a copy of the current folder that is written back.
import fs from "node:fs";
import path from "node:path";

const [port, firmware, source, ...args] = process.argv.slice(2);
const python = await (await import(port)).loadMicroPython();

function copyIn(from, to) {
  python.FS.mkdirTree(to);
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    const [real, copy] = [path.join(from, entry.name), `${to}/${entry.name}`];
    if (entry.isDirectory()) copyIn(real, copy);
    else python.FS.writeFile(copy, fs.readFileSync(real));
  }
}

copyIn(firmware, "/lib");
copyIn(".", "/files");
python.FS.chdir("/files");
try {
  python.runPython(`import sys; sys.argv[:] = ${JSON.stringify(["-c", ...args])}`);
  python.runPython(source);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
for (const name of python.FS.readdir(".")) {
  if (python.FS.isFile(python.FS.stat(name).mode)) fs.writeFileSync(name, python.FS.readFile(name));
}
