// Starting a batch. Each start is in the draft before it is sent, so that neither a reload nor a lost reply loses it.
// A start is "starting", then "started", "failed" or "unknown". Only the last may have spent money unseen.

import { ask, Refusal } from "./controller.js";
import { get, save, set } from "./draft.js";
import { confirmed, dismiss, notify } from "./notices.js";
import { forget, startOver } from "./selection.js";
import { fillAll } from "./slots.js";

const starts = () => Object.values(get("starts") ?? {});
const draftOf = (start) => start.compose?.prompt ?? start.title;

export async function begin(button) {
  const { form, key, cap, title } = button.dataset;
  if (get(`starts/${key}`)?.state === "starting") return;
  if (starts().some((each) => each.state === "unknown") && !(await dareToRepeat())) return;
  button.disabled = true;
  for (const earlier of starts()) if (earlier.state === "failed" && !earlier.compose) drop(earlier);
  const start = { key, cap, title, form, from: location.hash, threads: button.dataset.started.split(" ").filter(Boolean) };
  dismiss("undo");
  if (form === "compose") {
    start.compose = structuredClone(get("compose"));
    forget("compose", "prompt", "cap_usd");
  }
  send(start); // not awaited: the same button can send another prompt meanwhile
}

/** Find out what became of the starts that an earlier load of the page left open. */
export function resume() {
  for (const start of starts()) {
    if (["starting", "unknown"].includes(start.state)) lookUp(start);
    else show(start);
  }
}

const dareToRepeat = () =>
  confirmed("An earlier start got no answer, and may be running. Starting now could pay for the same work twice.", "Start anyway");

async function send(start) {
  settle(start, "starting");
  try {
    started(start, (await ask("do/start", { key: start.key, cap_usd: start.cap })).batch);
  } catch (error) {
    if (error instanceof Refusal) failed(start, error.message);
    else await lookUp(start);
  }
}

async function lookUp(start) {
  try {
    const { batch } = await ask("do/lookup", { key: start.key });
    if (batch) started(start, batch);
    else failed(start, "The controller has no batch for it, so nothing was spent.");
  } catch {
    settle(start, "unknown");
  }
}

function started(start, batch) {
  if (start.compose || location.hash !== start.from) return settle({ ...start, batch }, "started");
  drop(start);
  startOver(start.form, start.threads);
  location.replace(`#/runs/${batch}`);
}

function failed(start, why) {
  settle({ ...start, why }, "failed");
  fillAll(".approval");
}

/** A newer draft is never overwritten: it takes the restored one's place in the tray. */
function restore(start) {
  const newer = get("compose");
  drop(start);
  if (newer?.prompt?.trim()) settle({ key: crypto.randomUUID(), compose: newer }, "aside");
  set("compose", start.compose);
  location.hash = "#/compose";
}

function settle(start, state) {
  set(`starts/${start.key}`, { ...start, state });
  save();
  show({ ...start, state });
}

function drop({ key }) {
  set(`starts/${key}`, undefined);
  dismiss(key);
}

function show(start) {
  const Dismiss = () => drop(start);
  const recover = start.compose ? { "Restore draft": () => restore(start), Discard: Dismiss } : { Dismiss };
  const watch = () => {
    drop(start);
    location.hash = `#/runs/${start.batch}`;
  };
  const again = async () => (await dareToRepeat()) && send(start);
  const [tone, heading, text, choices] = {
    starting: ["busy", "Starting", "", {}],
    started: ["good", "Started", "", { Watch: watch, Dismiss }],
    failed: ["bad", "Did not start", start.why, recover],
    aside: ["plain", "Your newer draft is kept here", "", recover],
    unknown: ["warn", "It may have started", "No answer came.", { "Check again": () => lookUp(start), "Start again": again }],
  }[start.state];
  notify(start.key, tone, heading, { about: draftOf(start), text, choices });
}
