// The page: what is open, what is running, and the controls.
import { decode } from "./decode.js";
import { Detector } from "./detector.js";
import { $, clock } from "./dom.js";
import { showEvents } from "./list.js";
import { listen } from "./microphone.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { VIEW_SECONDS } from "./spectrogram.js";
import { eventTable } from "./table.js";
import { Timeline } from "./timeline.js";

const WORK_MILLISECONDS = 100;
const PIECE_SAMPLES = 8192;
const SLIP_SECONDS = 1; // Listening that stops sooner was a slip of the finger, and replaces nothing.
const MUTED = "Microphone: is muted or gives only silence; check its switch and the system's sound settings";

const player = new Player($("#player"), draw);
let detector, timeline, recording;
let audioFile; // What `recording` is of or, with no detector yet, will be. None for the microphone.
let job; // The AbortController of what is running.
let hadEvents; // Whether the list has ever held an event of `recording`.
let downloaded; // The table of `recording` that was downloaded last.
let drawing = false;

const events = () => recording?.events(timeline.thresholds) ?? [];
const table = () => eventTable(recording.name, events());
const mayDiscard = () => !wouldLoseEvents() || confirm("Discard the microphone's events? They are not downloaded.");
const kilohertz = (rate) => `${rate / 1000} kHz`;

/** An empty list may be the sliders' doing, and moving them back would fill it. */
function wouldLoseEvents() {
  if (!recording || audioFile) return false;
  return downloaded ? downloaded !== table() : hadEvents || timeline.moved;
}

function describe({ name, seconds, sampleRate, spec }) {
  const isDull = sampleRate < spec.sample_rate;
  const note = isDull ? `; at ${kilohertz(sampleRate)}, it may lack high sounds that the detector knows` : "";
  return `${name}, ${clock(seconds)}${note}`;
}

function report(message) {
  $("#error").textContent = message;
}

/** Runs one job at a time, and reports its failure under `name`. Returns whether it succeeded. */
async function run(name, status, work) {
  job = new AbortController();
  $("#status").textContent = status;
  report("");
  update();
  try {
    await work(job.signal);
    return true;
  } catch (error) {
    if (error !== job.signal.reason) report(`${name}: ${error.message}`);
    return false;
  } finally {
    job = undefined;
    $("#status").textContent = recording ? describe(recording) : "";
    update();
  }
}

function begin(next, file) {
  [recording, audioFile, hadEvents, downloaded] = [next, file, false, undefined];
  player.close();
}

function openDetector(name, getFile) {
  return run(name, `Opening ${name}…`, async () => {
    const opened = await Detector.open(await getFile());
    detector?.close();
    detector = opened;
    timeline = new Timeline(detector.spec, update);
    begin(undefined, audioFile);
    const { classes, sample_rate } = detector.spec;
    const count = `${classes.length} ${classes.length === 1 ? "class" : "classes"}`;
    const named = `${name} · ${detector.fingerprint}`;
    $("#detector").textContent = `${named} · ${count} · ${kilohertz(sample_rate)}`;
    document.title = `${named} · sedadapt`;
  });
}

function scan(file) {
  return run(file.name, `Reading ${file.name}…`, async (signal) => {
    const { samples, sampleRate } = await decode(file);
    signal.throwIfAborted();
    begin(new Recording(detector, { name: file.name, sampleRate }), file);
    try {
      for (let first = 0, rested = performance.now(); first < samples.length; first += PIECE_SAMPLES) {
        await recording.feed(samples.subarray(first, first + PIECE_SAMPLES));
        if (performance.now() - rested < WORK_MILLISECONDS) continue;
        $("#status").textContent = `${file.name}: ${Math.floor((100 * first) / samples.length)}%`;
        update();
        await rest();
        signal.throwIfAborted();
        rested = performance.now();
      }
      await recording.finish();
      player.open(file, { samples, sampleRate });
    } finally {
      if (!recording.finished) begin(); // A part's events would pass for the whole file's.
    }
  });
}

/** Lets the browser paint and take input. Unlike a timer, a message is not slowed in a hidden tab. */
function rest() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve));
}

const microphoneName = () => `microphone-${new Date().toISOString().replace(/[-:]/g, "")}`;

function hear() {
  return run("Microphone", "Waiting for the microphone…", async (signal) => {
    const onMuted = (muted) => {
      $("#status").textContent = muted ? "Muted" : "Listening";
      report(muted ? MUTED : "");
    };
    let heard;
    player.pause();
    try {
      for await (const { samples, sampleRate } of listen(signal, onMuted)) {
        heard ??= new Recording(detector, { name: microphoneName(), sampleRate, keepSeconds: VIEW_SECONDS + 1 });
        if (recording !== heard && (!recording || heard.seconds >= SLIP_SECONDS)) begin(heard);
        const { frames } = heard;
        await heard.feed(samples);
        heard.frames > frames ? update() : draw();
      }
    } finally {
      await heard?.finish();
    }
  });
}

async function openFiles(detectors, sounds) {
  if (!detectors.length && !sounds.length) return;
  if (job) return report("Press Stop before opening another file.");
  if (detectors.length > 1 || sounds.length > 1) return report("Open one detector and one recording at a time.");
  if (!mayDiscard()) return;
  if (detectors.length && !(await openDetector(detectors[0].name, () => detectors[0]))) return;
  const sound = sounds[0] ?? audioFile;
  if (detector && sound) await scan(sound);
  else if (sound) $("#status").textContent = `Now open a detector to run on ${(audioFile = sound).name}.`;
}

function download() {
  downloaded = table();
  const file = new Blob([downloaded], { type: "text/tab-separated-values" });
  const name = audioFile ? recording.name.replace(/\.[^.]*$/, "") : recording.name;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file) });
  link.download = `${name}.events.tsv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Brings the controls and the list up to date. A control that goes away hands the focus to Listen or Stop. */
function update() {
  const [focused, found] = [document.activeElement, events()];
  hadEvents ||= found.length > 0;
  document.body.setAttribute("aria-busy", Boolean(job));
  document.body.classList.toggle("ready", Boolean(detector));
  $("#stop").hidden = !job;
  $("#listen").hidden = Boolean(job);
  // Unlike `disabled`, these keep the focus.
  for (const button of document.querySelectorAll("[data-opens]")) button.setAttribute("aria-disabled", Boolean(job));
  $("#reset").setAttribute("aria-disabled", !timeline?.moved);
  $("#download").disabled = !recording || Boolean(audioFile && !recording.finished);
  showEvents(found, { live: !audioFile, onPick: player.isOpen && ((event) => player.play(event)) });
  if (focused.disabled || !focused.getClientRects().length) $(job ? "#stop" : "#listen").focus();
  draw();
}

function draw() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    timeline?.draw(recording, player.isOpen ? player.seconds : (recording?.seconds ?? 0));
  });
}

function chosen(input) {
  const files = [...input.files];
  input.value = "";
  return files;
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => job || $(button.dataset.opens).click();
}
$("#detector-file").onchange = ({ target }) => openFiles(chosen(target), []);
$("#audio-file").onchange = ({ target }) => openFiles([], chosen(target));
$("#listen").onclick = ({ detail }) => detail < 2 && mayDiscard() && hear(); // Not the end of a double tap on Stop.
$("#reset").onclick = () => timeline.reset();
$("#stop").onclick = () => job.abort();
$("#download").onclick = download;
window.onbeforeunload = (event) => void (wouldLoseEvents() && event.preventDefault());
document.ondragover = document.ondragleave = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
};
document.ondrop = (event) => {
  document.ondragleave(event);
  const files = [...event.dataTransfer.files];
  const detectors = files.filter(({ name }) => /\.tflite$/i.test(name));
  openFiles(
    detectors,
    files.filter((file) => !detectors.includes(file)),
  );
};

update();
if (DETECTOR_NAME) openDetector(DETECTOR_NAME, async () => (await fetch("detector.tflite")).blob());
