/** The side panel: what the stress does to the model, what else it moves, and what it rests on. */
import { mountChart } from "../chart";
import { createEvidence } from "../controls/evidence";
import { h, holdHeight, keyedList, type Part, setAttribute, setText, setVisible } from "../dom";
import { createEcho } from "./echo";
import { createPass } from "./pass";
import type { Contribution, Shift, Summary } from "./protocol";
import type { Snapshot, Store } from "./store";
import { createValues } from "./values";

function partLine({ column, text, size }: Contribution): HTMLElement {
  const bar = h("i", { style: `width:${(100 * Math.abs(size)).toFixed(1)}%` });
  const name = h("span", { class: "ew-part-name", title: column }, column);
  return h("div", { class: "ew-part", "data-lowers": size < 0 }, name, " ", h("b", {}, text), bar);
}

export function createSide(store: Store, cards: HTMLElement) {
  let now: Snapshot;
  let drawn: Summary | null = null;
  const section = (title: string, ...children: Node[]) =>
    h("div", {}, h("p", { class: "ew-heading" }, title), ...children);

  const values = createValues(store);
  const echo = createEcho(values.headline, cards);
  cards.append(echo.el);
  const pass = store.catalog.partitioned ? createPass(store) : null;
  if (pass) values.headline.append(pass.el);
  // In a narrow widget the headline is above the sliders, which must not move under the pointer.
  cards.addEventListener("pointerdown", () => {
    if (values.headline.offsetWidth > cards.offsetWidth) holdHeight(values.headline);
  });
  const plot = h("div", { class: "ew-distribution" });
  const chart = mountChart(plot, {
    height: 112,
    heading: false,
    caption: false,
    minPanelWidth: 400,
  });
  const distribution = section("Predictions", plot);
  const shifts = h("div", { class: "ew-shifts" });
  const still = h("p", { class: "ew-hint" });
  const shiftList = keyedList<Shift>(shifts, ({ feature }) => feature, createShift);
  const parts = h("div", { class: "ew-parts" });
  const partsOf = h("p", { class: "ew-hint" });
  const partsSection = section("Parts of the change", partsOf, parts);
  setVisible(partsSection, false);
  const evidence = createEvidence();
  const checks = h("p", { class: "ew-checks" });
  evidence.el.append(checks);
  const el = h(
    "div",
    { class: "ew-panel ew-side", role: "group", "aria-label": "Results" },
    values.headline,
    partsSection,
    values.el,
    evidence.el,
    distribution,
    section("What else moved", shifts, still),
  );

  function createShift({ feature }: Shift): Part<Shift> {
    const text = h("span");
    const bar = h("i");
    const onclick = () => {
      const { features } = now.settings;
      if (!features.includes(feature)) store.move({ features: [...features, feature] });
    };
    const name = h("span", { class: "ew-name" }, feature);
    const el = h("button", { type: "button", class: "ew-shift", onclick }, name, " ", text, bar);
    return {
      el,
      update(shift) {
        setText(text, shift.text);
        const size = Math.abs(shift.shift);
        const moved = `${feature} moved by ${size.toFixed(2)} standard deviations.`;
        setAttribute(el, "title", `${moved} Click to add its card.`);
        setAttribute(bar, "style", `width:${Math.min(100, 100 * size).toFixed(1)}%`);
      },
    };
  }

  function update(snapshot: Snapshot): void {
    now = snapshot;
    const { scene, glance, summary, summaryIsCurrent } = snapshot;
    const [first] = scene.lines;
    const title = scene.indicators.find(({ name }) => name === first.indicator)?.title;
    setText(partsOf, `In the ${title}${first.of && `, for ${first.of}`}`);
    echo.show(values.update(snapshot));
    pass?.update(snapshot);
    const { status = "ok", cause } = (summaryIsCurrent ? summary : glance)?.values[0] ?? {};
    const trouble = status === "ok" ? "" : cause || store.catalog.statusWords[status];
    evidence.show({ ...glance, trouble });
    setText(checks, (summaryIsCurrent && summary?.checks.join(" ")) || "");
    setVisible(checks, checks.textContent !== "");
    if (summary && summary !== drawn) {
      if (summary.distribution) chart.update(summary.distribution);
      setVisible(distribution, summary.distribution !== null);
      shiftList.update(summary.shifts);
      parts.replaceChildren(...summary.parts.map(partLine));
      setVisible(partsSection, summary.parts.length > 0);
      drawn = summary;
    }
    const idle = glance.stressed ? "Nothing else moved." : "Correlated features will show here.";
    setText(still, summaryIsCurrent || !glance.stressed ? idle : "…");
    setVisible(still, !drawn?.shifts.length);
    for (const part of [plot, shifts, parts]) setAttribute(part, "data-stale", !summaryIsCurrent);
  }

  function destroy(): void {
    chart.destroy();
    echo.destroy();
  }

  return { el, headline: values.headline, update, destroy };
}
