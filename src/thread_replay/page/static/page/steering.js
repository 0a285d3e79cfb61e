// Steering a team: what a click on its page does.

import { ask } from "./controller.js";
import { get, set } from "./draft.js";
import { confirmed, notify } from "./notices.js";
import { here } from "./places.js";

export const steering = {
  async send({ form }) {
    const path = form.querySelector("textarea").name;
    const worker = form.elements.worker.value || null;
    if (!get(path)?.trim()) return form.querySelector("textarea").focus();
    const { delivery } = await ask("do/team-send", { batch: here().batch, worker, message: get(path), decision: !worker });
    set(path, undefined);
    const held = Object.keys(delivery).filter((name) => delivery[name] === "held");
    const text = held.length ? `It will be read by ${held.join(", ")} when next at work.` : "";
    notify("sent", "good", `Sent to ${worker ?? "everyone"}`, { text });
  },

  async merge({ dataset: { worker, run } }) {
    const { merged, pending, branch, error } = await ask("do/team-merge", { batch: here().batch, worker: run });
    if (merged) notify(run, "good", `Merged ${worker}`, { text: `Its work is on \`${branch}\`. Your checkout is as it was.` });
    else if (pending) notify(run, "plain", `Still merging ${worker}`, { text: "The outcome will appear under Integration." });
    else notify(run, "bad", `${worker} was not merged`, { text: error });
  },

  async finish({ dataset: { question } }) {
    if (await confirmed(question, "Finish")) await ask("do/stop", { batch: here().batch, reason: "finished on the page" });
  },
};
