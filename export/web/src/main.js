// The page: what is open, what is running, and the controls.
import { decode } from "./decode.js";
import { Detector } from "./detector.js";
import { $, clock } from "./dom.js";
import { showEvents } from "./list.js";
import { listen } from "./microphone.js";
import { Recording } from "./recording.js";
import { VIEW_SECONDS } from "./spectrogram.js";
import { eventTable } from "./table.js";
import { Timeline } from "./timeline.js";

const WORK_MILLISECONDS = 100;
const PIECE_SAMPLES = 8192;

const player = $("#player");
let detector, timeline, recording;
let audioFile; // What `recording` is of or, with no detector yet, will be. None for the microphone.
let job; // The AbortController of what is running.
let unsaved = false; // Whether `recording` is from the microphone and has not been downloaded.
let drawing = false;

const events = () => recording?.events(timeline.thresholds) ?? [];
const wouldLoseEvents = () => unsaved && events().length > 0;
const mayDiscard = () => !wouldLoseEvents() || confirm("Discard the microphone's events? They are not downloaded.");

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
    $("#status").textContent = recording ? `${recording.name}, ${clock(recording.seconds)}` : "";
    update();
  }
}

function begin(next, file) {
  [recording, audioFile, unsaved] = [next, file, Boolean(next && !file)];
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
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
    $("#detector").textContent = `${name} · ${count} · ${sample_rate / 1000} kHz`;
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
      player.src = URL.createObjectURL(file);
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

function hear() {
  return run("Microphone", "Waiting for the microphone…", async (signal) => {
    let heard;
    try {
      for await (const { samples, sampleRate } of listen(signal)) {
        if (!heard) {
          const name = `microphone-${new Date().toISOString().replace(/[-:]/g, "")}`;
          begin((heard = new Recording(detector, { name, sampleRate, keepSeconds: VIEW_SECONDS + 1 })));
          $("#status").textContent = "Listening";
          update();
        }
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
  const table = new Blob([eventTable(recording.name, events())], { type: "text/tab-separated-values" });
  const name = audioFile ? recording.name.replace(/\.[^.]*$/, "") : recording.name;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(table) });
  link.download = `${name}.events.tsv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  unsaved &&= !recording.finished;
}

function play({ onset }) {
  player.currentTime = onset;
  player.play().catch(() => {}); // It rejects when a pause comes first.
}

/** Brings the controls and the list up to date. */
function update() {
  const playable = player.hasAttribute("src");
  document.body.ariaBusy = Boolean(job);
  document.body.classList.toggle("ready", Boolean(detector));
  $("#stop").hidden = !job;
  $("#listen").hidden = Boolean(job);
  for (const button of document.querySelectorAll("[data-opens]")) button.disabled = Boolean(job);
  $("#download").disabled = !recording || Boolean(audioFile && !recording.finished);
  player.hidden = !playable;
  showEvents(events(), { live: !audioFile, onPick: playable && play });
  draw();
}

function draw() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    timeline?.draw(recording, player.hidden ? (recording?.seconds ?? 0) : player.currentTime);
    if (!player.paused) draw();
  });
}

function chosen(input) {
  const files = [...input.files];
  input.value = "";
  return files;
}

for (const button of document.querySelectorAll("[data-opens]")) button.onclick = () => $(button.dataset.opens).click();
$("#detector-file").onchange = ({ target }) => openFiles(chosen(target), []);
$("#audio-file").onchange = ({ target }) => openFiles([], chosen(target));
$("#listen").onclick = () => mayDiscard() && hear();
$("#stop").onclick = () => job.abort();
$("#download").onclick = download;
player.onplay = player.onseeking = player.ontimeupdate = draw;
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
if (HAS_DETECTOR) openDetector("detector.tflite", async () => (await fetch("detector.tflite")).blob());
