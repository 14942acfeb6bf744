// The catalog in order of distance to a draft, with the threshold as a line through it.

import { button, count, h, productRoute } from "./dom.js";
import { outline, picture } from "./photos.js";

// A long list of members is folded to its best ones and those next to the line, where the decision lies.
const FIRST = 8;
const LAST = 8;

export const same = (one) => (other) => one.merchant === other.merchant && one.product_id === other.product_id;
const markOf = (draft, item) => draft.patches.filter(same(item)).find((patch) => patch.role !== "example")?.role;
export const isLeftOut = (draft, item) => markOf(draft, item) === "wrong" || draft.excluded.some(same(item));
export const within = ({ draft, items }) => items.filter((item) => item.distance <= draft.threshold);

export function rankingView(state, folded, on) {
  const { draft, items, total } = state;
  const members = within(state).length;
  const tile = (item) => {
    const mark = markOf(draft, item);
    const excluded = draft.excluded.some(same(item));
    const toggle = (sign, label, pressed, onclick) => h("button", { label, ariaPressed: String(pressed), onclick }, sign);
    return h(".tile.ranked", { is: { beyond: item.distance > draft.threshold, out: isLeftOut(draft, item) } },
      h("button.pick", { label: `Last that fits: ${item.title}`, onclick: () => on.threshold(item) },
        picture(item, item.outlines.map((box) => outline(box)))),
      h(".marks",
        toggle("✓", "Right: find more like it", mark === "right", () => on.mark(item, mark === "right" ? null : "right")),
        toggle("✕", "Wrong: find fewer like it", mark === "wrong", () => on.mark(item, mark === "wrong" ? null : "wrong")),
        toggle("–", "Exclude only this product", excluded, () => on.exclude(item, !excluded))),
      h("a.caption", { href: productRoute(item), target: "_blank", title: item.title }, item.title));
  };
  const grid = (from, to) => h(".tiles.eight", items.slice(from, to).map(tile));
  const hidden = folded ?? Math.max(0, Math.floor((members - FIRST - LAST) / 8) * 8);
  const gap = FIRST + hidden <= members ? hidden : 0;
  return {
    folded: gap,
    view: [
      gap > 0 ? [grid(0, FIRST), button(".fold", `Show the ${count(gap, "product")} in between`, on.unfold), grid(FIRST + gap, members)] : grid(0, members),
      h(".line", h("span", "Products above this line get the attribute")),
      grid(members),
      items.length < total && button(".fold", `Show more of the ${count(total, "product")}`, on.more),
    ],
  };
}
