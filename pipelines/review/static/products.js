// The catalog, and one product.

import { get } from "./api.js";
import { button, count, empty, go, h, hints, pager, percent, route } from "./dom.js";
import { BOX_HINTS, galleryEditor } from "./galleries.js";
import { productTile } from "./photos.js";

export async function products(parameters) {
  const found = await get("products", parameters);
  const search = h("input.search", {
    type: "search", value: parameters.text ?? "", label: "Search", placeholder: "Search titles, categories and ids",
    onchange: () => go("products", { text: search.value }),
  });
  return {
    view: [
      h(".heading", h("h1.grow", count(found.total, "product")), search),
      found.total ? h(".tiles", found.items.map((item) => productTile(item))) : empty("No product matches", "Try fewer words."),
      pager("products", parameters, found),
    ],
  };
}

export async function product(parameters) {
  const found = await get("product", parameters);
  const gallery = galleryEditor(found.gallery);
  const price = found.price !== null && `${found.price.toLocaleString([], { minimumFractionDigits: 2 })} ${found.currency ?? ""}`;
  const chips = found.attributes.map((each) => h("a.button.chip", { href: route("editor", { attribute: each.attribute_id }), title: `Confirmed by ${each.confirmed_by}` },
    each.name, h("span.muted", `${percent(each.coverage)} of it`)));
  const related = (title, items, note, none) => [h("h3", title), items.length ? h(".tiles", items.map((item) => productTile(item, note(item)))) : h("p.muted", none)];
  return {
    view: h(".stack",
      h("h1", found.title || found.product_id),
      h("p.muted", [found.merchant, found.product_id, price, ...found.categories].filter(Boolean).join(" · ")),
      h(".row.wrap", chips.length ? chips : h("span.muted", "No attributes yet"),
        h("a.button.chip", { href: route("editor", { search: found.product_id }) }, "+ Draw one")),
      found.gallery.photos.length > 0 && h("article.card", gallery.strip, h(".row", h(".grow", hints(BOX_HINTS)), button(".small", "Save boxes", gallery.save))),
      related("Goes with, by the rules", found.rules, (item) => item.reason, "No rule starts from this product."),
      related("Looks similar", found.similar, (item) => `${percent(item.score)} alike`, "No photo of it has been described.")),
    unsaved: gallery.unsaved,
    keys: { u: gallery.stepBack },
  };
}
