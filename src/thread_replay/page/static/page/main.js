// Lets the tab in, shows the view that the address names, and hands events to the modules that know them.

import { actions } from "./actions.js";
import { enter, Refusal } from "./controller.js";
import { paint, record } from "./controls.js";
import { loadDraft, onChange } from "./draft.js";
import { follow } from "./live.js";
import { dismiss, notify } from "./notices.js";
import { moveInList } from "./picking.js";
import { here } from "./places.js";
import { arrive } from "./positions.js";
import { turnTo, watchSelection } from "./selection.js";
import { fill, fillAll, fillDependents } from "./slots.js";
import { resume } from "./starts.js";

const main = document.querySelector("main");
const busy = new WeakSet();

async function navigate() {
  if (here().launch) return location.reload();
  const { view, batch } = here();
  arrive();
  const slot = Object.assign(document.createElement("div"), { tabIndex: -1 });
  slot.dataset.view = view;
  main.replaceChildren(slot);
  turnTo(view, batch);
  await fill(slot);
  if (!slot.isConnected) return;
  slot.focus({ preventScroll: true });
  document.title = [slot.querySelector("h1")?.textContent, "Thread Replay"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("[data-covers]")) {
    link.ariaCurrent = link.dataset.covers.split(" ").includes(view) ? "page" : null;
  }
  follow();
}

async function act(event) {
  const element = event.target.closest("[data-action]");
  if (!element || busy.has(element)) return;
  busy.add(element);
  dismiss("complaint");
  try {
    await actions[element.dataset.action](element, event);
  } catch (error) {
    complain(error);
  } finally {
    busy.delete(element);
  }
}

function complain(error) {
  notify("complaint", "bad", error instanceof Refusal ? "Refused" : "That did not work", { text: error.message });
}

/** Not every browser tells a button's click that Shift was held with Enter or Space. */
function actOnShiftKey(event) {
  if (!event.shiftKey || !["Enter", " "].includes(event.key) || !event.target.matches("[data-action=model]")) return;
  event.preventDefault();
  act(event);
}

async function open() {
  const { launch } = here();
  if (location.hash.endsWith("&demo")) sessionStorage.demo = "yes";
  document.getElementById("demo").hidden = !sessionStorage.demo;
  history.replaceState(history.state, "", location.hash.split("?")[0] || "#/decide");
  if (!(await enter(launch))) {
    addEventListener("hashchange", () => here().launch && location.reload());
    return main.replaceChildren(document.getElementById("locked").content);
  }
  await loadDraft().catch(complain);
  onChange((path, source) => {
    paint(main, source);
    fillDependents(path);
  });
  main.addEventListener("click", act);
  main.addEventListener("keydown", actOnShiftKey);
  main.addEventListener("keydown", moveInList);
  main.addEventListener("input", (event) => record(event.target));
  main.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", navigate);
  addEventListener("undone", () => here().view === "setup" && fillAll("main > [data-view]"));
  document.addEventListener("visibilitychange", follow);
  watchSelection();
  resume();
  navigate();
}

open();
