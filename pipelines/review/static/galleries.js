// Main boxes, and correcting them.

import { act, get, redraw, undo } from "./api.js";
import { cursorOver } from "./cursor.js";
import { button, chooser, count, empty, fill, go, h, hints, pager, percent, productRoute, route } from "./dom.js";
import { area, drawOn, holds, outline, picture } from "./photos.js";

export const BOX_HINTS = { Drag: "draw the product's box", Click: "take a proposed box", Shift: "add a second box", "✕": "remove one" };

export function galleryEditor(gallery) {
  const strip = h(".strip");
  const earlier = [];
  let boxes = Object.fromEntries(gallery.photos.map((photo) => [photo.photo_hash, photo.main]));

  function photoView({ photo_hash, proposed, corrected_by }) {
    const main = boxes[photo_hash];
    const set = (next) => (earlier.push(boxes), (boxes = { ...boxes, [photo_hash]: next }), draw());
    const add = (box, event) => set(event.shiftKey ? [...main, box] : [box]);
    // Further clicks on one spot go through its boxes from small to large.
    const pick = (point, event) => {
      const under = proposed.filter((box) => holds(box, point)).sort((one, other) => area(one) - area(other));
      if (under.length) add(under[(under.indexOf(main.at(-1)) + 1) % under.length], event);
    };
    const outlines = main.map((box) => fill(outline(box, ".main"),
      h("button", { label: "Remove this box", onclick: () => set(main.filter((each) => each !== box)) }, "✕")));
    return h(".shot", drawOn(picture({ photo_hash }, outlines, 640), add, pick),
      h(".caption.muted", [!main.length && "No product in this photo", corrected_by && `Checked by ${corrected_by}`].filter(Boolean).join(" · ")));
  }
  const draw = () => fill(strip, gallery.photos.map(photoView));
  draw();
  return {
    strip,
    unsaved: () => earlier.length > 0,
    stepBack: () => (earlier.length ? ((boxes = earlier.pop()), draw()) : undo()),
    save: () => act("corrections", { merchant: gallery.merchant, product_id: gallery.product_id, opened: gallery.opened, boxes })
      .finally(() => ((earlier.length = 0), redraw())),
  };
}

export async function galleries(parameters, overview) {
  const [found, { merchants }] = await Promise.all([get("galleries", parameters), overview]);
  const { checked, merchant } = parameters;
  const editors = found.items.map(galleryEditor);
  const cards = found.items.map((item, index) => h("article.card.gallery",
    h("h2", h("a", { href: productRoute(item) }, item.title)),
    editors[index].strip,
    h(".row.actions", h("span.grow.muted", !checked && `${percent(item.confidence)} sure`),
      button(".small", "Save boxes", () => save(index)))));
  // The list is not drawn again while another gallery has unsaved boxes, so a saved one is dimmed.
  const save = (index) => editors[index].save().then(() => cards[index].classList.add("saved"));
  const cursor = cursorOver(cards);
  return {
    view: [
      h(".heading", h("h1.grow", `${count(found.total, "product")} ${checked ? "checked" : "to check, least sure first"}`),
        merchants.length > 1 && chooser("All merchants", merchant, merchants, (value) => go("galleries", { checked, merchant: value })),
        h("a.button", { href: route("galleries", { merchant, checked: !checked }) }, checked ? "To check" : "Checked")),
      hints({ ...BOX_HINTS, Enter: "save", U: "undo" }),
      cards.length ? h(".galleries", cards) : empty("Nothing here", checked ? "No product's boxes have been saved yet." : "Every product has been checked."),
      pager("galleries", parameters, found),
    ],
    unsaved: () => editors.some((each) => each.unsaved()),
    keys: cards.length ? { ...cursor.keys, Enter: () => save(cursor.index), u: () => editors[cursor.index].stepBack() } : {},
  };
}
