/** The threshold view: an indicator against the cut-off, with a slider under its axis. */
import { mountLegend, mountPanel } from "../chart";
import type { Chart } from "../chart/types";
import { createSlider } from "../controls/slider";
import { createTyped } from "../controls/typed";
import { h, setText } from "../dom";
import type { Snapshot, Store } from "./store";

const MEANING = "Rows that score this or more are positive.";
const SEVERAL = "The slider sets one for all the models. To move one alone, choose it above.";

export function createCutOff(store: Store) {
  const plot = h("div");
  const slider = createSlider({
    name: "Cut-off",
    step: 0.02,
    onInput(along) {
      view.moveMarker(along);
      store.move({ cutoff: along });
    },
    onRelease: () => store.refresh(),
  });
  const typed = createTyped("Cut-off value", "Type a cut-off to set it.", (text) => {
    store.move({ cutoff: text });
    return null;
  });
  const view = mountPanel(plot, { height: 280, onDraw: (path) => slider.align(path) });
  const meaning = h("span", { class: "ew-hint" });
  const foot = h(
    "div",
    { class: "ew-row ew-cutoff-foot" },
    h("b", {}, "Cut-off"),
    typed.el,
    meaning,
  );
  const key = h("div");
  const legend = mountLegend(key);
  const el = h("div", { class: "ew-cutoff" }, plot, slider.el, foot, key);

  return {
    el,
    draw(chart: Chart): void {
      const [panel] = chart.panels;
      // The slider under it says what the axis is.
      view.update({ ...panel, x: { ...panel.x, title: "" } });
      legend.update(chart);
    },
    update({ scene, pending, viewIsCurrent }: Snapshot): void {
      const { cutOff } = scene;
      if (!cutOff) return;
      const along = typeof pending.cutoff === "number" ? pending.cutoff : cutOff.along;
      slider.show({ tau: along ?? 0, set: along !== null, valueText: cutOff.text });
      typed.show(cutOff.text);
      setText(meaning, cutOff.text.includes(" for ") ? SEVERAL : MEANING);
      view.moveMarker(viewIsCurrent ? null : along);
    },
    destroy() {
      view.destroy();
      legend.destroy();
    },
  };
}
