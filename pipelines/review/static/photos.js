// Photos with boxes on them. A box is [x0, y0, x1, y1], in fractions.

import { h, productRoute } from "./dom.js";

const WHOLE = [0, 0, 1, 1];
const LEAST_DRAG = 0.02;

export const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
export const holds = ([x0, y0, x1, y1], [x, y]) => x0 <= x && x <= x1 && y0 <= y && y <= y1;
const within = (crop, box) => box.map((edge, i) => (edge - crop[i % 2]) / (crop[2 + (i % 2)] - crop[i % 2]));

export function place(element, [x0, y0, x1, y1]) {
  element.style.inset = [y0, 1 - x1, 1 - y1, x0].map((share) => `${100 * share}%`).join(" ");
  return element;
}

export const outline = (box, kind = "") => place(h(`.outline${kind}`), box);

// The frame takes the picture's shape, so that outlines fall on it however it is scaled.
export function picture({ photo_hash, crop }, overlays = [], side = 320) {
  if (!photo_hash) return h(".picture", h("span.muted", "No photo"));
  const [x0, y0, x1, y1] = crop ?? WHOLE;
  const src = `photos/${photo_hash}?${new URLSearchParams({ side, x0, y0, x1, y1 })}`;
  const image = h("img", { src, alt: "", loading: "lazy", draggable: false });
  const frame = h(".frame", image, overlays);
  const fit = () => {
    frame.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
    frame.classList.add("loaded");
  };
  if (image.complete && image.naturalWidth) fit();
  else image.onload = fit;
  return h(".picture", frame);
}

export const example = (patch) => picture(patch, [outline(within(patch.crop, patch.box))], 240);

export const productTile = (item, note) =>
  h("a.tile", { href: productRoute(item) }, picture({ photo_hash: item.photo_hash }), h(".caption", { title: item.title }, item.title),
    note && h(".caption.muted", { title: note }, note));

// A drag gives a box, and a click a point.
export function drawOn(shown, ondraw, onpick = () => {}) {
  const frame = shown.firstChild;
  const at = ({ clientX, clientY }) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(1, Math.max(0, share)));
  };
  frame.classList.add("drawable");
  frame.onpointerdown = (down) => {
    if (down.button || down.target.closest("button")) return;
    const start = at(down);
    const band = frame.appendChild(outline([...start, ...start], ".band"));
    const boxTo = (event) => [Math.min, Math.max].flatMap((pick) => at(event).map((end, i) => pick(end, start[i])));
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => place(band, boxTo(move));
    frame.onpointerup = (up) => {
      frame.onpointermove = frame.onpointerup = null;
      band.remove();
      const box = boxTo(up);
      if (Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST_DRAG) ondraw(box, up);
      else onpick(start, up);
    };
  };
  return shown;
}
