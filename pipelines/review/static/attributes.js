// The accepted attributes.

import { actAndRedraw, get } from "./api.js";
import { ask, button, count, empty, h, route, when } from "./dom.js";
import { example } from "./photos.js";

function card(attribute) {
  const { attribute_id, name, quality, unknown_categories: unknown, last_action: last } = attribute;
  const edit = route("editor", { attribute: attribute_id });
  const rename = async () => {
    const wanted = await ask("New name", "Rename", name);
    if (wanted !== null && wanted !== name) await actAndRedraw(`attributes/${attribute_id}/rename`, { name: wanted, quality });
  };
  return h("article.card",
    h("a.examples", { href: edit, label: `Edit ${name}` }, attribute.patches.map(example)),
    h("h2", name),
    h("p.muted", count(attribute.products, "product"), quality !== null && ` · quality ${quality}`),
    last && h("p.muted", h("a", { href: route("history", { attribute_id }), title: last.summary }, `${last.author}, ${when(last.at)}`)),
    attribute.column_name !== name && h("p.muted", "SQL column: ", h("code", attribute.column_name)),
    unknown.length > 0 && h("p.warning", `The feeds no longer have: ${unknown.join(", ")}`),
    attribute.earlier_model && h("p.warning", "Made with an earlier model, which runs still use for it. ",
      h("a", { href: route("editor", { attribute: attribute_id, move: "true" }) }, "Move it to the current one")),
    h(".row.actions", h("a.button.small", { href: edit }, "Edit"), button(".small", "Rename", rename),
      button(".small", "Delete", () => actAndRedraw(`attributes/${attribute_id}/delete`))));
}

export async function attributes() {
  const cards = (await get("attributes")).map(card);
  return {
    view: [
      h(".heading", h("h1.grow", count(cards.length, "attribute")), h("a.button", { href: "#editor" }, "Draw your own")),
      h("p.hints", h("span", "Each is a column of the SQL view ", h("code", "product_attribute_matrix"), ".")),
      cards.length ? h(".cards", cards) : empty("No attributes yet", "Accept a candidate from the queue, or draw your own."),
    ],
  };
}
