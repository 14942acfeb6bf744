// Talking to the server, and telling the reviewer what came of it.

import { button, fill } from "./dom.js";

const toast = document.getElementById("toast");
const done = [];
let hiding;

export class Conflict extends Error {}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("Pinstripe is not answering. Start it again, and repeat the last step.");
  });
  if (!response.ok) throw new (response.status === 409 ? Conflict : Error)(await response.text());
  return response.json();
}

export const get = (path, parameters = {}) => request(`${path}?${new URLSearchParams(parameters)}`);

export function post(path, body = {}) {
  const reviewer = encodeURIComponent(document.getElementById("reviewer").value.toWellFormed());
  const headers = { "Content-Type": "application/json", "X-Reviewer": reviewer };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function say(text, { failed = false, undoable = false } = {}) {
  fill(toast, text, undoable && button("", "Undo", () => undo(), "U"));
  toast.classList.toggle("failed", failed);
  toast.hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => (toast.hidden = true), failed ? 12000 : 7000);
}

export const redraw = () => dispatchEvent(new Event("redraw"));

// A decision, which `undo` can take back.
export async function act(path, body) {
  const { action_id, summary } = await post(path, body);
  done.push(action_id);
  say(summary, { undoable: true });
}

// The same, for a page that shows the database's state whatever happens.
export const actAndRedraw = (path, body) => act(path, body).finally(redraw);

export async function undo() {
  if (!done.length) return say("Nothing to undo here. History has earlier decisions.");
  say((await post(`history/${done.pop()}/undo`)).summary);
  redraw();
}
