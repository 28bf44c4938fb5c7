// A scrolling spectrogram on the mel scale. It is for the eye only: the detector has its own front end.
import { interpolateMagma } from "d3-scale-chromatic";
import rfft from "fourier-transform";

export const VIEW_SECONDS = 10;
const WINDOW_SECONDS = 0.032;
const [FLOOR_DB, CEILING_DB] = [-95, -20];
const COLOURS = Array.from({ length: 256 }, (_, level) =>
  interpolateMagma(level / 255)
    .match(/\w\w/g)
    .map((hex) => parseInt(hex, 16))
    .concat(255),
);

const mel = (hz) => Math.log1p(hz / 700);

/** How far up the picture a frequency is, from 0 to 1. */
export const heightOf = (hz, sampleRate) => mel(hz) / mel(sampleRate / 2);

export class Spectrogram {
  #context;
  #recording;
  #hop;
  #window;
  #edges;
  #first = 0;
  #end = 0;

  constructor(canvas, recording) {
    const rate = recording.spec.sample_rate;
    const size = 2 ** Math.round(Math.log2(WINDOW_SECONDS * rate));
    this.#context = canvas.getContext("2d");
    this.#context.reset();
    this.#recording = recording;
    this.#hop = (VIEW_SECONDS * rate) / canvas.width;
    this.#window = Float64Array.from({ length: size }, (_, index) => 1 - Math.cos((2 * Math.PI * index) / size));
    this.#edges = Array.from({ length: canvas.height + 1 }, (_, row) =>
      Math.floor((700 * Math.expm1((mel(rate / 2) * row) / canvas.height) * size) / rate),
    );
  }

  /** Shows the view that begins at a time. Columns that are on the canvas already are moved, not computed again. */
  draw(startSeconds) {
    const [context, { canvas }, { samples, spec }] = [this.#context, this.#context, this.#recording];
    const first = Math.round((startSeconds * spec.sample_rate) / this.#hop);
    const end = Math.min(first + canvas.width, Math.floor((samples - this.#window.length / 2) / this.#hop));
    context.globalCompositeOperation = "copy";
    context.drawImage(canvas, this.#first - first, 0);
    this.#paint(first, Math.min(this.#first, end), first);
    this.#paint(Math.max(this.#end, first), end, first);
    [this.#first, this.#end] = [first, end];
  }

  #paint(from, to, first) {
    if (from >= to) return;
    const [{ height }, edges, { audio }] = [this.#context.canvas, this.#edges, this.#recording];
    const image = new ImageData(to - from, height);
    for (let column = from; column < to; column++) {
      const start = Math.round(column * this.#hop) - this.#window.length / 2;
      const spectrum = rfft(this.#window.map((weight, at) => (start + at < 0 ? 0 : weight * audio.at(start + at))));
      for (let row = 0; row < height; row++) {
        let peak = spectrum[edges[row]];
        for (let bin = edges[row] + 1; bin < edges[row + 1]; bin++) peak = Math.max(peak, spectrum[bin]);
        const level = (20 * Math.log10(peak) - FLOOR_DB) / (CEILING_DB - FLOOR_DB);
        const colour = COLOURS[Math.round(255 * Math.min(1, level))] ?? COLOURS[0];
        image.data.set(colour, 4 * ((height - 1 - row) * image.width + column - from));
      }
    }
    this.#context.putImageData(image, from - first, 0);
  }
}
