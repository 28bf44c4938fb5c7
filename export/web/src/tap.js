// Runs on the audio thread, and hands the microphone's samples to the page in blocks.

const BLOCK_SAMPLES = 1024;
const SILENCE = new Float32Array(128);

class Tap extends AudioWorkletProcessor {
  #block = new Float32Array(BLOCK_SAMPLES);
  #filled = 0;

  /** A muted microphone may give no input at all, while time goes on. */
  process([[samples = SILENCE]]) {
    for (const sample of samples) {
      this.#block[this.#filled++] = sample;
      if (this.#filled === BLOCK_SAMPLES) {
        this.port.postMessage(this.#block);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("tap", Tap);
