// Building pages. Text always goes in as text nodes, so nothing from a feed or a reviewer is ever read as markup.

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { is = {}, label, list, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, on] of Object.entries(is)) element.classList.toggle(name, Boolean(on));
    if (label) element.ariaLabel = element.title = label;
    if (list) element.setAttribute("list", list);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const route = (page, parameters = {}) => {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#${page}${query && "?"}${query}`;
};
export const go = (page, parameters) => (location.hash = route(page, parameters));
export const productRoute = ({ merchant, product_id }) => route("product", { merchant, product_id });

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const lastLevel = (category) => category.split(" > ").at(-1);
// The database's times are UTC, and do not say so.
export const when = (time) =>
  new Date(time.endsWith("Z") ? time : `${time}Z`).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const button = (selector, text, onclick, key) =>
  h(`button${selector}`, { type: "button", onclick }, text, key && h("kbd", { ariaHidden: "true" }, key));

export const empty = (title, text) => h(".empty", h("h2", title), h("p", text));
export const hints = (pairs) => h("p.hints", Object.entries(pairs).map(([key, text]) => h("span", h("kbd", key), text)));

export function chooser(label, value, options, onchange) {
  const choices = options.map((option) => h("option", { value: option, selected: option === value }, option));
  return h("select", { label, onchange: (event) => onchange(event.target.value) }, h("option", { value: "" }, label), choices);
}

export function pager(page, parameters, { items, total = Infinity, page: size }) {
  const offset = Number(parameters.offset ?? 0);
  const link = (text, to) => h("a.button", { href: route(page, { ...parameters, offset: to }) }, text);
  const more = items.length === size && offset + size < total;
  return h(".pager", offset > 0 && link("Previous", Math.max(0, offset - size)), more && link("Next", offset + size));
}

export function modal(...children) {
  const dialog = h("dialog", { onclose: () => dialog.remove() }, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// The text that was entered, or null.
export function ask(title, action, value = "") {
  return new Promise((resolve) => {
    const input = h("input", { value, maxLength: 200, label: title });
    const onsubmit = (event) => (event.preventDefault(), resolve(input.value), dialog.close());
    const buttons = h(".row.end", button("", "Cancel", () => dialog.close()), h("button.primary", action));
    const dialog = modal(h("form.stack", { onsubmit }, h("h2", title), input, buttons));
    dialog.addEventListener("close", () => resolve(null));
    input.select();
  });
}
