/** The views that are one large figure: all but the cards' own curves. */
import { type Chart, mountChart, type Pick } from "../chart";
import { createSelect } from "../controls/fields";
import { h, setAttribute, setText, setVisible } from "../dom";
import { createCutOff } from "./cutoff";
import type { View } from "./protocol";
import { createScenarios } from "./scenarios";
import type { Snapshot, Store } from "./store";

const GUIDES: Record<string, string> = {
  ranking:
    "Every feature gets a shift of the same size, down and up. " +
    "Click a bar to add its card; ● marks those that have one, and a click there shows its curve.",
  segments:
    "Click a bar to give its segment a card. Raise that slider, and Rows lists its worst rows.",
  calibration: "A calibrated model lies on the diagonal.",
  roc: "Each point is one cut-off.",
  lorenz: "The further a curve sags below the diagonal, the better its model sorts the outcomes.",
  models:
    "The best comes first. To follow two models on the cards, choose their pair as indicator.",
  threshold: "Drag the cut-off: accuracy and the other rates follow.",
  change: "From the audited sample to the later one, whatever the sliders say.",
  surface: "Click a cell to set both sliders.",
};

/** These views are the same whatever the sliders say. */
const UNSTRESSED = ["ranking", "segments", "scenarios", "change"];
/** A longer cell is text to be read, and wraps. */
const WRAPS_PAST = 28;
const SCALES = "These scores have scales of their own: choose a model to move its cut-off.";

export function createStage(
  store: Store,
  innerTabs: HTMLElement,
  focusCard: (feature: string) => void,
) {
  let now: Snapshot;
  let mounted: { name: string; chart: ReturnType<typeof mountChart> } | null = null;
  let drawn: View | null = null;
  let isOneCut = false;
  let drawnUnder = "";
  const axes = ["Across", "Up"].map((title, at) =>
    createSelect(title, (feature) => {
      const pair = [...now.settings.pair];
      if (pair[1 - at] === feature) pair.reverse();
      else pair[at] = feature;
      store.move({ pair });
    }),
  );
  const guide = h("p", { class: "ew-hint" });
  const head = h("div", { class: "ew-row" }, innerTabs, ...axes.map(({ el }) => el), guide);
  const plot = h("div");
  const message = h("p", { class: "ew-empty" });
  const table = h("div");
  const note = h("p", { class: "ew-hint" });
  const cutOff = createCutOff(store);
  const scenarios = createScenarios(store);
  const own = h("div");
  const figure = h("div", { class: "ew-stage-figure" }, plot, own, message, table, note);
  const el = h("div", { class: "ew-stage" }, head, figure);

  function pick({ key }: Pick): void {
    const { view, features, pair } = now.settings;
    if (["ranking", "segments"].includes(view) && typeof key === "string") {
      // The ranking, which has the focus, is about to go.
      if (features.includes(key)) focusCard(key);
      store.move(features.includes(key) ? { view: "influence" } : { features: [...features, key] });
    } else if (view === "surface" && Array.isArray(key)) {
      store.move({ stress: { [pair[0]]: key[0], [pair[1]]: key[1] } });
    }
  }

  function mount(name: string): void {
    mounted?.chart.destroy();
    const onPick = ["ranking", "segments", "surface"].includes(name) ? pick : undefined;
    const height = { influence: 300, surface: 400, rows: 190, calibration: 320, roc: 320 }[name];
    mounted = name ? { name, chart: mountChart(plot, { onPick, height, caption: false }) } : null;
    drawn = null;
    table.replaceChildren();
    own.replaceChildren({ threshold: cutOff.el, scenarios: scenarios.el }[name] ?? "");
  }

  function update(snapshot: Snapshot): void {
    now = snapshot;
    const { scene, settings, view, viewIsCurrent } = snapshot;
    const name =
      scene.settings.view === "influence" && !scene.settings.overlay ? "" : scene.settings.view;
    if (name !== (mounted?.name ?? "")) mount(name);
    setVisible(el, name !== "");
    if (!mounted) return;
    setAttribute(el, "data-view", name);
    setText(guide, GUIDES[name] ?? "");
    setVisible(head, name in GUIDES);
    const choices = settings.features.map((value) => ({ value, text: value }));
    axes.forEach((axis, at) => {
      setVisible(axis.el, name === "surface" && settings.pair.length === 2);
      if (name === "surface") axis.show(choices, settings.pair[at] ?? "");
    });
    if (view && view !== drawn) {
      const chart = name === "ranking" && view.chart && marked(view.chart, scene.settings.features);
      isOneCut = name === "threshold" && view.chart?.panels.length === 1;
      if (view.chart && isOneCut) cutOff.draw(view.chart);
      else if (view.chart) mounted.chart.update(chart || view.chart);
      if (view.scenarios) scenarios.draw(view.scenarios);
      table.replaceChildren(...(view.table ? rowsTable(view.table) : []));
      drawn = view;
    }
    setVisible(plot, Boolean(drawn?.chart) && !isOneCut);
    setVisible(cutOff.el, Boolean(drawn?.chart) && isOneCut);
    setVisible(scenarios.el, Boolean(drawn?.scenarios));
    setText(note, drawn?.note ?? (name === "threshold" && drawn && !isOneCut ? SCALES : ""));
    if (name === "threshold") cutOff.update(snapshot);
    scenarios.update(snapshot);
    setText(message, drawn ? (drawn.message ?? "") : snapshot.working ? "Computing…" : "");
    setVisible(message, message.textContent !== "");
    const follows = onlyCutOffMoved(snapshot) || (viewIsCurrent && !view?.waiting?.length);
    const current = UNSTRESSED.includes(name) ? view !== null : follows;
    setAttribute(figure, "data-stale", drawn !== null && !current);
    if (name === "influence") followSliders(snapshot);
  }

  /** Its curves do not depend on the cut-off in force. */
  function onlyCutOffMoved({ glance, pending, viewIsCurrent }: Snapshot): boolean {
    const stress = JSON.stringify([glance.readings, glance.chips, now.settings.indicator]);
    if (viewIsCurrent) drawnUnder = stress;
    return isOneCut && !pending.stress && stress === drawnUnder;
  }

  /** On the overlay, markers keep up with the thumbs until the new curves come. */
  function followSliders({ scene, glance, pending, viewIsCurrent }: Snapshot): void {
    if (viewIsCurrent) {
      mounted?.chart.moveMarker(null);
      return;
    }
    const asks = new Map(Object.entries(pending.stress ?? {}));
    scene.cards.forEach(({ feature }, at) => {
      const { set, tau } = glance.readings[at];
      const asked = asks.get(feature) ?? (set ? tau : null);
      if (typeof asked === "number") mounted?.chart.moveMarker(asked, feature);
    });
  }

  function destroy(): void {
    mount("");
    cutOff.destroy();
  }

  return { el, update, destroy };
}

/** The ranking, with a dot before each row whose feature has a card. */
function marked(chart: Chart, cards: string[]): Chart {
  const panels = chart.panels.map((panel) => {
    const rows = panel.marks.flatMap((mark) =>
      mark.kind === "bar"
        ? mark.keys.map((key, at) => cards.includes(key as string) && Math.round(mark.y0[at] ?? 0))
        : [],
    );
    const labels = panel.y.labels.map((label, row) => (rows.includes(row) ? `● ${label}` : label));
    return { ...panel, y: { ...panel.y, labels } };
  });
  return { ...chart, panels };
}

function rowsTable({ header, rows, wrong, note }: NonNullable<View["table"]>): HTMLElement[] {
  const cell = (tag: "th" | "td", text: string) =>
    h(tag, { title: text, "data-wraps": text.length > WRAPS_PAST }, text);
  const line = (tag: "th" | "td", cells: string[], isWrong = false) =>
    h("tr", { "data-wrong": isWrong }, ...cells.map((text) => cell(tag, text)));
  const table = h(
    "table",
    {},
    h("thead", {}, line("th", header)),
    h("tbody", {}, ...rows.map((cells, at) => line("td", cells, wrong[at]))),
  );
  const attributes = {
    class: "ew-rows",
    tabindex: 0,
    role: "group",
    "aria-label": "Heaviest rows",
  };
  const title = h("p", { class: "ew-heading" }, note);
  return rows.length ? [title, h("div", attributes, table)] : [title];
}
