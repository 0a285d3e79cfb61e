// The long poll. It redraws what is live, keeps the controller from leaving, and notices when it has gone.

import { ask, Refusal } from "./controller.js";
import { here } from "./places.js";
import { fillAll } from "./slots.js";

const REST_MS = 50;
const RETRY_MS = 2000;
const HIDDEN_MS = 60_000;
const banner = document.getElementById("gone");
let following = null;

/** Follow the batch that is on show, or all batches, until this is called again. */
export async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  let seen = { batch: here().batch };
  while (!signal.aborted) {
    try {
      // Browsers allow six connections to a host, so a hidden tab holds none open: it has "seen" nothing.
      const now = await ask("wait", document.hidden ? { batch: seen.batch } : seen, signal);
      banner.hidden = true;
      if (now.deleted && !seen.deleted) await fillAll("main > [data-view]");
      const began = performance.now();
      await Promise.all(["changes", "news"].map((mark) => now[mark] !== seen[mark] && fillAll(`[data-live=${mark}]`)));
      seen = now;
      await rest(document.hidden ? HIDDEN_MS : Math.max(REST_MS, performance.now() - began));
    } catch (error) {
      if (signal.aborted) return;
      banner.hidden = error instanceof Refusal;
      seen = { batch: seen.batch };
      await rest(RETRY_MS);
    }
  }
}

const rest = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
