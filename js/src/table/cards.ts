/** The grid of cards. Under another view they keep their sliders and drop their curves. */
import { h, keyedList, setAttribute, setVisible } from "../dom";
import { type CardState, createCard } from "./card";
import type { Glance, View } from "./protocol";
import type { Snapshot, Store } from "./store";

/** In pixels: the side panel with one headline, each more line of it, and a card less its plot. */
const [SIDE, SIDE_LINE, CARD] = [580, 40, 120];

export function createCards(store: Store) {
  const grid = h("div", { class: "ew-cards" });
  const empty = h("p", { class: "ew-empty" }, "No cards. Choose some with “Features”, above.");
  const el = h("div", { tabindex: -1, class: "ew-cards-frame" }, grid, empty);
  const cards = keyedList<CardState>(
    grid,
    ({ info }) => info.feature,
    ({ info }) => createCard(info, store),
  );
  /** The glance for which the curves on screen were drawn. */
  let drawnFor: { view: View; glance: Glance } | null = null;

  /** A curve does not depend on its own slider, so it holds while no other has moved. */
  function onlyOwnSliderMoved(at: number, { glance, pending, view, scene }: Snapshot): boolean {
    if (drawnFor?.view !== view) return false;
    const then = drawnFor.glance;
    const { stress = {}, ...rest } = pending;
    const own = scene.cards[at].feature;
    if (Object.keys(rest).length || Object.keys(stress).some((name) => name !== own)) return false;
    if (JSON.stringify(then.chips) !== JSON.stringify(glance.chips)) return false;
    return glance.readings.every(({ set, tau }, other) => {
      const was = then.readings[other];
      return other === at || (set === was.set && (!set || tau === was.tau));
    });
  }

  /**
   * Plots grow into the room beside the side panel. That room is reckoned and not measured: the
   * panel's height changes during a drag, when no slider may move.
   */
  function plotHeight(width: number, cards: number, series: number): number {
    const rows = Math.ceil(cards / Math.max(Math.round(grid.clientWidth / (width + 24)), 1));
    const room = (SIDE + SIDE_LINE * (series - 1)) / rows - CARD;
    const least = Math.min(Math.max(0.46 * width, 152), 284) + 10 * Math.min(series - 1, 6);
    return Math.round(Math.max(least, Math.min(room, 1.1 * width, 440)));
  }

  function update(snapshot: Snapshot): void {
    const { scene, glance, settings, pending, view, viewIsCurrent } = snapshot;
    const withCurves = scene.settings.view === "influence" && !scene.settings.overlay;
    if (view && viewIsCurrent) drawnFor = { view, glance };
    const panels = new Map(withCurves ? view?.chart?.panels.map((p) => [p.key, p]) : []);
    const series = scene.lines.filter((line) => line.indicator === scene.settings.indicator).length;
    const asks = new Map(Object.entries(pending.stress ?? {}));
    setAttribute(grid, "data-compact", !withCurves);
    setVisible(empty, scene.cards.length === 0);
    cards.update(
      scene.cards.map((info, at) => ({
        info,
        reading: glance.readings[at],
        pending: asks.get(info.feature),
        panel: panels.get(info.feature),
        withCurve: withCurves,
        // Where colours tell series apart, a feature's own would be taken for one of them.
        color: withCurves && series > 1 ? "var(--ew-muted)" : info.color,
        plotHeight: (width) => plotHeight(width, scene.cards.length, series),
        viewIsCurrent,
        stressed: glance.stressed,
        curveIsCurrent:
          (viewIsCurrent || onlyOwnSliderMoved(at, snapshot)) &&
          !view?.waiting?.includes(info.feature),
        provisional: view?.provisional?.includes(info.feature) ?? false,
        refusal: glance.refusal?.features[0] === info.feature ? glance.refusal.text : null,
        dominated: view?.dominated?.includes(info.feature) ?? false,
        blocked: view?.blocked?.includes(info.feature) ?? false,
        remove() {
          el.focus({ preventScroll: true }); // The button that had the focus is about to go.
          const features = settings.features.filter((name) => name !== info.feature);
          store.move({ features, stress: { [info.feature]: null } });
        },
      })),
    );
  }

  function focus(feature: string): void {
    cards.parts.get(feature)?.el.querySelector<HTMLElement>("input[type=range]")?.focus();
  }

  return { el, update, focus, destroy: () => cards.update([]) };
}
