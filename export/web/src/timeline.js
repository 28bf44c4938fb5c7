// The spectrogram and, under it on the same time axis, each class's scores and threshold.
import { $, clock, colourOf, fromTemplate } from "./dom.js";
import { heightOf, Spectrogram, VIEW_SECONDS } from "./spectrogram.js";

const TICK_SECONDS = 2;

const percent = (fraction) => `${100 * fraction}%`;

function tick(text, side, fraction) {
  const label = Object.assign(document.createElement("span"), { textContent: text });
  label.style[side] = percent(fraction);
  return label;
}

export class Timeline {
  #lanes;
  #spectrogram;
  #recording;

  /** `onChange` is called when a slider has changed `thresholds`. */
  constructor(spec, onChange) {
    this.thresholds = [...spec.thresholds];
    this.#lanes = spec.classes.map((name, column) => {
      const lane = fromTemplate("#lane");
      const [slider, value] = [$("input", lane), $(".threshold output", lane)];
      lane.style.setProperty("--colour", colourOf(column));
      $(".name", lane).textContent = $(".name", lane).title = name;
      slider.setAttribute("aria-label", `Threshold for ${name}`);
      const set = (threshold) => {
        slider.value = this.thresholds[column] = threshold;
        value.textContent = threshold.toFixed(2);
        lane.style.setProperty("--threshold", percent(threshold));
      };
      set(spec.thresholds[column]);
      slider.oninput = () => {
        set(slider.valueAsNumber);
        onChange();
      };
      return lane;
    });
    $("#lanes").replaceChildren(...this.#lanes);
    const marks = [1 / 16, 1 / 4, 5 / 8].map((part) => Number(((part * spec.sample_rate) / 2).toPrecision(1)));
    $("#frequencies").replaceChildren(
      ...marks.map((hz) => tick(`${hz / 1000} kHz`, "bottom", heightOf(hz, spec.sample_rate))),
    );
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
