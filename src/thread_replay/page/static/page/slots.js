// A slot is an element that the controller fills with the view named in its data-view. Its other attributes say when:
//   data-needs   again when one of these parts of the draft changes, after data-delay milliseconds
//   data-live    again when the batch has "changes" or "news"
//   data-queued  a few at a time, since each takes a while
//   data-lazy    queued, and only once it is scrolled to
// A slot directly inside a closed <details> is filled when that opens.
// A view that holds data-unfinished is asked for again shortly.
// A part of a view that has a data-version comes back empty, and is left as it is, until its version changes.

import { NoAnswer, view } from "./controller.js";
import { paint } from "./controls.js";
import { draft } from "./draft.js";
import { morph } from "./morph.js";
import { prose } from "./notices.js";
import { here, taskLink } from "./places.js";
import { reopen, scrollBack } from "./positions.js";

const AT_ONCE = 2;
const UNFINISHED_MS = 1000;
const states = new WeakMap();
const queue = [];
let loading = 0;

const onScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) enqueue(target);
    else if (queue.includes(target)) queue.splice(queue.indexOf(target), 1);
  }
});

export async function fill(slot) {
  const state = outdate(slot);
  const turn = state.turn;
  const { batch, task } = here();
  const { of, again } = slot.dataset;
  const drawn = [...slot.querySelectorAll("[data-version]")].map((part) => part.dataset.version);
  const answer = await view(slot.dataset.view, { batch, task, of, again, drawn, draft }).catch((error) => error);
  if (state.turn !== turn || !slot.isConnected) return;
  slot.ariaBusy = null;
  if (answer instanceof NoAnswer && state.shown !== undefined) return;
  if (answer !== state.shown || slot.dataset.needs) show(slot, answer);
  state.shown = answer;
  if (slot.querySelector(":scope > [data-unfinished]")) fillSoon(slot, UNFINISHED_MS);
}

export function fillAll(selector) {
  return Promise.all([...document.querySelectorAll(selector)].map(fill));
}

export function fillDependents(path) {
  for (const slot of document.querySelectorAll("[data-needs]")) {
    const overlaps = (needed) => `${path}/`.startsWith(`${needed}/`) || needed.startsWith(`${path}/`);
    if (slot.dataset.needs.split(" ").some(overlaps)) fillSoon(slot, Number(slot.dataset.delay));
  }
}

function fillSoon(slot, delay) {
  outdate(slot).timer = setTimeout(() => slot.isConnected && fill(slot), delay);
}

/** From now on an answer that is under way is too old, and so is any price on show. */
function outdate(slot) {
  const state = states.get(slot) ?? { turn: 0 };
  states.set(slot, state);
  state.turn += 1;
  clearTimeout(state.timer);
  if (!slot.dataset.live) slot.ariaBusy = "true";
  for (const button of slot.querySelectorAll("[data-key]")) button.disabled = true;
  return state;
}

function show(slot, answer) {
  const template = document.createElement("template");
  const { content } = template;
  if (answer instanceof Error) content.append(prose(answer.message, { className: "callout bad", role: "alert" }));
  else template.innerHTML = answer;
  for (const link of content.querySelectorAll("a[data-task]")) link.href = taskLink(link.dataset.task);
  reopen(content);
  morph(slot, content);
  paint(slot, document.activeElement);
  for (const inner of slot.querySelectorAll("[data-view]")) if (!states.has(inner)) adopt(inner);
  scrollBack();
  slot.dispatchEvent(new Event("shown", { bubbles: true }));
}

function adopt(slot) {
  states.set(slot, { turn: 0 });
  const section = slot.parentElement;
  if (section.matches("details:not([open])")) section.addEventListener("toggle", () => fill(slot), { once: true });
  else if ("lazy" in slot.dataset) onScreen.observe(slot);
  else if ("queued" in slot.dataset) enqueue(slot);
  else fill(slot);
}

async function enqueue(added) {
  queue.push(added);
  if (loading === AT_ONCE) return;
  loading += 1;
  for (let slot; (slot = queue.shift()); ) {
    onScreen.unobserve(slot);
    if (slot.isConnected) await fill(slot);
  }
  loading -= 1;
}
