// How long each part of a form lasts. Models stay from one batch to the next. All else is chosen for one piece of work.

import { draft, get, onChange, set } from "./draft.js";
import { dismiss, notify } from "./notices.js";

/** A form's work, for which a cap was typed. In New prompt, that is whichever prompt is sent next. */
const WORK = { replay: ["threads", "models"], review: ["changes", "repo"], decide: ["models", "since", "repo", "margin"] };
const ticked = () => get("replay/threads") ?? [];
const isSplit = (thread) => get(`replay/edits/${thread}/chunked`) && get(`replay/edits/${thread}/split_after`)?.length;
let changed = null;

export function forget(form, ...names) {
  for (const name of names) if (get(`${form}/${name}`) !== undefined) set(`${form}/${name}`, undefined);
}

/** The form's work has started, or was given up. Only the edits of `threads` go with it. */
export function startOver(form, threads = []) {
  const lasting = { replay: ["models", "edits"], review: ["repo", "changes", "old", "new"] }[form] ?? [];
  forget(form, ...Object.keys(get(form) ?? {}).filter((name) => !lasting.includes(name)));
  if (form === "replay") forget("replay/edits", ...threads);
}

/** Make a change that drops what the person chose, and offer to put back what it changed. */
export function undoably(heading, change) {
  const before = structuredClone(draft);
  changed = new Set();
  change();
  const paths = [...changed];
  changed = null;
  const Undo = () => {
    const old = (path) => path.split("/").reduce((node, name) => node?.[name], before);
    // New work drops a cap, so the cap is put back last.
    for (const path of paths.sort((a, b) => a.endsWith("/cap_usd") - b.endsWith("/cap_usd"))) set(path, old(path));
    dismiss("undo");
    dispatchEvent(new Event("undone"));
  };
  notify("undo", "plain", heading, { choices: { Undo, Dismiss: () => dismiss("undo") } });
}

/** What was typed to retry or extend one batch does not go for another. */
export function turnTo(form, batch) {
  if (["retry", "extend"].includes(form) && get(`${form}/batch`) !== batch) set(form, { batch });
}

export function watchSelection() {
  let before = ticked();
  onChange((path) => {
    changed?.add(path);
    const [form, name] = path.split("/");
    if (WORK[form]?.includes(name)) forget(form, "cap_usd");
    if (form === "filters") for (const picking of ["replay", "extend"]) forget(picking, "sample");
    if (path !== "replay/threads") return;
    announceSplit(before, ticked());
    before = ticked();
  });
}

function announceSplit(before, now) {
  if (before.length === 1 && now.length > 1 && now.includes(before[0]) && isSplit(before[0])) {
    notify("split", "warn", "Your split is set aside", { text: "Several threads replay whole. It applies to its thread alone." });
  } else if (now.length === 1 && isSplit(now[0])) {
    notify("split", "plain", "Your split applies again", { text: "This thread will be replayed in chunks." });
  } else if (!now.some(isSplit)) dismiss("split");
}
