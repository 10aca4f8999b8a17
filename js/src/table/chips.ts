/** The line above the cards: how to begin, or else the stresses that no slider shows. */
import { createButton, createCross } from "../controls/fields";
import { createPopover } from "../controls/popover";
import { h, keyedList, setAttribute, setText, setVisible } from "../dom";
import type { Chip, Refusal } from "./protocol";
import { edit } from "./scenarios";
import type { Snapshot, Store } from "./store";

/** More than this fold into one, as after a search or a match. */
const MOST_SHOWN = 4;

const HINTS = {
  begin: "What if the population were different? Drag a slider: the rows are reweighted to match.",
  joint: "Solid sliders are set, and apply together. Hollow ones drift along with them.",
  held: "Solid sliders are set. Every other column is held at its mean.",
  saved: "As it was saved. To move a slider frees the others: joint stresses need the notebook.",
  alone: "Each card now shows its feature alone, since joint stresses need the notebook.",
};

function hintFor({ glance, settings }: Snapshot, standalone = false): keyof typeof HINTS {
  if (!glance.stressed) return "begin";
  if (standalone && !settings.hold_others) return glance.isKept ? "saved" : "alone";
  return settings.hold_others ? "held" : "joint";
}

export function createChips(store: Store) {
  let all: Chip[] = [];
  const unused = store.catalog.standalone ? ["joint"] : ["saved", "alone"];
  const hints = Object.entries(HINTS)
    .filter(([name]) => !unused.includes(name))
    .map(([name, text]) => ({ name, el: h("p", {}, text) }));
  const hint = h("div", { class: "ew-lead" }, ...hints.map(({ el }) => el));
  const inline = h("ul", { class: "ew-chips", "aria-label": "Other stresses" });
  const folded = h("ul", { class: "ew-chips", "aria-label": "Other stresses" });
  const popover = createPopover("");
  popover.button.className = "ew-chip ew-opens";
  popover.panel.append(folded);
  const dropAll = createCross("Remove all these stresses", () => drop(all));
  const summary = h("div", { class: "ew-row" }, popover.el, dropAll);
  const refusal = h("p", { class: "ew-refusal", role: "alert", hidden: true });
  let held: Refusal["held"];
  const letMove = createButton("", () => {
    el.focus({ preventScroll: true }); // This button is about to go.
    if (held) store.move(held.retry);
  });
  let isKept = false;
  const keep = createButton(
    "Keep",
    () => (isKept ? store.move({ view: "scenarios" }) : edit(store, { op: "keep" })),
    "Keep this stress as a scenario, to compare with others and to report",
  );
  const match = createButton(
    "Match the later sample",
    applyMatch,
    "Reweight the rows to be like it",
  );
  const actions = h("div", { class: "ew-stress-actions" });
  if (store.catalog.hasLater) actions.append(match);
  if (!store.catalog.standalone) actions.append(keep);
  const words = h("div", { class: "ew-stress-words" }, hint, inline, summary, refusal, letMove);
  const el = h("div", { class: "ew-stresses", tabindex: -1 }, words, actions);

  async function applyMatch(): Promise<void> {
    setAttribute(match, "data-busy", true);
    try {
      store.move({ found: (await store.link.request<{ token: number }>("match")).token });
    } catch (error) {
      store.report(error);
    }
    setAttribute(match, "data-busy", false);
  }

  const lists = [inline, folded].map((list) => keyedList<Chip>(list, ({ id }) => id, createChip));

  function drop(chips: Chip[]): void {
    // The button that has the focus is about to go.
    (popover.panel.hidden ? el : popover.panel).focus({ preventScroll: true });
    store.move({ drop: Object.fromEntries(chips.map(({ id }) => [id, true])) });
  }

  function createChip(first: Chip) {
    const text = h("span");
    const cross = createCross("", () => drop([first]));
    return {
      el: h("li", { class: "ew-chip" }, text, cross),
      update(chip: Chip) {
        if (text.title === chip.text) return;
        text.textContent = text.title = chip.text;
        cross.setAttribute("aria-label", `Remove ${chip.text}`);
      },
    };
  }

  function update(snapshot: Snapshot): void {
    const { glance, scene } = snapshot;
    all = glance.chips;
    isKept = glance.isKept;
    setText(keep, isKept ? "Kept ✓" : "Keep");
    // It takes up its room all the time, so that no slider moves when a drag begins.
    setAttribute(keep, "data-idle", !glance.stressed);
    const many = all.length > MOST_SHOWN;
    lists[0].update(many ? [] : all);
    lists[1].update(many ? all : []);
    setVisible(inline, !many && all.length > 0);
    setVisible(summary, many);
    setText(popover.button, `${all.length} stresses are set`);
    const wanted = hintFor(snapshot, store.catalog.standalone);
    for (const { name, el } of hints) setAttribute(el, "data-shown", name === wanted);
    setVisible(hint, all.length === 0);
    // A refusal stands beside its slider, if it has one.
    const homeless = !scene.cards.some(({ feature }) => feature === glance.refusal?.features[0]);
    setText(refusal, (homeless && glance.refusal?.text) || "");
    setVisible(refusal, homeless && glance.refusal !== null);
    held = glance.refusal?.held;
    setText(letMove, held ? `Let ${held.column} move` : "");
    setVisible(letMove, held !== undefined);
  }

  return { el, update };
}
