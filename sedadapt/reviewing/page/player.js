// Plays parts of one clip, and stops exactly at their ends.

export class Player {
  #context;
  #buffer;
  #clip;
  #source;
  #onMove;

  /** `onMove` is told the time being played, and undefined when nothing is. */
  constructor(onMove) {
    this.#onMove = onMove;
  }

  /** Takes a WAV file's bytes, and the times in its recording at which it starts and ends. It may be slowed down. */
  async load(bytes, clip) {
    this.stop();
    [this.#buffer, this.#clip] = [await new OfflineAudioContext(1, 1, 48000).decodeAudioData(bytes), clip];
  }

  play(from, to) {
    this.stop();
    const context = (this.#context ??= new AudioContext());
    const [start, end] = this.#clip;
    const [first, slowing, began] = [Math.max(from, start), this.#buffer.duration / (end - start), context.currentTime];
    const source = (this.#source = new AudioBufferSourceNode(context, { buffer: this.#buffer }));
    source.connect(context.destination);
    source.onended = () => source === this.#source && this.stop();
    source.start(0, (first - start) * slowing, (Math.min(to, end) - first) * slowing);
    context.resume();
    const move = () => {
      if (source !== this.#source) return;
      this.#onMove(first + (context.currentTime - began) / slowing);
      requestAnimationFrame(move);
    };
    move();
  }

  stop() {
    this.#source?.stop();
    this.#source = undefined;
    this.#onMove();
  }
}
