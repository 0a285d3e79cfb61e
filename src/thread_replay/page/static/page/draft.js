// All that has been typed and chosen, as one tree with paths such as "replay/models".
// The tab keeps it over a reload. The controller keeps it for the next tab, which may be on another port.
// Each tab has a selection of its own, but open tabs pass each other a thread's edits, and where a repository went.

import { ask } from "./controller.js";

const SAVE_DELAY_MS = 300;
const SHARED = ["replay/edits/", "moved/"];
const siblings = new BroadcastChannel("edits");
const listeners = [];
const unsaved = new Set();
let saveTimer = null;
let saving = Promise.resolve();

export let draft = {};

export async function loadDraft() {
  sessionStorage.draft ??= JSON.stringify((await ask("draft/load")).draft);
  draft = JSON.parse(sessionStorage.draft);
  siblings.onmessage = ({ data }) => apply(data.path, data.value);
}

export const onChange = (listener) => listeners.push(listener);

export const get = (path) => path.split("/").reduce((node, name) => node?.[name], draft);

/** Set a value, or remove it by giving none. `source` is the control that it was typed in. */
export function set(path, value, source) {
  unsaved.add(path);
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, SAVE_DELAY_MS);
  if (SHARED.some((start) => path.startsWith(start))) siblings.postMessage({ path, value });
  apply(path, value, source);
}

function apply(path, value, source) {
  const names = path.split("/");
  const last = names.pop();
  const parent = names.reduce((node, name) => (node[name] ??= {}), draft);
  if (value === undefined) delete parent[last];
  else parent[last] = value;
  sessionStorage.draft = JSON.stringify(draft);
  for (const listener of listeners) listener(path, source);
}

/** Add values to a list, or take them out of it. */
export function include(path, values, wanted) {
  const list = get(path) ?? [];
  set(path, wanted ? [...new Set([...list, ...values])] : list.filter((each) => !values.includes(each)));
}

/** Only what changed is saved, so that an older tab erases nothing. A save that fails is made good by the next. */
export function save() {
  clearTimeout(saveTimer);
  saveTimer = null;
  saving = saving.then(async () => {
    const paths = [...unsaved];
    unsaved.clear();
    const changes = Object.fromEntries(paths.map((path) => [path, get(path) ?? null]));
    await ask("draft/save", { changes }).catch(() => paths.forEach((path) => unsaved.add(path)));
  });
}

document.addEventListener("visibilitychange", () => saveTimer && save());
