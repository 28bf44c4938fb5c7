// Builds the page, then serves it on loopback or, with --out, leaves it in a new folder.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import * as esbuild from "esbuild";
import { readSpec } from "./src/spec.js";

const USAGE = "usage: npm start -- [DETECTOR.tflite | EXPORT_FOLDER] [--port N | --out FOLDER]";
const RUNTIMES = ["litert_wasm_internal", "litert_wasm_compat_internal"];

const own = (...parts) => path.join(import.meta.dirname, ...parts);
const given = (name) => path.resolve(process.env.INIT_CWD ?? "", name); // npm runs scripts in the package's folder.

/** A .tflite, or the one in a folder that `sedadapt run` or `export` wrote. Its folder's name tells it from others. */
function readDetector(name) {
  if (!fs.existsSync(given(name))) throw new Error(`${name}: no such file or folder`);
  const file = fs.statSync(given(name)).isDirectory() ? path.join(given(name), "detector.tflite") : given(name);
  if (!fs.existsSync(file)) throw new Error(`${name}: holds no detector.tflite; sedadapt export writes one`);
  const bytes = fs.readFileSync(file);
  try {
    readSpec(bytes);
  } catch (error) {
    throw new Error(`${name}: ${error.message}`);
  }
  return { bytes, name: `${path.basename(path.dirname(file))}/${path.basename(file)}` };
}

async function build(folder, detector) {
  await esbuild.build({
    entryPoints: ["main.js", "tap.js", "style.css", "index.html"].map((name) => own("src", name)),
    outdir: folder,
    bundle: true,
    format: "esm",
    loader: { ".html": "copy" },
    define: { DETECTOR_NAME: JSON.stringify(detector?.name ?? "") },
  });
  for (const name of RUNTIMES.flatMap((stem) => [`${stem}.js`, `${stem}.wasm`])) {
    fs.cpSync(own("node_modules/@litertjs/core/wasm", name), path.join(folder, "wasm", name));
  }
  if (detector) fs.writeFileSync(path.join(folder, "detector.tflite"), detector.bytes);
}

/** A new folder that is gone when the process ends. */
function scratch(prefix) {
  const folder = fs.mkdtempSync(prefix);
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit());
  return folder;
}

async function write(out, detector) {
  if (fs.existsSync(out)) throw new Error(`${out}: exists already`);
  fs.mkdirSync(path.dirname(out), { recursive: true });
  const folder = path.join(scratch(`${out}.partial-`), "site");
  await build(folder, detector);
  fs.renameSync(folder, out);
  console.log(`Wrote ${out}`);
}

async function serve(port, detector) {
  const servedir = scratch(path.join(os.tmpdir(), "sedadapt-web-"));
  await build(servedir, detector);
  const server = await (await esbuild.context({})).serve({ servedir, host: "127.0.0.1", port });
  console.log(`Open http://127.0.0.1:${server.port}/ (Ctrl-C stops)`);
}

try {
  const options = { port: { type: "string" }, out: { type: "string" }, help: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (positionals.length > 1 || !/^\d*$/.test(values.port ?? "")) throw new Error(USAGE);
  const detector = positionals[0] && readDetector(positionals[0]);
  if (values.help) console.log(USAGE);
  else if (values.out) await write(given(values.out), detector);
  else await serve(values.port ? Number(values.port) : undefined, detector);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exit(1);
}
