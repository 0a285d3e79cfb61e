// What a click does, by the data-action of the element clicked.

import { ask } from "./controller.js";
import { chooseModel } from "./controls.js";
import { deciding } from "./deciding.js";
import { get, include, set } from "./draft.js";
import { confirmed, notify } from "./notices.js";
import { drawSample, pick } from "./picking.js";
import { here } from "./places.js";
import { reveal } from "./positions.js";
import { forget, startOver, undoably } from "./selection.js";
import { fillAll } from "./slots.js";
import { begin } from "./starts.js";
import { steering } from "./steering.js";

export const actions = {
  ...deciding,
  ...steering,
  pick,
  drawSample,
  model: chooseModel,
  start: begin,
  go: ({ dataset }) => (location.hash = dataset.to),
  clear: ({ dataset }) => set(dataset.path, undefined),
  startOver: ({ dataset: { form } }) => undoably("The selection is cleared", () => startOver(form, get(`${form}/threads`))),
  undoEdits: ({ dataset }) => undoably("Its edits are dropped", () => set(dataset.path, undefined)),
  reset: ({ dataset }) => forget(dataset.form, ...dataset.names.split(" ")),
  choose: ({ dataset }) => set(dataset.path, dataset.value || undefined),
  more: ({ dataset }) => set("filters/limit", dataset.limit),

  /** It stays out of the draft, so that it holds for this one batch, in this view of this tab. */
  again(button) {
    button.closest(".approval").dataset.again = button.dataset.batch;
    return fillAll(".approval");
  },

  jump({ dataset }, event) {
    event.preventDefault();
    reveal(document.getElementById(dataset.to));
  },

  /** A link to a control goes to the nearest of that name, or else to the view that has it. */
  control(link, event) {
    const { name } = link.dataset;
    // Several threads have prompts, and the one that is meant is the one to correct.
    const amiss = name === "prompts" && link.closest(".price") ? ":has([aria-invalid=true])" : "";
    const selector = `:is([name$="/${name}"], [data-stands-for="${name}"])${amiss}`;
    const near = link.closest(".thread")?.querySelector(selector) ?? document.querySelector(selector);
    if (near) {
      event.preventDefault();
      return reveal(near);
    }
    const search = new AbortController();
    const look = () => {
      const found = document.querySelector(selector);
      if (found || location.hash !== link.hash) search.abort();
      if (found) reveal(found);
    };
    addEventListener("shown", look, { signal: search.signal });
  },

  /** Open the form that builds on the batch, with this one step in it. Only ticks and typed variants stay from before. */
  takeStep(link, event) {
    const { name, value, size } = link.dataset;
    if (name === "retry") return;
    const { batch } = here();
    const { threads, variants } = get("extend/batch") === batch ? get("extend") : {};
    const [field, ticked] = { extend: ["adds_threads", true], decide: ["draws_turns", true], strategy: ["goes_on", true] }[name] ?? [name];
    set("extend", { batch, threads, variants, [field]: ticked ?? value });
    if (size) set("sampling/size", size);
    if (!ticked && !value) actions.control(link, event);
  },

  alone({ dataset }) {
    undoably("The other threads are unticked", () => {
      set("replay/threads", [dataset.thread]);
      set(`replay/edits/${dataset.thread}/chunked`, "yes");
    });
    return fillAll("main > [data-view]");
  },

  drop({ dataset }) {
    include("replay/threads", [dataset.thread], false);
    return fillAll("main > [data-view]");
  },

  async rehearse({ dataset: { key } }) {
    const origin = location.hash.slice(1);
    const { batch } = await ask("do/rehearse", { key });
    set("rehearsal", { batch, origin });
    location.hash = `#/results/${batch}`;
  },

  async stop({ dataset: { batch, run } }) {
    const question = "Stop every run of this batch? Finished results and partial patches are kept.";
    if (run || (await confirmed(question, "Stop all"))) await ask("do/stop", { batch, run, limit: 1 });
  },

  async delete({ dataset: { batch, title } }) {
    if (!(await confirmed(`Delete “${title}”, with its patches and logs? This cannot be undone.`, "Delete"))) return;
    await ask("do/delete", { batch });
    if (here().batch) location.replace("#/batches");
    else await fillAll("[data-live]");
  },

  async export({ dataset: { batch, format } }) {
    const { name, text } = await ask("download", { batch, format });
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  },

  async keep({ form }) {
    const { run } = form.dataset;
    const { branch, repo } = await ask("do/apply", { run, branch: form.elements[0].value.trim() || null });
    notify(run, "good", `Kept on ${branch}`, { text: `In ${repo}. Your checkout is as it was.` });
    await fillAll(".batch");
  },

  async recreate({ form }) {
    const { run } = form.dataset;
    const { value, placeholder } = form.elements[0];
    const { folder, next_step } = await ask("do/recreate", { run, folder: value.trim() || placeholder });
    notify(`${run}-folder`, "good", `Recreated in ${folder}`, { text: next_step });
  },
};
