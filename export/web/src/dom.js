// Names from files reach the page as textContent, never as markup.

const COLOURS = ["#4cc9f0", "#ffb454", "#7ee08f", "#ff7eb0", "#b69cff", "#f1e05a", "#5eead4", "#ff8a73"];

export const $ = (selector, root = document) => root.querySelector(selector);

export const colourOf = (column) => COLOURS[column % COLOURS.length];

export const fromTemplate = (selector) => $(selector).content.firstElementChild.cloneNode(true);

/** Such as 1:02.50 or, with no decimals, 1:02. */
export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).replace(/^\d\b/, "0$&");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}
