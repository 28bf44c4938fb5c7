// A detector's classes and timing, from the metadata that docs/deploying.md describes.

const FORMAT_VERSION = 1;
const MAX_CLASSES = 500;
const RANGES = {
  sample_rate: [1e3, 1e6],
  frame_samples: [1, 1e6],
  chunk_frames: [1, 1e4],
  delay_frames: [0, 1e4],
  state_size: [1, 2 ** 24],
};

const text = (bytes) => new TextDecoder().decode(bytes);

/** The metadata of a .tflite file's bytes. An error's message is to follow the file's name. */
export function readSpec(bytes) {
  if (text(bytes.subarray(4, 8)) !== "TFL3") throw new Error("is not a .tflite file");
  let spec;
  try {
    spec = metadata(bytes);
  } catch {
    throw new Error("is damaged");
  }
  if (!spec) throw new Error("was not exported by sedadapt: it has no class names or timing");
  if (spec.format_version !== FORMAT_VERSION) {
    throw new Error(`has format version ${spec.format_version}; this page reads ${FORMAT_VERSION}`);
  }
  if (!isSound(spec)) throw new Error("has damaged metadata");
  if (spec.classes.length > MAX_CLASSES) {
    throw new Error(`has ${spec.classes.length} classes; this page shows at most ${MAX_CLASSES}`);
  }
  return spec;
}

function isSound({ classes, thresholds, ...sizes }) {
  return (
    Object.entries(RANGES).every(
      ([name, [least, most]]) => Number.isInteger(sizes[name]) && least <= sizes[name] && sizes[name] <= most,
    ) &&
    [classes, thresholds].every((list) => Array.isArray(list) && list.length === classes.length) &&
    classes.every((name) => typeof name === "string") &&
    thresholds.every((value) => typeof value === "number" && 0 <= value && value <= 1)
  );
}

/** Walks the flatbuffer from Model.metadata to the JSON in Model.buffers. */
function metadata(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const word = (at) => view.getUint32(at, true);
  const follow = (at) => at + word(at);
  const field = (table, index) => {
    const layout = table - view.getInt32(table, true);
    const slot = 4 + 2 * index;
    const offset = slot < view.getUint16(layout, true) ? view.getUint16(layout + slot, true) : 0;
    return offset && table + offset;
  };
  const length = (vector) => vector && word(follow(vector));
  const item = (vector, index) => follow(follow(vector) + 4 + 4 * index);
  const string = (vector) => text(bytes.subarray(follow(vector) + 4).subarray(0, length(vector)));

  const [buffers, entries] = [4, 6].map((index) => field(follow(0), index));
  for (let index = 0; index < Math.min(length(entries), 1000); index++) {
    const entry = item(entries, index);
    if (string(field(entry, 0)) === "sedadapt") {
      return JSON.parse(string(field(item(buffers, word(field(entry, 1))), 0)));
    }
  }
}
