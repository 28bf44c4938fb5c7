// Shows the server's state, and sends it each answer. Names reach the page as text, never as markup.
import { Player } from "./player.js";

const LEAD_SECONDS = 0.25; // Played on either side of a stretch.
const NUMBERED_CLASSES = 9;
const GONE = "sedadapt review has stopped. Earlier answers are safe; run it again, and open its new address";

const $ = (id) => document.getElementById(id);
const element = (tag, ...children) => {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
};
const percent = (share) => `${Math.round(100 * share)}%`;
const isBusy = () => document.body.getAttribute("aria-busy") === "true";
const isMarking = () => !$("marking").hidden;

let state;
const player = new Player((seconds) => {
  $("cursor").hidden = seconds === undefined;
  if (seconds !== undefined) place($("cursor"), [seconds, seconds]);
});

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** Puts an element of the plot over a stretch of the recording. */
function place({ style }, [from, to]) {
  const [start, end] = state.question.view;
  style.left = `${(100 * (from - start)) / (end - start)}%`;
  style.width = `${(100 * (to - from)) / (end - start)}%`;
}

async function request(address, options) {
  return fetch(address, options).catch(() => Promise.reject(new Error(GONE)));
}

/** Sends a change, or with none only asks, and shows the state that comes back. */
async function exchange(change) {
  if (change && isBusy()) return;
  document.body.setAttribute("aria-busy", true);
  let failure = change ? "Not saved: " : "";
  try {
    const options = change && { method: "POST", body: JSON.stringify({ ...change, turn: state.turn }) };
    const { error, ...next } = await (await request("state", options)).json();
    if (!error) failure = "";
    if (next.classes) await show(next);
    if (error) throw new Error(error);
    $("error").textContent = "";
  } catch (error) {
    $("error").textContent = `${failure}${error.message}.`;
    $("error").scrollIntoView({ block: "nearest" });
  } finally {
    document.body.setAttribute("aria-busy", false);
  }
}

/** Nothing changes until the next question's picture and sound are here, so an answer is always to what is shown. */
async function show(next) {
  const question = next.finished ? null : next.question;
  const isNew = question && question.id !== state?.question?.id;
  if (isNew) {
    const [picture, sound] = await Promise.all(["png", "wav"].map((kind) => request(`${question.id}.${kind}`)));
    if (!picture.ok || !sound.ok) throw new Error("another tab has moved on; reload this one");
    const [image, bytes] = await Promise.all([picture.blob(), sound.arrayBuffer()]);
    await player.load(bytes, question.clip);
    URL.revokeObjectURL($("picture").src);
    $("picture").src = URL.createObjectURL(image);
  }
  const [wasMarking, isFirst] = [isMarking(), !state];
  state = { ...next, question };
  showProgress();
  showMarking(false);
  $("asking").hidden = $("missed").hidden = !question;
  $("ending").hidden = Boolean(question);
  if (!question) return showEnding();
  if (isNew) showQuestion();
  if (isNew || wasMarking) $("title").focus();
  if (isNew && !isFirst) play(); // A browser plays nothing before the first key or tap.
}

function showQuestion() {
  const { label, recording, stretch, clip, view, ticks, slowing } = state.question;
  $("label").textContent = label;
  $("place").textContent = `${recording}, ${clock(stretch[0])} to ${clock(stretch[1])}`;
  if (slowing > 1) $("place").append(`, played ${slowing} times slower`);
  place($("picture"), clip);
  place($("stretch"), stretch);
  const times = [view[0], (view[0] + view[1]) / 2, view[1]];
  times.forEach((time, index) => {
    $("times").children[index].textContent = clip[0] - 1e-3 <= time && time <= clip[1] + 1e-3 ? clock(Math.abs(time)) : "";
  });
  $("ticks").replaceChildren(
    ...ticks.map(([hz, height]) => {
      const tick = element("span", `${hz / 1000} kHz`);
      tick.style.bottom = percent(height);
      return tick;
    }),
  );
  $("instead").hidden = state.classes.length < 2;
  $("find").hidden = state.classes.length <= NUMBERED_CLASSES;
  $("find").value = "";
  showOthers();
}

/** A class keeps its number from one question to the next. */
function showOthers() {
  const wanted = $("find").value.toLowerCase();
  const buttons = state.classes.flatMap((label, index) => {
    if (label === state.question.label || !label.toLowerCase().includes(wanted)) return [];
    const button = element("button", label);
    if (index < NUMBERED_CLASSES) {
      button.append(" ", element("kbd", index + 1));
      button.setAttribute("aria-keyshortcuts", index + 1);
    }
    button.onclick = sending({ do: "answer", verdict: "no", instead: label });
    return [button];
  });
  $("others").replaceChildren(...buttons);
}

function showProgress() {
  const { run, answers, last, precision, caveats } = state;
  $("tally").textContent = `${run} · ${answers} ${answers === 1 ? "answer" : "answers"} saved`;
  $("undo").disabled = !last;
  const words = ([label, heard]) => (heard === null ? `not sure of ${label}` : heard ? label : `not ${label}`);
  $("saved").textContent = last ? `Last saved: ${last.missed ? "a missed " : ""}${last.heard.map(words).join(", but ")}` : "";
  const rows = precision.map(({ label, checked, detections, estimate, interval: [low, high] }) => {
    const interval = `${Math.floor(100 * low)} to ${Math.ceil(100 * high)}%`;
    const figures = estimate === null ? ["–", "–"] : [percent(estimate), interval];
    return element("tr", ...[label, `${checked} of ${detections}`, ...figures].map((text) => element("td", text)));
  });
  $("precision").replaceChildren(...rows);
  $("caveats").textContent = caveats.join(" ");
}

function showEnding() {
  player.stop();
  $("ended").textContent = state.finished ? "Finished. You can close this tab." : "Nothing is left to ask about this audio.";
  $("command").textContent = state.command;
  $("apply").hidden = !state.answers;
  $("more").hidden = Boolean(state.finished);
  $("ended").focus();
}

function showMarking(on) {
  $("marking").hidden = $("selection").hidden = !on;
  $("answering").hidden = $("missed").disabled = on;
  if (!on) return;
  const { label, clip } = state.question;
  $("class").replaceChildren(...state.classes.map((name) => new Option(name, name, false, name === label)));
  for (const slider of [$("from"), $("to")]) [slider.min, slider.max] = clip;
  select(clip[0], clip[0] + 1);
  $("class").focus();
}

function selection() {
  const [start, end] = state.question.clip;
  return [$("from"), $("to")].map((slider) => Math.min(end, Math.max(start, slider.valueAsNumber))).sort((a, b) => a - b);
}

function select(from, to) {
  [$("from").value, $("to").value] = [from, to];
  for (const slider of [$("from"), $("to")]) slider.setAttribute("aria-valuetext", clock(slider.valueAsNumber));
  place($("selection"), selection());
}

function timeAt({ clientX }) {
  const [{ left, width }, [start, end]] = [$("plot").getBoundingClientRect(), state.question.view];
  return start + ((end - start) * (clientX - left)) / width;
}

function play() {
  const [[from, to], lead] = isMarking() ? [selection(), 0] : [state.question.stretch, LEAD_SECONDS];
  player.play(from - lead, to + lead);
}

/** The second half of a double click would answer a question that nobody has heard. */
const sending = (change) => (event) => event.detail > 1 || exchange(change);

for (const verdict of ["yes", "no", "unsure"]) $(verdict).onclick = sending({ do: "answer", verdict });
$("undo").onclick = () => exchange({ do: "undo" });
$("finish").onclick = () => exchange({ do: "finish" });
$("play").onclick = play;
$("play-all").onclick = () => player.play(...state.question.clip);
$("missed").onclick = () => isBusy() || showMarking(true);
$("cancel").onclick = () => {
  showMarking(false);
  $("title").focus();
};
$("find").oninput = showOthers;
$("from").oninput = () => select($("from").value, Math.max($("from").value, $("to").value));
$("to").oninput = () => select(Math.min($("from").value, $("to").value), $("to").value);
$("marking").onsubmit = (event) => {
  event.preventDefault();
  exchange({ do: "missed", label: $("class").value, stretch: selection() });
};
$("plot").onpointerdown = (down) => {
  if (!isMarking()) return;
  $("plot").setPointerCapture(down.pointerId);
  $("plot").onpointermove = (move) => select(...[down, move].map(timeAt).sort((a, b) => a - b));
};
$("plot").onlostpointercapture = () => ($("plot").onpointermove = null);
$("plot").onclick = (event) => {
  const [start, end] = state.question.clip;
  isMarking() ? play() : player.play(Math.min(Math.max(start, timeAt(event)), end), end);
};

document.onkeydown = (event) => {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === $("find")) {
    if (event.key === "Enter") $("others").firstChild?.focus();
    if (event.key === "Escape") $("title").focus();
    return event.key === "Enter" ? event.preventDefault() : undefined;
  }
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  const isOwn = target.matches("button") ? ["space", "enter"].includes(key) : target.matches("select") && !["enter", "escape"].includes(key);
  if (isOwn) return;
  const visible = [...document.querySelectorAll("[aria-keyshortcuts]")].filter((each) => each.offsetParent);
  const button = visible.find((each) => each.getAttribute("aria-keyshortcuts").toLowerCase() === key);
  if (!button && !(key === "/" && $("find").offsetParent)) return;
  event.preventDefault();
  if (!event.repeat) button ? button.click() : $("find").focus();
};

exchange();
