// The list of events.
import { $, clock, colourOf, fromTemplate } from "./dom.js";

const MOST_ROWS = 1000;

/** Lists events, the latest first if `live`. With `onPick`, each can be chosen. */
export function showEvents(events, { live, onPick }) {
  const shown = live ? events.slice(-MOST_ROWS).reverse() : events.slice(0, MOST_ROWS);
  const body = $("#events tbody");
  while (body.rows.length > shown.length) body.lastChild.remove();
  while (body.rows.length < shown.length) body.append(fromTemplate("#event"));
  shown.forEach((event, index) => {
    const row = body.rows[index];
    const length = event.open ? "now" : `${(event.offset - event.onset).toFixed(2)} s`;
    const texts = [clock(event.onset, 2), event.label, length, event.confidence.toFixed(2)];
    [$("button", row), ...[...row.cells].slice(1)].forEach((cell, column) => {
      if (cell.textContent !== texts[column]) cell.textContent = texts[column];
    });
    row.style.setProperty("--colour", colourOf(event.column));
    row.onclick = onPick ? () => onPick(event) : null;
    $("button", row).disabled = !onPick;
  });
  $("#count").textContent = events.length || "";
  $("#events").hidden = !events.length;
  $("#none").hidden = events.length > 0;
  $("#more").hidden = shown.length === events.length;
}
