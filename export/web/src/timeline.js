// The spectrogram and, under it on the same time axis, each class's scores and threshold.
import { $, clock, colourOf, fromTemplate } from "./dom.js";
import { heightOf, Spectrogram, VIEW_SECONDS } from "./spectrogram.js";

const TICK_SECONDS = 2;

const percent = (fraction) => `${100 * fraction}%`;

/** Two decimals, or as many more as it takes to give the same float32, and so the same events. */
function exactly(threshold) {
  let decimals = 2;
  while (decimals < 20 && Math.fround(threshold.toFixed(decimals)) !== Math.fround(threshold)) decimals++;
  return threshold.toFixed(decimals);
}

function tick(text, side, fraction) {
  const label = Object.assign(document.createElement("span"), { textContent: text });
  label.style[side] = percent(fraction);
  return label;
}

export class Timeline {
  #own;
  #onChange;
  #lanes;
  #spectrogram;
  #recording;

  /** `onChange` is called when a slider has changed `thresholds`. */
  constructor(spec, onChange) {
    [this.#own, this.#onChange, this.thresholds] = [spec.thresholds, onChange, []];
    this.#lanes = spec.classes.map((name, column) => {
      const lane = fromTemplate("#lane");
      lane.style.setProperty("--colour", colourOf(column));
      $(".name", lane).textContent = $(".name", lane).title = name;
      const slider = $("input", lane);
      slider.setAttribute("aria-label", `Threshold for ${name}`);
      slider.value = this.#own[column];
      const home = slider.value; // The nearest step stands for the detector's own threshold.
      slider.oninput = () => {
        this.#set(column, slider.value === home ? this.#own[column] : slider.valueAsNumber);
        onChange();
      };
      return lane;
    });
    this.#own.forEach((threshold, column) => this.#set(column, threshold));
    $("#lanes").replaceChildren(...this.#lanes);
    const marks = [1 / 16, 1 / 4, 5 / 8].map((part) => Number(((part * spec.sample_rate) / 2).toPrecision(1)));
    $("#frequencies").replaceChildren(
      ...marks.map((hz) => tick(`${hz / 1000} kHz`, "bottom", heightOf(hz, spec.sample_rate))),
    );
  }

  /** Whether any threshold differs from the detector's own. */
  get moved() {
    return this.thresholds.some((threshold, column) => threshold !== this.#own[column]);
  }

  reset() {
    this.#own.forEach((threshold, column) => this.#set(column, threshold));
    this.#onChange();
  }

  #set(column, threshold) {
    const lane = this.#lanes[column];
    $("input", lane).value = this.thresholds[column] = threshold;
    $("input", lane).setAttribute("aria-valuetext", exactly(threshold));
    $(".threshold output", lane).textContent = exactly(threshold);
    lane.style.setProperty("--threshold", percent(threshold));
  }

  /** Shows a recording, or none, around a time. */
  draw(recording, seconds) {
    if (recording !== this.#recording) this.#spectrogram = recording && new Spectrogram($("#spectrogram"), recording);
    this.#recording = recording;
    const start = Math.max(0, Math.min(seconds - VIEW_SECONDS / 2, (recording?.seconds ?? 0) - VIEW_SECONDS));
    const across = (time) => (time - start) / VIEW_SECONDS;
    const times = Array.from(
      { length: VIEW_SECONDS / TICK_SECONDS },
      (_, index) => (Math.ceil(start / TICK_SECONDS) + index) * TICK_SECONDS,
    );
    $("#times").replaceChildren(...times.map((time) => tick(clock(time), "left", across(time))));
    $("#timeline").style.setProperty("--cursor", percent(across(seconds)));
    $("#timeline").classList.toggle("empty", !recording);
    this.#spectrogram?.draw(start);
    this.#lanes.forEach((lane, column) => this.#drawLane(lane, column, start, seconds));
  }

  #drawLane(lane, column, start, seconds) {
    const [recording, canvas, threshold] = [this.#recording, $("canvas", lane), this.thresholds[column]];
    const [context, { width, height }] = [canvas.getContext("2d"), canvas];
    const rate = recording ? recording.spec.sample_rate / recording.spec.frame_samples : 0;
    const frames = recording?.frames ?? 0;
    const [below, above] = [new Path2D(), new Path2D()];
    for (let frame = Math.floor(start * rate); frame < Math.min(frames, (start + VIEW_SECONDS) * rate); frame++) {
      const score = recording.score(frame, column);
      const [left, right] = [frame, frame + 1].map((edge) => ((edge / rate - start) / VIEW_SECONDS) * width);
      (score > threshold ? above : below).rect(left, height, right - left, -score * height);
    }
    context.clearRect(0, 0, width, height);
    context.fillStyle = `${colourOf(column)}50`;
    context.fill(below);
    context.fillStyle = colourOf(column);
    context.fill(above);
    const now = frames ? recording.score(Math.min(frames - 1, Math.floor(seconds * rate + 1e-3)), column) : 0;
    $(".score", lane).textContent = frames ? now.toFixed(2) : "";
    lane.classList.toggle("on", now > threshold);
  }
}
