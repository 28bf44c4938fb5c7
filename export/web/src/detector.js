// An exported .tflite, running in LiteRT's WebAssembly build.
import { getGlobalLiteRtPromise, loadLiteRt, Tensor } from "@litertjs/core";
import { readSpec } from "./spec.js";

const MAX_BYTES = 2 ** 28;

/** FNV-1a, to tell apart files that are all called detector.tflite. */
function fingerprintOf(bytes) {
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

export class Detector {
  #model;

  static async open(file) {
    if (file.size > MAX_BYTES) throw new Error(`is over ${MAX_BYTES >> 20} MiB, which is too large for this page`);
    const bytes = new Uint8Array(await file.arrayBuffer());
    const spec = readSpec(bytes);
    const runtime = await (getGlobalLiteRtPromise() ?? loadLiteRt("wasm/"));
    let detector;
    try {
      detector = new Detector(spec, fingerprintOf(bytes), await runtime.loadAndCompile(bytes, { accelerator: "wasm" }));
      await detector.step(new Float32Array(detector.chunkSamples), new Float32Array(spec.state_size));
    } catch (error) {
      detector?.close();
      throw new Error(`is damaged, or cannot run in this browser (${error.message})`);
    }
    return detector;
  }

  constructor(spec, fingerprint, model) {
    this.spec = spec;
    this.fingerprint = fingerprint;
    this.chunkSamples = spec.chunk_frames * spec.frame_samples;
    this.#model = model;
  }

  /** The `stream` signature: a chunk and a state to `scores`, row by row, and the next `state`. */
  async step(waveform, state) {
    const arrays = { waveform, state, thresholds: Float32Array.from(this.spec.thresholds) };
    const inputs = Object.fromEntries(
      Object.entries(arrays).map(([name, array]) => [name, new Tensor(array, [array.length])]),
    );
    let outputs = {};
    try {
      outputs = await this.#model.run("stream", inputs);
      return { scores: outputs.scores.toTypedArray(), state: outputs.next_state.toTypedArray() };
    } finally {
      for (const tensor of [inputs, outputs].flatMap(Object.values)) tensor.delete();
    }
  }

  close() {
    this.#model.delete();
  }
}
