// What follows from a verdict: checking the judge and adopting a model.

import { ask } from "./controller.js";
import { get, set } from "./draft.js";
import { here } from "./places.js";
import { fillAll } from "./slots.js";

const ballots = (name) => `ballots/${here().batch}/${name}`;

async function redraw() {
  await fillAll("main > [data-view]");
  scrollTo(0, 0);
}

export const deciding = {
  async vote({ dataset: { pair, winner } }) {
    await ask("do/vote", { batch: here().batch, pair, winner });
    set(ballots("last"), winner === "none" ? undefined : { pair, winner });
    await redraw();
    document.querySelector("#voted button")?.focus();
  },

  nextPair() {
    set(ballots("last"), undefined);
    return redraw();
  },

  skipPair({ dataset: { pair } }) {
    set(ballots("skipped"), [...(get(ballots("skipped")) ?? []).filter((each) => each !== pair), pair]);
    return redraw();
  },

  async adopt({ dataset }) {
    const { batch } = here();
    await ask("do/adopt", "undo" in dataset ? { undo: true, yes: true } : { batch, model: dataset.model, yes: true });
    await redraw();
  },
};
