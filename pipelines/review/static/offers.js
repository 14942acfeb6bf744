// New products that match an accepted attribute.

import { actAndRedraw, get } from "./api.js";
import { cursorOver } from "./cursor.js";
import { button, count, empty, fill, h, hints, percent, route } from "./dom.js";
import { example, picture } from "./photos.js";

export async function offers({ attribute }, overview) {
  const waiting = (await overview).offers;
  if (!waiting.length) {
    return { view: empty("No new products to confirm", "Each run compares new and changed products with the accepted attributes, and offers the matches here.") };
  }
  const { attribute_id } = waiting.find((each) => each.attribute_id === attribute) ?? waiting[0];
  const { name, patches, items, total } = await get(`offers/${attribute_id}`);
  const chosen = items.map((item) => item.likelihood >= 0.5);
  const confirm = () => actAndRedraw(`offers/${attribute_id}`, items.map((item, index) => ({ ...item, confirmed: chosen[index] })));
  const summary = h("span");
  const draw = () => {
    const yes = chosen.filter(Boolean).length;
    tiles.forEach((tile, index) => (tile.ariaChecked = String(chosen[index])));
    fill(summary, `Confirm ${yes}, refuse ${chosen.length - yes}`);
  };
  const toggle = (index) => ((chosen[index] = !chosen[index]), draw());
  const tiles = items.map((item, index) => h(".tile.offer", { role: "checkbox", label: item.title, onclick: () => toggle(index) },
    picture(item), h(".caption", item.title),
    h(".caption.muted", `${percent(item.likelihood)} likely`, item.new_photo && " · new photo")));
  const cursor = cursorOver(tiles);
  draw();
  const others = waiting.map((each) => h("a.row.choice", { href: route("offers", { attribute: each.attribute_id }), ariaCurrent: String(each.attribute_id === attribute_id) },
    h("span.grow.caption", each.name), h("span.badge", each.offers)));
  return {
    view: h(".editor",
      h("section",
        h(".heading", h("h1.grow", `Which of these are “${name}”?`), h("span.muted", total > items.length ? `${items.length} of ${count(total, "offer")}` : count(total, "offer"))),
        hints({ "Click or Space": "tick or untick", Enter: "confirm the ticked and refuse the rest", U: "undo" }),
        h(".tiles", tiles)),
      h("aside.stack", button(".primary", summary, confirm, "Enter"), h("h3", "Its examples"), h(".examples.four", patches.slice(0, 8).map(example)), h("h3", "Waiting"), others)),
    keys: { ...cursor.keys, " ": () => toggle(cursor.index), Enter: confirm },
  };
}
