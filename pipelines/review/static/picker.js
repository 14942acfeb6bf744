// Choosing a photo and drawing a region on it.

import { get } from "./api.js";
import { button, fill, h, modal } from "./dom.js";
import { drawOn, outline, picture } from "./photos.js";

export function pickRegion(ondraw, text = "") {
  const photos = h(".tiles.results");
  const canvas = h(".canvas", h("p.muted", "Choose a photo, then drag over the detail that you mean."));
  let turn = 0;
  const open = (item, { photo_hash, crop }) => {
    const draw = (box) => ondraw({ merchant: item.merchant, product_id: item.product_id, photo_hash, box }).then(() => dialog.close());
    fill(canvas, drawOn(picture({ photo_hash }, [outline(crop, ".faint")], 1024), draw),
      h("p.muted", "Drag over the detail. It snaps to the nearest patch of the product."));
  };
  const search = async () => {
    const mine = ++turn;
    const { items } = await get("products", { text: input.value });
    const tiles = items.flatMap((item) => item.photos.map((photo) =>
      h("button.tile", { label: item.title, onclick: () => open(item, photo) }, picture({ photo_hash: photo.photo_hash }, [], 240))));
    if (mine === turn) fill(photos, tiles.length ? tiles : h("p.muted", "No product matches."));
  };
  const input = h("input.grow", { type: "search", value: text, placeholder: "Search titles, categories and ids", label: "Search", oninput: search });
  const dialog = modal(h(".row", input, button("", "Close", () => dialog.close())), h(".picker", photos, canvas));
  dialog.classList.add("wide");
  // The toast lies under a modal dialog.
  const report = ({ reason }) => (canvas.lastChild.textContent = reason.message);
  addEventListener("unhandledrejection", report);
  dialog.addEventListener("close", () => removeEventListener("unhandledrejection", report));
  search();
}
