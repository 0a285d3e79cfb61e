// Keeps controls and the draft in step. A control's name is its path in the draft.

import { get, include, set } from "./draft.js";
import { boxes, keepOneTabStop } from "./picking.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const named = (name) => [...document.getElementsByName(name)];
const isMember = (control) => control.type === "checkbox" && control.hasAttribute("value");
const isFilled = (value) => (typeof value === "object" ? Object.values(value ?? {}).some(isFilled) : value !== undefined);
const isTurn = (name) => name.includes(":");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const modelOf = (label) => label.split("@")[0];

/** Write what was typed or ticked into the draft. */
export function record(control) {
  const { name, value, checked, dataset } = control;
  if (dataset.all) include(dataset.all, boxes().map((box) => box.value), checked);
  else if (!name.includes("/")) return;
  else if (isMember(control)) include(name, [value], checked);
  else if (control.type === "checkbox") set(name, checked || undefined);
  else if ("original" in dataset) set(name, value === control.defaultValue ? undefined : value, control);
  else set(name, value || undefined, control);
}

/** Where a list is for one model at a time, a click chooses that model alone unless Shift is held. */
export function chooseModel(button, event) {
  const { path, one } = button.closest(".models").dataset;
  const { model, effort } = button.dataset;
  const chosen = (get(path) ?? []).filter((label) => modelOf(label) === model);
  const labels = chosen.length ? chosen : [`${model}@${effort}`];
  if (one !== undefined && !event.shiftKey) set(path, labels);
  else include(path, labels, !chosen.length);
  // The efforts of the last model in view open below the list's edge.
  const list = button.closest(".models");
  list.scrollTop += Math.max(0, button.parentElement.getBoundingClientRect().bottom - list.getBoundingClientRect().bottom);
}

/** Show the draft in the controls under `root`, but for one that is being typed in. */
export function paint(root, typing) {
  for (const control of all("[name*='/']", root)) paintControl(control, typing);
  for (const box of all("[data-all]", root)) {
    box.checked = boxes().every((each) => each.checked);
    box.indeterminate = !box.checked && boxes().some((each) => each.checked);
  }
  for (const list of all(".threads", root)) paintThreads(list);
  for (const list of all(".models", root)) paintModels(list);
  for (const button of all("[data-requires]", root)) {
    button[button.href ? "hidden" : "disabled"] = !button.dataset.requires.split(" ").every((path) => isFilled(get(path)));
  }
  for (const mark of all("[data-marks]", root)) mark.hidden = !isFilled(get(mark.dataset.marks));
  for (const counter of all("[data-count]", root)) {
    const items = get(counter.dataset.count) ?? [];
    const { noun } = counter.dataset;
    say(counter, counted(items.length, noun === "thread" && items.length && items.every(isTurn) ? "turn" : noun));
  }
}

function paintThreads(list) {
  keepOneTabStop();
  const ticked = get(`${list.dataset.form}/threads`) ?? [];
  const turns = ticked.filter(isTurn);
  document.getElementById("mixed").hidden = [0, ticked.length].includes(turns.length);
  for (const mark of all("[data-turns-of]", list)) {
    const count = turns.filter((turn) => turn.startsWith(`${mark.dataset.turnsOf}:`)).length;
    mark.hidden = !count;
    say(mark, count ? `${counted(count, "turn")} ticked` : "");
  }
}

function paintControl(control, typing) {
  const value = get(control.name);
  if (isMember(control)) control.checked = value?.includes(control.value) ?? false;
  else if (control.type === "checkbox") control.checked = Boolean(value);
  else if (control.type === "radio") control.checked = control.value === (value ?? "");
  else if (control !== typing) {
    const text = value ?? control.defaultValue ?? "";
    if (control.value !== text) control.value = text;
  }
}

function paintModels(list) {
  const { path } = list.dataset;
  const buttons = new Map(all("button", list).map((button) => [button.dataset.model, button]));
  const labels = get(path) ?? [];
  // A model that is no longer offered has no control to take it out with.
  const withdrawn = labels.filter((label) => !named(path).some((box) => box.value === label));
  if (withdrawn.length) return include(path, withdrawn, false);
  for (const [model, button] of buttons) button.ariaPressed = String(labels.map(modelOf).includes(model));
  const names = labels.map((label) => `${label} from ${buttons.get(modelOf(label)).dataset.provider}`);
  for (const line of all(`[data-chosen="${path}"]`)) say(line, names.join("\n") || "No model is chosen.");
}

/** A screen reader repeats a live region on every write, even of the same words. */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
