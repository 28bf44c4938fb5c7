// Plays the open recording, or one event of it.
import { Resampler } from "./resampler.js";
import { LOWEST_RATE, wavOf } from "./wav.js";

export class Player {
  #audio;
  #event;

  /** `onMove` is called whenever `seconds` has changed. */
  constructor(audio, onMove) {
    this.#audio = audio;
    const moved = () => {
      if (audio.currentTime >= this.#event?.offset) {
        this.pause();
        audio.currentTime = this.#event.offset;
        this.#event = undefined;
      }
      onMove();
    };
    const follow = () => audio.paused || (moved(), requestAnimationFrame(follow));
    audio.onplay = follow;
    audio.ontimeupdate = moved; // A hidden tab gets no animation frames.
    audio.onseeking = () => {
      if (Math.abs(audio.currentTime - this.#event?.onset) > 0.05) this.#event = undefined; // The user went elsewhere.
      onMove();
    };
  }

  get isOpen() {
    return !this.#audio.hidden;
  }

  get seconds() {
    return this.#audio.currentTime;
  }

  open(file, { samples, sampleRate }) {
    const raised = () => wavOf(new Resampler(sampleRate, LOWEST_RATE).feed(samples), LOWEST_RATE);
    this.#audio.src = URL.createObjectURL(sampleRate < LOWEST_RATE ? raised() : file);
    this.#audio.hidden = false;
  }

  close() {
    URL.revokeObjectURL(this.#audio.src);
    this.#audio.removeAttribute("src");
    this.#audio.load();
    [this.#audio.hidden, this.#event] = [true, undefined];
  }

  play(event) {
    this.#event = event;
    this.#audio.currentTime = event.onset;
    this.#audio.play().catch(() => {}); // It rejects when a pause comes first.
  }

  pause() {
    this.#audio.pause();
  }
}
