// The list of threads: ticking one or a range, by pointer or by keyboard.

import { include } from "./draft.js";

const PATH = "replay/threads";
const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
const boxes = () => [...document.getElementsByName(PATH)];
let lastPicked = null;
let lastVisited = null;

/** A click on a row ticks it, and with Shift all back to the one clicked before. A ticked one's title opens it. */
export function pick(row, event) {
  const box = row.querySelector("input");
  if (event.target.closest("summary") || (box.checked && event.target.closest(".name") && !event.shiftKey)) {
    event.preventDefault();
    return toggleReading(row);
  }
  if (event.target.closest("details")) return;
  const wanted = event.target === box ? box.checked : !box.checked;
  const ids = boxes().map((each) => each.value);
  const here = ids.indexOf(box.value);
  const there = event.shiftKey && ids.includes(lastPicked) ? ids.indexOf(lastPicked) : here;
  lastPicked = lastVisited = box.value;
  include(PATH, ids.slice(Math.min(here, there), Math.max(here, there) + 1), wanted);
}

function toggleReading(row) {
  row.querySelector("details").toggleAttribute("open");
  row.scrollIntoView({ block: "nearest" });
}

export function moveInList(event) {
  if (event.target.name === PATH && event.key === "Enter") toggleReading(event.target.closest("tr"));
  if (event.target.name !== PATH || !(event.key in STEPS)) return;
  event.preventDefault();
  const all = boxes();
  const next = all[Math.max(0, Math.min(all.length - 1, all.indexOf(event.target) + STEPS[event.key]))];
  lastVisited = next.value;
  keepOneTabStop();
  next.focus();
}

/** However long the list is, one press of Tab leaves it. */
export function keepOneTabStop() {
  const all = boxes();
  const stop = all.find((box) => box.value === lastVisited) ?? all[0];
  for (const box of all) box.tabIndex = box === stop ? 0 : -1;
}
