// The candidates that await a decision, and those that were rejected.

import { actAndRedraw, get } from "./api.js";
import { cursorOver } from "./cursor.js";
import { ask, button, chooser, count, empty, go, h, hints, lastLevel, route, when } from "./dom.js";
import { example } from "./photos.js";

export async function askReason(name) {
  return ask(`Why reject “${name}”?`, "Reject");
}

export async function queue(filter, overview) {
  const [candidates, { merchants, categories }] = await Promise.all([get("queue", filter), overview]);
  const address = (candidate) => route("editor", { candidate: candidate.candidate_id, ...filter });
  const reject = async (candidate, explained) => {
    const reason = explained ? await askReason(candidate.suggested_name) : "";
    if (reason !== null) await actAndRedraw(`candidates/${candidate.candidate_id}/reject`, { reason });
  };
  const cards = candidates.map((each) => h("article.card",
    h("a.examples", { href: address(each), label: `Open ${each.suggested_name}` }, each.patches.map(example)),
    h(".row", h("h2.grow", h("a", { href: address(each) }, each.suggested_name)),
      button(".quiet", "Reject", (event) => reject(each, event.shiftKey))),
    h("p.muted", count(each.members, "product")),
    each.closest_label && h("p.muted.caption", { title: each.closest_label }, `Closest label: ${lastLevel(each.closest_label)}`),
    each.crowd_baskets > 0 && h("p", h("span.badge", `Bought together in ${count(each.crowd_baskets, "basket")}`))));
  const cursor = cursorOver(cards);
  const onCurrent = (handle) => () => cards.length && handle(candidates[cursor.index]);
  const narrow = (name, label, options) =>
    options.length > 1 && chooser(label, filter[name], options, (value) => go("queue", { ...filter, [name]: value }));
  return {
    view: [
      h(".heading", h("h1.grow", count(cards.length, "candidate")),
        narrow("merchant", "All merchants", merchants), narrow("category", "All categories", categories),
        h("a.button", { href: "#rejected" }, "Rejected"), h("a.button", { href: "#editor" }, "Draw your own")),
      hints({ "← →": "move", Enter: "open", R: "reject", "Shift R": "reject with a reason", U: "undo" }),
      cards.length ? h(".cards", cards) : empty("Nothing to review", "No candidate is waiting here. The next run may find more."),
    ],
    shown: cursor.shown,
    keys: {
      ...cursor.keys,
      Enter: onCurrent((each) => (location.hash = address(each))),
      r: onCurrent((each) => reject(each, false)),
      R: onCurrent((each) => reject(each, true)),
    },
  };
}

export async function rejected() {
  const cards = (await get("rejected")).map((each) => h("article.card",
    h(".examples", each.patches.map(example)),
    h(".row", h("h2.grow", each.name), button(".quiet", "Take back", () => actAndRedraw(`candidates/${each.candidate_id}/restore`))),
    h("p.muted", `${each.author}, ${when(each.decided_at)}`, each.reason && `: ${each.reason}`)));
  return {
    view: [
      h(".heading", h("h1.grow", "Rejected candidates"), h("a.button", { href: "#queue" }, "Back to the queue")),
      h("p.hints", "These, and candidates much like them, are not proposed again. One that you take back returns by the next run."),
      cards.length ? h(".cards", cards) : empty("None rejected", "Press R on a candidate in the queue."),
    ],
  };
}
