// From a candidate, a drawn region or a saved attribute to an accepted attribute.

import { Conflict, act, get, post, undo } from "./api.js";
import { button, chooser, count, empty, fill, go, h, hints, lastLevel } from "./dom.js";
import { example } from "./photos.js";
import { pickRegion } from "./picker.js";
import { askReason } from "./queue.js";
import { isLeftOut, rankingView, same, within } from "./ranking.js";

const MORE = 96;
const CATEGORIES_SHOWN = 6;

export async function editor({ candidate, attribute, move = "false", search, ...filter }, overview) {
  const source = candidate ? `candidates/${candidate}` : attribute ? `attributes/${attribute}` : "draft";
  let [state, { categories }] = await Promise.all([get(source, { move }), overview]);
  let folded, working = Promise.resolve();
  const earlier = [];
  const [ranking, details, summary] = [h("section.ranking"), h(".stack"), h("p.total")];

  // Steps wait for each other, so that a quick second click builds on the first.
  const inTurn = (step) => (...given) => (working = working.catch(() => {}).then(() => step(...given)));
  const become = (next) => (earlier.push(state), (state = next), draw());
  const change = (changes) => become({ ...state, draft: { ...state.draft, ...changes } });
  const ranked = (request, changes) => {
    ranking.ariaBusy = "true";
    return post("ranking", { draft: { ...state.draft, ...changes }, ...request }).finally(() => (ranking.ariaBusy = "false"));
  };
  const rerank = inTurn(async (changes, request) => become(await ranked(request, changes)));
  const sameCount = () => ({ keep: within(state).length || null });
  const on = {
    threshold: inTurn((item) => change({ threshold: item.distance })),
    exclude: inTurn((item, out) => change({ excluded: [...state.draft.excluded.filter((each) => !same(item)(each)), ...(out ? [item] : [])] })),
    mark: (item, role) => rerank({}, { mark: { ...item, role }, ...sameCount() }),
    unfold: () => ((folded = 0), draw()),
    more: inTurn(async () => ((state = await ranked({ beyond: state.items.length - within(state).length + MORE })), draw())),
  };
  const addExample = (text) => pickRegion((region) => rerank({}, { mark: { ...region, role: "example" }, ...sameCount() }), text);

  const [{ rank }, address] = [state, location.hash];
  const finish = async () => {
    earlier.length = 0;
    if (!candidate) return go("attributes");
    const waiting = await get("queue", filter);
    if (!ranking.isConnected || location.hash !== address) return;
    const next = waiting.find((each) => each.rank > rank) ?? waiting[0];
    next ? go("editor", { candidate: next.candidate_id, ...filter }) : go("queue", filter);
  };
  const accept = inTurn(async () => {
    const draft = { ...state.draft, name: name.value, quality: quality.value === "" ? null : Number(quality.value) };
    await act("attributes", draft).catch(async (error) => {
      if (error instanceof Conflict) (state = await ranked()), draw();
      throw error;
    });
    await finish();
  });
  const reject = inTurn(async (explained) => {
    const reason = explained ? await askReason(name.value) : "";
    if (reason !== null) await act(`candidates/${candidate}/reject`, { reason }), await finish();
  });
  const stepBack = inTurn(() => (earlier.length ? ((state = earlier.pop()), draw()) : undo()));

  const name = h("input.name", { value: state.draft.name, maxLength: 200, placeholder: "Name", label: "Name", onkeydown: (event) => event.key === "Enter" && !event.isComposing && accept() });
  const grades = Array.from({ length: 11 }, (_, grade) => String(10 - grade));
  const quality = chooser("Quality (optional)", String(state.draft.quality), grades, () => {});

  function categoryRow(category) {
    const members = new Map(state.categories).get(category);
    const toggle = (list, other, text) => {
      const pressed = state.draft[list].includes(category);
      const without = (names) => names.filter((each) => each !== category);
      const changes = { [list]: [...without(state.draft[list]), ...(pressed ? [] : [category])], [other]: without(state.draft[other]) };
      return h("button.small", { label: `${text} ${category}`, ariaPressed: String(pressed), onclick: () => rerank(changes) }, text);
    };
    return h(".row", h("span.grow.caption", { title: category, is: { warning: !categories.includes(category) } }, lastLevel(category),
      members && h("span.muted", ` ${members}`)), toggle("allowed", "barred", "Allow"), toggle("barred", "allowed", "Bar"));
  }

  function draw() {
    const { draft } = state;
    const examples = draft.patches.filter((patch) => patch.role !== "wrong");
    const drawn = rankingView(state, folded, on);
    folded = state.items.length ? drawn.folded : undefined;
    fill(ranking, examples.length
      ? [hints({ Click: "the last product that fits", "✓ ✕": "re-rank the rest", "–": "exclude one", U: "undo" }), drawn.view]
      : empty("Draw what you are looking for", "Add an example, and the catalog is ranked by how well it matches."));
    fill(summary, count(within(state).filter((item) => !isLeftOut(draft, item)).length, "product"));
    const commonest = state.categories.slice(0, CATEGORIES_SHOWN).map(([category]) => category);
    const listed = new Set([...draft.allowed, ...draft.barred, ...commonest]);
    const drop = (patch) => rerank({ patches: draft.patches.filter((each) => each !== patch) }, sameCount());
    fill(details,
      h("h3", "Categories"), [...listed].map(categoryRow),
      h(".row", ["allowed", "barred"].map((list) => chooser(list === "allowed" ? "Allow only…" : "Bar…", "", categories.filter((each) => !draft.allowed.includes(each) && !draft.barred.includes(each)),
        (category) => rerank({ [list]: [...draft[list], category] })))),
      h(".row", h("h3.grow", "Examples"), button(".small", "Add an example", () => addExample())),
      h(".examples.four", examples.map((patch) => h(".removable", example(patch),
        examples.length > 1 && h("button", { label: "Remove this example", onclick: () => drop(patch) }, "✕")))));
    // After a click, Enter should accept and not click again.
    if (document.activeElement.matches("button")) document.activeElement.blur();
  }

  draw();
  if (!candidate && !attribute) addExample(search);
  const panel = h("aside.stack", name,
    h(".row.wrap", state.draft.alternatives.map((text) => button(".chip", text, (event) => ((name.value = text), event.target.blur())))),
    h(".row", summary, quality),
    h(".row", button(".primary.grow", attribute ? "Save" : "Accept", () => accept(), "Enter"),
      candidate && button("", "Reject", (event) => reject(event.shiftKey), "R")),
    details);
  return {
    view: h(".editor", ranking, panel),
    unsaved: () => earlier.length > 0,
    keys: {
      Enter: accept, u: stepBack, Escape: () => go(candidate ? "queue" : "attributes", filter),
      ...(candidate && { r: () => reject(false), R: () => reject(true) }),
    },
  };
}
