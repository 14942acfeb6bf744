// What the runs did, and what people did.

import { actAndRedraw, get } from "./api.js";
import { button, empty, h, pager, when } from "./dom.js";

const counts = (named) => Object.entries(named).map(([name, number]) => h("div", `${number.toLocaleString()} ${name.replaceAll("_", " ")}`));
const table = (headings, rows) => h("table", h("tr", headings.map((text) => h("th", text))), rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))));
const duration = (seconds) => (seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`);

function runView(run, index) {
  const longest = Math.max(0.1, ...run.stages.map((stage) => stage.seconds));
  const stages = run.stages.map((stage) => [
    h("b", stage.stage), counts(stage.taken), counts(stage.made), [counts(stage.drops), stage.note && h("p.warning", stage.note)],
    stage.reused ? h("span.muted", "unchanged") : h(".row", h("progress", { max: longest, value: stage.seconds }), duration(stage.seconds)),
  ]);
  return h("details.card", { open: !index },
    h("summary", h("b", when(run.started)), ` · ${run.merchant || "whole catalog"} · ${duration(run.seconds)} `,
      h("span.badge", { is: { failed: ["failed", "interrupted"].includes(run.status) } }, run.status)),
    run.error && h("p.warning", run.error),
    table(["Stage", "In", "Out", "Dropped", "Time"], stages));
}

export async function runs() {
  return { view: [h(".heading", h("h1", "Latest runs")), h(".stack", (await get("runs")).map(runView))] };
}

export async function history(parameters) {
  const found = await get("history", parameters);
  const rows = found.items.map((each) => [
    when(each.at), each.author, h(each.undone_by ? "s.muted" : "span", each.summary),
    !each.undone_by && button(".small", "Undo", () => actAndRedraw(`history/${each.action_id}/undo`)),
  ]);
  return {
    view: [
      h(".heading", h("h1", "Who did what")),
      rows.length ? h(".card", table(["When", "Who", "What", ""], rows)) : empty("No decisions yet", "Each one is listed here, and can be undone."),
      pager("history", parameters, found),
    ],
  };
}
