/** One feature: its curve, its slider, and its mean before and after. */
import { mountPanel } from "../chart";
import type { MarkerPath, Panel } from "../chart/types";
import { createCross } from "../controls/fields";
import { createSlider } from "../controls/slider";
import { createTyped, createTypedTau } from "../controls/typed";
import { h, type Part, setAttribute, setText, setVisible } from "../dom";
import { tauText } from "../words";
import type { Ask, CardInfo, Reading } from "./protocol";
import type { Store } from "./store";

export interface CardState {
  info: CardInfo;
  reading: Reading;
  /** What the user has asked of this slider that the kernel has not answered yet. */
  pending: Ask | undefined;
  panel: Panel | undefined;
  /** False under another view, where the card is only its slider. */
  withCurve: boolean;
  color: string;
  /** The height of a plot of this width. */
  plotHeight(width: number): number;
  /** The curve is that of the present stress; `viewIsCurrent` says the same of its marker. */
  curveIsCurrent: boolean;
  /** Whether the curve comes from a sample of the rows, until the exact one arrives. */
  provisional: boolean;
  viewIsCurrent: boolean;
  stressed: boolean;
  refusal: string | null;
  dominated: boolean;
  blocked: boolean;
  remove(): void;
}

const LEVEL_LINE = 22;
const TAU_HINT =
  "τ is the slider's position: 0 is the data as they are, −1 and +1 are low and high " +
  "values of the feature. Type one to set it.";
const RANK_HINT =
  "A few extreme rows carry much of this curve. On a rank scale the slider moves the " +
  "feature's rank in place of its value, and they count no more than others.";

/** A level's name in two parts, so that a long one breaks after its column. */
function breakable(feature: string, column: string): (Node | string)[] {
  if (feature === column) return [h("div", {}, feature)];
  const at = column.length + 1;
  const [head, level] = [
    h("span", { class: "ew-card-column" }, feature.slice(0, at)),
    feature.slice(at),
  ];
  // A level that may not fit on the second line starts on the first.
  return level.length > LEVEL_LINE ? [h("div", {}, head, level)] : [head, h("span", {}, level)];
}

export function createCard({ feature, column, noun }: CardInfo, store: Store): Part<CardState> {
  let state: CardState;
  let drawn: Panel | undefined;
  let dismissed: string | null = null;
  let path: MarkerPath | null = null;
  let markerAt: number | null = null;
  const ask = (value: Ask) => store.move({ stress: { [feature]: value } });

  const slider = createSlider({
    name: `${feature} stress`,
    step: store.catalog.standalone ? 0.1 : undefined,
    onInput(tau) {
      moveMarker(tau);
      ask(tau);
    },
    onRelease: () => store.refresh(),
    onFree: () => ask(null),
  });
  const tau = createTypedTau(feature, TAU_HINT, ask);
  const mean = createTyped(
    `Stressed ${noun} of ${feature}`,
    `Type a ${noun} to set it, or a change such as ${noun === "share" ? "+5 pts" : "+5, −10%"} or ×0.9.`,
    (text) => {
      ask(text.trim() ? { mean: text } : null);
      return null;
    },
  );
  mean.el.readOnly = store.catalog.standalone === true;
  const free = createCross(`Free ${feature}`, () => {
    ask(null);
    slider.input.focus();
  });
  const remove = createCross(`Remove ${feature}`, () => state.remove());
  remove.classList.add("ew-card-remove");
  const rank = h("button", {
    type: "button",
    class: "ew-tag",
    title: RANK_HINT,
    onclick: () => store.move({ scale: { [column]: state.info.ranked ? "value" : "rank" } }),
  });
  const before = h("span");
  const axisTitle = h("span");
  const plot = h("div", { class: "ew-card-plot" });
  const blocked = h(
    "p",
    { class: "ew-card-blocked ew-hint" },
    "The other settings leave it no room to move.",
  );
  const refusal = h("p", {
    class: "ew-refusal",
    role: "alert",
    hidden: true,
    title: "Click to dismiss",
    onclick() {
      dismissed = state.refusal;
      setVisible(refusal, false);
    },
  });
  const el = h(
    "div",
    { class: "ew-card", role: "group", "aria-label": feature, "data-feature": feature },
    h(
      "div",
      { class: "ew-card-head" },
      h("b", { title: feature, "data-long": feature.length > 32 }, ...breakable(feature, column)),
      remove,
    ),
    h("div", { class: "ew-card-figure" }, plot, blocked),
    slider.el,
    h("div", { class: "ew-card-axis" }, rank, axisTitle),
    h(
      "div",
      { class: "ew-card-foot" },
      h("span", { class: "ew-card-mean" }, h("i", {}, noun), before, mean.el),
      h("span", { class: "ew-card-tau" }, h("i", { title: TAU_HINT }, "τ"), tau.el, free),
    ),
    refusal,
  );
  const view = mountPanel(plot, {
    height: (width) => state.plotHeight(width),
    title: false,
    onDraw(next) {
      path = next;
      showSlider();
    },
  });

  /** Where the slider stands: as the user has asked, or else as the kernel has answered. */
  function position(): { at: number; set: boolean } {
    const { reading, pending } = state;
    const asked = slider.held && state.refusal ? slider.input.valueAsNumber : pending;
    const at = typeof asked === "number" ? asked : reading.tau;
    return { at, set: asked === undefined ? reading.set : asked !== null };
  }

  function showSlider(): void {
    const { at, set } = position();
    const moved = `${noun} ${state.info.before} to ${state.reading.mean}`;
    const valueText = `τ ${tauText(at)}, ${set ? "set" : "free"}, ${moved}`;
    slider.align(state.withCurve ? path : null);
    slider.show({ tau: at, set, valueText, x: state.viewIsCurrent ? path?.at : undefined });
  }

  function moveMarker(at: number | null): void {
    if (at !== markerAt && drawn) view.moveMarker(at);
    markerAt = at;
  }

  function update(next: CardState): void {
    state = next;
    const { info, reading, pending, panel } = next;
    const { at, set } = position();
    if (panel && panel !== drawn) {
      // The card names the feature already, so the title keeps only its unit, as in "(h)".
      // It stands under the slider, which is part of the axis.
      const unit = / \(\w+\)$/.exec(panel.x.title)?.[0] ?? "";
      setText(axisTitle, noun === "share" ? "Share of rows" : `Mean value${unit}`);
      view.update({ ...panel, x: { ...panel.x, title: "" } });
      drawn = panel;
      markerAt = Number.NaN;
    }
    moveMarker(set && !next.viewIsCurrent ? at : null);
    showSlider();
    tau.show(tauText(at));
    mean.show(reading.mean);
    setText(before, next.stressed ? `${info.before} →` : "");
    setAttribute(el, "style", `--ew-color:${next.color}`);
    setAttribute(el, "data-set", set);
    setAttribute(el, "data-stressed", next.stressed);
    setAttribute(el, "data-long", info.before.length > 6);
    setAttribute(plot, "data-stale", !next.curveIsCurrent);
    setAttribute(plot, "data-provisional", next.provisional && next.curveIsCurrent);
    setAttribute(free, "disabled", !set);
    setText(refusal, next.refusal ?? "");
    if (pending !== undefined || !next.refusal) dismissed = null;
    setVisible(refusal, next.refusal !== dismissed);
    setVisible(blocked, next.blocked && next.curveIsCurrent);
    setText(rank, info.ranked ? "ranks ×" : "use ranks");
    setAttribute(rank, "aria-pressed", String(info.ranked));
    setAttribute(rank, "disabled", store.catalog.standalone);
    const offered = next.dominated && info.rankable && !store.catalog.standalone;
    setVisible(rank, info.ranked || offered);
  }

  return { el, update, destroy: () => view.destroy() };
}
