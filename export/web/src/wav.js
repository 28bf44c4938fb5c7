// What browsers leave undone with WAV files.

export const LOWEST_RATE = 8000; // That every browser decodes and plays.

const MOST_CHUNKS = 1000;

/** Where a chunk's content starts in a WAV file's bytes, and the size that it states. Nothing for other files. */
function chunk(bytes, name) {
  const view = new DataView(bytes);
  const tag = (at) => String.fromCharCode(...new Uint8Array(bytes.slice(at, at + 4)));
  if (tag(0) !== "RIFF" || tag(8) !== "WAVE") return;
  for (let at = 12, count = 0; at + 8 <= bytes.byteLength && count < MOST_CHUNKS; count++) {
    const size = view.getUint32(at + 4, true);
    if (tag(at) === name) return { start: at + 8, size };
    at += 8 + size + (size % 2);
  }
}

/** Browsers decode what is left of a WAV without a word. An unfinished one states a size near 2 or 4 GiB. */
export function requireWholeWav(bytes) {
  const { start, size } = chunk(bytes, "data") ?? {};
  const present = bytes.byteLength - start;
  if (size > present && (-size & 0x7fffffff) > 2 ** 16) {
    throw new Error(`is truncated: expected ${size} bytes of audio, found ${present}`);
  }
}

/** Makes a WAV state another rate, and leaves its samples as they are. Returns whether it is a WAV. */
export function restateRate(bytes, rate) {
  const [format, view] = [chunk(bytes, "fmt "), new DataView(bytes)];
  if (!format) return false;
  view.setUint32(format.start + 4, rate, true);
  view.setUint32(format.start + 8, rate * view.getUint16(format.start + 12, true), true);
  return true;
}

/** A file of mono float32 samples. */
export function wavOf(samples, rate) {
  const words = (...values) => Uint32Array.from(values);
  const format = [Uint16Array.of(3, 1), words(rate, 4 * rate), Uint16Array.of(4, 32)];
  const size = samples.byteLength;
  const parts = ["RIFF", words(36 + size), "WAVEfmt ", words(16), ...format, "data", words(size), samples];
  return new Blob(parts, { type: "audio/wav" });
}
