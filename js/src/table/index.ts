/** The table widget: its parts, laid out, and each given every new snapshot. */
import "../styles/table.css";
import "../styles/cards.css";
import "../styles/side.css";
import "../styles/menus.css";
import { mountLegend, mountSpotlight } from "../chart";
import { createCautions } from "../controls/about";
import { h, holdHeight, setAttribute, setVisible, uniqueId } from "../dom";
import type { Link } from "../link";
import type { Shell } from "../shell";
import { createCards } from "./cards";
import { createChips } from "./chips";
import type { Glance, View } from "./protocol";
import { createSide } from "./side";
import { createStage } from "./stage";
import { type Snapshot, Store } from "./store";
import { createTabs } from "./tabs";
import { createToolbar } from "./toolbar";

/** How long a move may go unanswered before the side panel fades. */
const LATE_MS = 400;

const FOOTNOTE =
  "τ is a slider's position, from −1 (low) to +1 (high). " +
  "Association, not cause: correlated features move too.";

export function mountTable({ root, report }: Shell, link: Link): () => void {
  const store = new Store(link, render, report);
  const id = uniqueId();
  const toolbar = createToolbar(store);
  const tabs = createTabs(store, id);
  const chips = createChips(store);
  const cards = createCards(store);
  const stage = createStage(store, tabs.inner, cards.focus);
  const side = createSide(store, cards.el);
  const key = h("div", { class: "ew-key" });
  const legend = mountLegend(key);
  const updating = h("span", { class: "ew-updating" }, "Updating what is faded…");
  const caution = h("span", {}, FOOTNOTE);
  const main = h(
    "div",
    { class: "ew-main" },
    chips.el,
    h(
      "div",
      { id, role: "tabpanel", "aria-label": "Figures and sliders" },
      stage.el,
      cards.el,
      key,
    ),
    h("p", { class: "ew-foot ew-hint" }, caution, updating),
  );
  root.append(toolbar.el, createCautions(store.catalog.cautions), tabs.el);
  root.append(h("div", { class: "ew-body" }, main, side.el));
  mountSpotlight(main, side.headline);
  cards.el.addEventListener("pointerdown", () => holdHeight(stage.el));
  let keyed: View | null = null;
  let heard: Glance | null = null;
  let lateness: ReturnType<typeof setTimeout> | undefined;

  function render(snapshot: Snapshot): void {
    for (const part of [toolbar, tabs, chips, stage, cards, side]) part.update(snapshot);
    const { view, working, moving, glance } = snapshot;
    setAttribute(root, "data-view", snapshot.scene.settings.view);
    setVisible(key, stage.el.hidden === true);
    if (view?.chart && view !== keyed && stage.el.hidden) {
      legend.update(view.chart);
      keyed = view;
    }
    setAttribute(updating, "data-shown", working);
    if (!moving || glance !== heard) {
      clearTimeout(lateness);
      lateness = undefined;
      setAttribute(side.el, "data-behind", false);
    }
    if (moving) lateness ??= setTimeout(() => setAttribute(side.el, "data-behind", true), LATE_MS);
    heard = glance;
    setAttribute(root, "data-version", glance.version);
    setAttribute(root, "data-settled", String(!working));
    if (view || !working) setAttribute(root, "data-state", "ready");
  }

  store.renderNow();
  return () => {
    clearTimeout(lateness);
    for (const part of [store, stage, cards, side, legend]) part.destroy();
  };
}
