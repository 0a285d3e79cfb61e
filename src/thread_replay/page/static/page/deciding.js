// What follows from a verdict: adding threads, checking the judge and adopting a model.

import { ask } from "./controller.js";
import { set } from "./draft.js";
import { here } from "./places.js";
import { turnTo } from "./selection.js";
import { fillAll } from "./slots.js";

const redraw = () => fillAll("main > [data-view]");

export const deciding = {
  addThreads({ dataset: { size } }) {
    turnTo("extend", here().batch);
    set("extend/adds_threads", true);
    if (size) set("sampling/size", size);
  },

  async vote({ dataset: { pair, winner } }) {
    await ask("do/vote", { batch: here().batch, pair, winner });
    await redraw();
    scrollTo(0, 0);
  },

  async adopt({ dataset }) {
    await ask("do/adopt", "undo" in dataset ? { undo: true, yes: true } : { batch: here().batch, yes: true });
    await redraw();
  },
};
