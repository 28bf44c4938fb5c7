// A Kaiser-windowed sinc with the response of soxr's default quality, which Python uses in training and detection.
// Browsers' own resamplers roll off earlier and alias, enough to change a detector's events.
import { Series } from "./series.js";

const CUTOFF = 0.9568; // Of the lower rate's Nyquist frequency.
const REACH = 97; // To each side, in samples at the lower rate.
const BETA = 13;

const gcd = (a, b) => (b ? gcd(b, a % b) : a);
const sinc = (x) => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);
const kaiser = (x) => (Math.abs(x) < 1 ? bessel(BETA * Math.sqrt(1 - x * x)) / bessel(BETA) : 0);

function bessel(x) {
  let sum = 1;
  for (let k = 1, term = 1; k < 25; k++) sum += term *= (x * x) / (4 * k * k);
  return sum;
}

/** Changes a stream's rate, with no delay. Positions are counted in integers, so times cannot drift. */
export class Resampler {
  #up;
  #down;
  #scale;
  #reach;
  #filters = new Map();
  #input; // Begins with #reach zeros.
  #given = 0;

  constructor(fromRate, toRate) {
    [this.#up, this.#down] = [toRate, fromRate].map((rate) => rate / gcd(fromRate, toRate));
    this.#scale = Math.min(1, toRate / fromRate);
    this.#reach = Math.ceil(REACH / this.#scale);
    this.#input = new Series(2 * this.#reach);
    this.#input.push(new Float32Array(this.#reach));
  }

  /** Takes samples, and returns those of the new rate that they decide. */
  feed(samples) {
    if (this.#up === this.#down) return samples;
    this.#input.push(samples);
    return this.#until(Math.ceil(((this.#input.length - 2 * this.#reach) * this.#up) / this.#down));
  }

  /** The rest. */
  finish() {
    const total = Math.round(((this.#input.length - this.#reach) * this.#up) / this.#down);
    this.#input.push(new Float32Array(this.#reach));
    return this.#until(total);
  }

  #until(end) {
    const output = new Float32Array(Math.max(0, end - this.#given));
    for (let index = 0; index < output.length; index++) {
      const position = this.#given++ * this.#down;
      const filter = this.#filter(position % this.#up);
      const input = this.#input.from(Math.floor(position / this.#up));
      let sum = 0;
      for (let tap = 0; tap < filter.length; tap++) sum += filter[tap] * input[tap];
      output[index] = sum;
    }
    return output;
  }

  #filter(phase) {
    if (!this.#filters.has(phase)) {
      const filter = new Float32Array(2 * this.#reach + 1).map((_, tap) => {
        const distance = (tap - this.#reach - phase / this.#up) * this.#scale;
        return this.#scale * CUTOFF * sinc(CUTOFF * distance) * kaiser(distance / REACH);
      });
      this.#filters.set(phase, filter);
    }
    return this.#filters.get(phase);
  }
}
