// Where the reader was at each address: how far down, and which sections were open. The tab keeps it over a reload.

import { here } from "./places.js";

const fresh = () => ({ top: 0, lists: {}, open: {} });
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const positions = JSON.parse(sessionStorage.positions ?? "{}");
let position = fresh();
let isArriving = false;

/** A batch is found as it was left. A form is too after a reload or Back, but a link opens it at the top. */
export function arrive() {
  note();
  if (!history.state?.seen && !here().batch) delete positions[location.hash];
  history.replaceState({ seen: true }, "");
  position = positions[location.hash] ??= fresh();
  isArriving = true;
}

/** Open and close the sections of a fragment that is about to be shown. */
export function reopen(fragment) {
  for (const section of all("details[id]", fragment)) section.open = position.open[section.id] ?? section.open;
}

/** The page grows as its parts arrive, so this follows each part until the last is there. */
export function scrollBack() {
  if (!isArriving) return;
  scrollTo(0, position.top);
  for (const [id, top] of Object.entries(position.lists)) document.getElementById(id)?.scrollTo(0, top);
  isArriving = all("main .waiting").some((part) => part.checkVisibility());
}

/** Bring an element into view, through any closed sections around it. */
export function reveal(element) {
  isArriving = false;
  for (let outer = element; (outer = outer.parentElement?.closest("details")); ) outer.open = true;
  element.scrollIntoView({ block: element.offsetHeight < innerHeight / 2 ? "center" : "start" });
  const controls = "input, select, textarea, button:enabled, [tabindex]";
  const inner = element.querySelector("[aria-invalid=true]") ?? element.querySelector(controls);
  (element.matches(controls) ? element : inner)?.focus({ preventScroll: true });
}

function note() {
  for (const section of all("main details[id]")) position.open[section.id] = section.open;
  if (!isArriving) {
    position.top = scrollY;
    position.lists = Object.fromEntries(all("main .list[id]").map((list) => [list.id, list.scrollTop]));
  }
  sessionStorage.positions = JSON.stringify(positions);
}

history.scrollRestoration = "manual";
addEventListener("pagehide", note);
for (const gesture of ["wheel", "touchmove", "keydown", "pointerdown"]) {
  addEventListener(gesture, () => (isArriving = false), { passive: true });
}
