// Talking to the controller. The tab's token travels in a header, since a cookie would reach other local ports too.

/** The controller answered, and said no. */
export class Refusal extends Error {}

/** No answer came, so what was asked for may or may not have happened. */
export class NoAnswer extends Error {}

const SIBLING_WAIT_MS = 1000;
const siblings = new BroadcastChannel("links");

async function post(path, body, { token = sessionStorage.token, signal } = {}) {
  let response, text;
  try {
    const headers = { "x-thread-replay-token": token, "content-type": "application/json" };
    response = await fetch(`/page/${path}`, { method: "POST", headers, body: JSON.stringify(body), signal });
    text = await response.text();
  } catch {
    throw new NoAnswer("The controller did not answer.");
  }
  if (response.ok) return text;
  if (![413, 422].includes(response.status)) throw new NoAnswer("The controller no longer serves this page.");
  const { cause, remedy } = JSON.parse(text);
  throw new Refusal(`${cause} ${remedy}`);
}

export const ask = async (path, body = {}, signal) => JSON.parse(await post(path, body, { signal }));

export const view = (name, slot) => post(`view/${encodeURIComponent(name)}`, slot);

/** Get this tab a token: for the link's code, or else for one that an open tab asks for on its behalf. */
export async function enter(code) {
  if (!(code && (await trade(code))) && !sessionStorage.token) await trade(await codeFromSibling());
  return Boolean(sessionStorage.token);
}

async function trade(code) {
  try {
    return code && (sessionStorage.token = JSON.parse(await post("launch", {}, { token: code })).token);
  } catch {
    return null;
  }
}

function codeFromSibling() {
  const asker = crypto.randomUUID();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SIBLING_WAIT_MS);
    siblings.addEventListener("message", ({ data }) => {
      if (data.to !== asker) return;
      clearTimeout(timer);
      if (!data.fetching) resolve(data.code);
    });
    siblings.postMessage({ asker });
  });
}

siblings.addEventListener("message", async ({ data }) => {
  if (!data.asker || !sessionStorage.token) return;
  siblings.postMessage({ to: data.asker, fetching: true });
  const link = await ask("do/open").catch(() => null);
  siblings.postMessage({ to: data.asker, code: link?.url.split("?launch=")[1] });
});
