// The table that `sedadapt detect` writes.

const HEADER = ["filename", "onset", "offset", "event_label", "confidence"];

const time = (seconds) => seconds.toFixed(6).replace(/000$/, "");

/** Text that stays in its cell, and that a spreadsheet will not run as a formula. */
function cell(text) {
  const inert = text.replace(/^(?='*[=+\-@\s])/, "'").replaceAll("\r", "\n");
  return /["\t\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export function eventTable(name, events) {
  const rows = events.map((each) => [
    name,
    time(each.onset),
    time(each.offset),
    each.label,
    each.confidence.toFixed(4),
  ]);
  const table = rows.length ? [HEADER, ...rows] : [HEADER.slice(0, 4), [name, "", "", ""]];
  return table.map((row) => `${row.map(cell).join("\t")}\n`).join("");
}
