// Which page is shown. A page is a function from the address's parameters to { view, keys, unsaved }.

import { get, say, undo } from "./api.js";
import { attributes } from "./attributes.js";
import { empty, fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { galleries } from "./galleries.js";
import { offers } from "./offers.js";
import { product, products } from "./products.js";
import { queue, rejected } from "./queue.js";
import { history, runs } from "./records.js";

const PAGES = { queue, rejected, editor, attributes, offers, galleries, products, product, runs, history };
const TABS = {
  queue: "Queue", attributes: "Attributes", offers: "New products", galleries: "Main products",
  products: "Catalog", runs: "Runs", history: "History",
};
const TAB_OF = { rejected: "queue", editor: "queue", product: "products" };

const main = document.querySelector("main");
const reviewer = document.getElementById("reviewer");
let page = {};
let turn = 0;

async function show() {
  const mine = ++turn;
  const [hash, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(PAGES, hash) ? hash : "queue";
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const tab = name === "editor" && !parameters.candidate ? "attributes" : (TAB_OF[name] ?? name);
  main.ariaBusy = "true";
  const overview = get("overview");
  const next = await PAGES[name](parameters, overview).catch((error) => ({ view: empty("This page cannot be shown", error.message) }));
  if (mine !== turn) return false;
  page = next;
  fill(main, page.view).ariaBusy = "false";
  page.shown?.();
  document.title = `${TABS[tab]} · Pinstripe`;
  overview.then((found) => drawTabs(tab, found));
  return true;
}

function drawTabs(current, overview) {
  const badges = { queue: overview.queue, offers: overview.offers.reduce((sum, each) => sum + each.offers, 0) };
  reviewer.value ||= localStorage.reviewer || overview.user;
  fill(document.querySelector("nav"), Object.entries(TABS).map(([name, text]) =>
    h("a", { href: `#${name}`, ariaCurrent: name === current ? "page" : null }, text,
      badges[name] > 0 && h("span.badge", badges[name].toLocaleString()))));
}

addEventListener("hashchange", async ({ oldURL }) => {
  if (page.unsaved?.() && !confirm("Leave without saving your changes?")) return window.history.pushState(null, "", oldURL);
  if (await show()) scrollTo(0, 0), page.shown?.();
});
addEventListener("beforeunload", (event) => page.unsaved?.() && event.preventDefault());
addEventListener("redraw", () => page.unsaved?.() || show());
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  say(event.reason.message, { failed: true });
});
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea") || document.querySelector("dialog");
  const pressing = ["Enter", " "].includes(event.key) && event.target.matches("a, button, summary");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  // A held key may move the cursor, but must not decide on things that nobody has seen.
  if (typing || pressing || main.ariaBusy === "true" || (event.repeat && !event.key.startsWith("Arrow"))) return;
  const key = event.key.length === 1 ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]() : event.key;
  const handler = { u: undo, ...page.keys }[modified ? key === "z" && "u" : key];
  if (handler) event.preventDefault(), handler();
});
reviewer.onchange = () => (localStorage.reviewer = reviewer.value);
show();
