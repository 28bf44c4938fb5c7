// One recording on its way through a detector: audio in pieces of any size, to scores, to events.
import { Resampler } from "./resampler.js";
import { Series } from "./series.js";

export class Recording {
  samples = 0;
  frames = 0;
  finished = false;
  #detector;
  #resampler;
  #chunk;
  #state;
  #scores = new Series();
  #rows = 0;
  #tracks;

  /** Audio will come at `sampleRate`. The last `keepSeconds` of it stay in `audio`, at the detector's rate. */
  constructor(detector, { name, sampleRate, keepSeconds = Infinity }) {
    this.name = name;
    this.sampleRate = sampleRate;
    this.spec = detector.spec;
    this.audio = new Series(keepSeconds * this.spec.sample_rate);
    this.#resampler = new Resampler(sampleRate, this.spec.sample_rate);
    this.#detector = detector;
    this.#chunk = new Float32Array(detector.chunkSamples);
    this.#state = new Float32Array(this.spec.state_size);
    this.#tracks = this.spec.classes.map(() => ({}));
  }

  get seconds() {
    return this.samples / this.spec.sample_rate;
  }

  /** Takes mono samples. A call must end before the next begins. */
  feed(samples) {
    return this.#take(this.#resampler.feed(samples));
  }

  /** Decides the last frames, and ends open events where the audio ends. */
  async finish() {
    await this.#take(this.#resampler.finish());
    const frames = Math.ceil(this.samples / this.spec.frame_samples);
    this.#chunk.fill(0, this.samples % this.#chunk.length);
    for (; this.frames < frames; this.#chunk.fill(0)) await this.#step(frames);
    this.finished = true;
  }

  score(frame, column) {
    return this.#scores.at((frame + this.spec.delay_frames) * this.spec.classes.length + column);
  }

  /** The events so far, in order. Scores are kept, so other thresholds apply to the whole recording at once. */
  events(thresholds) {
    const { classes, frame_samples, sample_rate } = this.spec;
    const seconds = (frame) => Math.min(frame * frame_samples, this.samples) / sample_rate;
    const events = classes.flatMap((label, column) =>
      this.#runs(column, Math.fround(thresholds[column])).map(({ first, end, peak }) => ({
        onset: seconds(first),
        offset: seconds(end),
        label,
        column,
        confidence: peak,
        open: end === this.frames && !this.finished,
      })),
    );
    return events.sort((a, b) => a.onset - b.onset || a.offset - b.offset || (a.label < b.label ? -1 : 1));
  }

  async #take(samples) {
    this.audio.push(samples);
    while (samples.length) {
      const filled = this.samples % this.#chunk.length;
      const piece = samples.subarray(0, this.#chunk.length - filled);
      this.#chunk.set(piece, filled);
      this.samples += piece.length;
      samples = samples.subarray(piece.length);
      if (filled + piece.length === this.#chunk.length) await this.#step();
    }
  }

  async #step(mostFrames = Infinity) {
    const { scores, state } = await this.#detector.step(this.#chunk, this.#state);
    this.#state = state;
    this.#scores.push(scores);
    this.#rows += this.spec.chunk_frames;
    this.frames = Math.max(0, Math.min(this.#rows - this.spec.delay_frames, mostFrames));
  }

  /** A class's runs of frames above a threshold. While that stays the same, only new frames are read. */
  #runs(column, threshold) {
    const track = this.#tracks[column];
    if (track.threshold !== threshold) Object.assign(track, { threshold, frame: 0, runs: [] });
    for (; track.frame < this.frames; track.frame++) {
      const score = this.score(track.frame, column);
      if (!(score > threshold)) continue;
      if (track.runs.at(-1)?.end !== track.frame) track.runs.push({ first: track.frame, peak: score });
      const run = track.runs.at(-1);
      run.end = track.frame + 1;
      run.peak = Math.max(run.peak, score);
    }
    return track.runs;
  }
}
