// The list of threads: ticking one or a range, by pointer or by keyboard.

import { ask } from "./controller.js";
import { get, include, set } from "./draft.js";
import { undoably } from "./selection.js";

const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
export const boxes = () => [...document.querySelectorAll(".threads td > input")];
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
  include(box.name, ids.slice(Math.min(here, there), Math.max(here, there) + 1), wanted);
}

/** Tick a sample of the threads that the filters let through, and show only those. Asking again draws another. */
export async function drawSample(button) {
  const { form } = button.dataset;
  const had = button.dataset.had.split(" ").filter(Boolean);
  const field = document.getElementsByName("sampling/size")[0];
  if (!field.reportValidity()) return;
  const size = field.valueAsNumber;
  const seed = (get(`${form}/sample/seed`) ?? -1) + 1;
  const filters = JSON.parse(button.dataset.filters);
  button.ariaBusy = "true";
  const drawing = ask("do/threads", { ...filters, limit: 1, sample: size + had.length, seed, draft: { moved: get("moved") } });
  const { sample } = await drawing.finally(() => (button.ariaBusy = null));
  const threads = (sample?.threads ?? []).filter((thread) => !had.includes(thread)).slice(0, size);
  if (!threads.length) throw new Error("None of these threads is both new and fit for a verdict.");
  const summary = had.length ? `Drew ${threads.length} that the batch does not have.` : sample.summary;
  const drawn = get(`${form}/sample/threads`) ?? [];
  const tick = () => {
    set(`${form}/threads`, threads);
    set(`${form}/sample`, { seed, summary, threads });
  };
  if (get(`${form}/threads`)?.some((thread) => !drawn.includes(thread))) undoably("The sample replaced your ticks", tick);
  else tick();
}

function toggleReading(row) {
  row.querySelector("details").toggleAttribute("open");
  row.scrollIntoView({ block: "nearest" });
}

export function moveInList(event) {
  if (!event.target.matches(".threads td > input")) return;
  if (event.key === "Enter") toggleReading(event.target.closest("tr"));
  if (!(event.key in STEPS)) return;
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
