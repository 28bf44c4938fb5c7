/** A growing sequence of float32 values, which remembers the last push and `keep` values before it. */
export class Series {
  length = 0;
  #values = new Float32Array(1024);
  #first = 0;
  #keep;

  constructor(keep = Infinity) {
    this.#keep = keep;
  }

  push(values) {
    if (this.length + values.length - this.#first > this.#values.length) {
      const first = Math.max(this.#first, this.length - this.#keep);
      const kept = this.#values.subarray(first - this.#first, this.length - this.#first);
      this.#values = new Float32Array(2 * (kept.length + values.length));
      this.#values.set(kept);
      this.#first = first;
    }
    this.#values.set(values, this.length - this.#first);
    this.length += values.length;
  }

  /** A view that begins at a value which is remembered. */
  from(index) {
    return this.#values.subarray(index - this.#first);
  }

  /** Zero where there is no value. */
  at(index) {
    return this.#values[index - this.#first] ?? 0;
  }
}
