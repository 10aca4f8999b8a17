/** The scenarios view: those that are kept, beside the baseline and against their limits. */
import "../styles/scenarios.css";
import { createButton, createCross } from "../controls/fields";
import { createTyped } from "../controls/typed";
import { h, keyedList, type Part, setAttribute, setText, setVisible, uniqueId } from "../dom";
import { createLimitForm } from "./limits";
import type { Edit, Kept, ScenarioLine, Scenarios } from "./protocol";
import type { Snapshot, Store } from "./store";

const EMPTY =
  "Set some sliders, then press “Keep” to hold that scenario here, beside the baseline.";

/** Each edit has an id, so that one which is sent twice is made once. */
export const edit = (store: Store, change: Edit) => store.move({ edits: { [uniqueId()]: change } });

export function createScenarios(store: Store) {
  const verdict = h("b", { class: "ew-verdict" });
  const hint = h("span", { class: "ew-hint" });
  const undo = createButton("", () => {
    el.focus({ preventScroll: true }); // This button may be about to go.
    edit(store, { op: "undo" });
  });
  const head = h("tr");
  const body = h("tbody");
  const table = h("table", { "aria-label": "Scenarios" }, h("thead", {}, head), body);
  const problems = h("ul");
  const form = createLimitForm(store.catalog.models, (change) => edit(store, change));
  const agree = createButton(
    "Hold the limits at this reading",
    () => {
      el.focus({ preventScroll: true });
      edit(store, { op: "agree" });
    },
    "Record the present cut-off and classes as those that the limits are for",
  );
  let names: string[] = [];
  const el = h(
    "div",
    { class: "ew-scenarios", tabindex: -1 },
    h("div", { class: "ew-row" }, verdict, hint, undo),
    h("div", { class: "ew-rows", tabindex: 0, role: "group", "aria-label": "Results" }, table),
    form.el,
    problems,
    agree,
  );
  // By position, so that a field keeps the focus when its scenario is renamed.
  const columns = keyedList<[Kept | null, number]>(head, ([, at]) => `${at}`, createColumn);
  const lines = keyedList<ScenarioLine>(body, ({ title }) => title, createLine);

  function createColumn([first, at]: [Kept | null, number]): Part<[Kept | null, number]> {
    if (!first) return { el: h("th", { scope: "col" }, "Indicator and limit"), update() {} };
    let kept = first;
    const act = (op: "restore" | "update" | "remove") => () => {
      if (op === "remove") el.focus({ preventScroll: true });
      edit(store, { op, name: kept.name });
    };
    const name = createTyped("Name of the scenario", "Type to rename it.", (text) => {
      if (text.trim() !== kept.name) edit(store, { op: "rename", name: kept.name, text });
      return null;
    });
    const link = (text: string, title: string, onclick: () => void) =>
      h("button", { type: "button", class: "ew-link", title, onclick }, text);
    const restore = link("Show", "Put it on the sliders", act("restore"));
    const update = link("Update", "Replace it with what the sliders say now", act("update"));
    const remove = createCross("", act("remove"));
    const own = at > 1 ? [update, remove] : [];
    const cell = h(
      "th",
      { scope: "col" },
      at > 1 ? name.el : h("span", { class: "ew-baseline" }, "Baseline"),
      h("div", { class: "ew-kept-actions" }, restore, ...own),
    );
    return {
      el: cell,
      update([next]) {
        kept = next as Kept;
        name.show(kept.name);
        setAttribute(cell, "title", [kept.name, kept.asked].filter(Boolean).join("\n"));
        setAttribute(cell, "data-in-force", kept.inForce);
        setAttribute(restore, "aria-label", `Show ${kept.name}`);
        setAttribute(update, "aria-label", `Update ${kept.name}`);
        setAttribute(remove, "aria-label", `Remove ${kept.name}`);
      },
    };
  }

  function createLine({ title, indicator }: ScenarioLine): Part<ScenarioLine> {
    const sides = (["low", "high"] as const).map((side) => {
      const name = `${side === "low" ? "Lower" : "Upper"} limit of ${title}`;
      const typed = createTyped(name, "Type a limit, or clear it.", (text) => {
        edit(store, { op: side, name: indicator, text });
        return null;
      });
      typed.el.placeholder = "none";
      return typed;
    });
    const about = `Another limit of ${title}: on its change, or for one scenario or model`;
    const open = () => form.open(indicator, title.split(" · ")[0], names, more);
    const attributes = { type: "button", class: "ew-icon", title: about, "aria-label": about };
    const more: HTMLElement = h("button", { ...attributes, onclick: open }, "+");
    const limit = h("div", { class: "ew-limit" }, "≥", sides[0].el, "≤", sides[1].el, more);
    const others = h("div", { class: "ew-other-limits" });
    let listed = "";
    const other = (text: string) => {
      const remove = createCross(`Remove the limit ${text}`, () => {
        more.focus({ preventScroll: true });
        edit(store, { op: "unlimit", name: indicator, text });
      });
      return h("div", {}, h("span", {}, text), remove);
    };
    const drop = createCross(`Leave out ${title}`, () => {
      el.focus({ preventScroll: true });
      edit(store, { op: "drop", name: indicator });
    });
    const name = h("th", { scope: "row" }, h("div", {}, h("span", {}, title), drop), limit, others);
    const row = h("tr", {}, name);
    return {
      el: row,
      update(line) {
        setVisible(limit, line.limit !== null);
        setVisible(drop, line.removable);
        if (listed !== line.others.join()) others.replaceChildren(...line.others.map(other));
        listed = line.others.join();
        for (const [at, side] of sides.entries()) side.show(line.limit?.[at] ?? "");
        while (name.nextSibling) name.nextSibling.remove();
        for (const { text, band, verdict, word, hint } of line.cells) {
          const parts = [h("b", {}, text), h("small", {}, band), h("small", {}, word)];
          row.append(h("td", { "data-verdict": verdict || null, title: hint }, ...parts));
        }
      },
    };
  }

  return {
    el,
    draw({ columns: kept, lines: shown, verdict: overall, ...words }: Scenarios): void {
      columns.update([null, ...kept].map((column, at) => [column, at]));
      lines.update(shown);
      names = kept.map(({ name }) => name);
      setAttribute(table, "style", `--ew-columns:${kept.length}`);
      setVisible(agree, words.disagrees);
      setText(verdict, words.headline);
      setAttribute(verdict, "data-verdict", overall);
      const advice = overall ? "" : "Type a limit under an indicator to get verdicts.";
      setText(hint, words.hidden || (kept.length > 1 ? advice : EMPTY));
      const unmet = kept.filter(({ problem }) => problem);
      const listed = [...unmet.map((one) => `${one.name}: ${one.problem}`), ...words.causes];
      problems.replaceChildren(...listed.map((text) => h("li", {}, text)));
    },
    update({ scene }: Snapshot): void {
      if (scene.undo) setText(undo, `Undo: ${scene.undo}`);
      setVisible(undo, scene.undo !== "");
    },
  };
}
