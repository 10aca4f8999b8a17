/** The brushed region: its slider, what its brightness does to the model, and to the images. */
import { mountChart, readChart } from "../chart";
import { createEvidence } from "../controls/evidence";
import { createButton } from "../controls/fields";
import { h, holdHeight, keyedList, type Part, setAttribute, setText, setVisible } from "../dom";
import { createLatest } from "./latest";
import type { Context, Pictures, Region, Snapshot } from "./protocol";
import { createTauRow } from "./tau-row";

type Entry = Region["values"][number] & { stressed: boolean; words: string; label: string };

function createValue({ indicator }: Entry): Part<Entry> {
  const names = ["name", "before", "after", "change", "band", "status"];
  const parts = names.map((name) => h("span", { class: `ew-${name}` }));
  const el = h("div", { class: "ew-value", "data-indicator": indicator }, ...parts);
  return {
    el,
    update({ title, before, after, change, band, stressed, words, label }) {
      const moved = stressed ? [`${before} →`, after, change] : ["", after, ""];
      const texts = [title, ...moved, band ? `(95% band ${band})` : "", label];
      for (const [at, text] of texts.entries()) setText(parts[at], text);
      setAttribute(el, "title", [band && `95% band ${band}`, words].filter(Boolean).join("\n"));
    },
  };
}

export function createRegion({ link, move, refresh, report, standalone }: Context) {
  let drawn: Region | null = null;
  let brushing = false;
  const title = h("p", { class: "ew-heading" });
  const brightness = h("p", { class: "ew-images-brightness" });
  const clear = createButton("Clear region", () => {
    el.closest(".ew-images")?.querySelector<HTMLElement>(".ew-chart-plot[tabindex]")?.focus();
    move({ brush: { boxes: [], add: false }, stress: null });
  });
  setVisible(clear, !standalone);
  const slider = createTauRow({
    name: "Brightness of the region",
    freed: "Free the region's brightness",
    step: standalone ? 0.1 : undefined,
    ask: (stress) => move({ stress }),
    onRelease: refresh,
  });
  const list = h("div", { class: "ew-chosen", "data-single": true });
  const values = keyedList<Entry>(list, ({ indicator }) => indicator, createValue);
  const evidence = createEvidence("images");

  const section = (name: string, heading: string, minPanelWidth: number, height?: number) => {
    const plot = h("div");
    const view = mountChart(plot, { minPanelWidth, height, heading: false });
    const head = h("p", { class: "ew-heading" }, heading);
    const el = h("div", { class: `ew-images-${name}` }, head, plot);
    return { view, plot, el, name: (whose: string) => setText(head, heading + whose) };
  };
  const shares = section("shares", "Predictions", 200, 190);
  const means = section("means", "Mean image", 60, 150);
  const heaviest = section("heaviest", "Heaviest images", 104, 96);
  const pictures = createLatest<Pictures>(link, "pictures", showPictures, report);

  const head = h("div", { class: "ew-images-head" }, title, brightness, clear);
  const whose = h("p", { class: "ew-hint" });
  const numbers = h("div", { class: "ew-images-numbers" }, whose, list, evidence.el);
  const results = h(
    "div",
    { class: "ew-images-results" },
    numbers,
    shares.el,
    means.el,
    heaviest.el,
  );
  const el = h(
    "div",
    { class: "ew-images-region", role: "group", "aria-label": "Region" },
    head,
    slider.el,
    results,
  );
  // A legend, a note or a warning may come and go as τ moves.
  slider.el.addEventListener("pointerdown", () => [head, results].forEach(holdHeight), true);

  function showPictures(answer: Pictures): void {
    means.view.update(readChart(answer.means, answer.buffers));
    if (answer.heaviest) heaviest.view.update(readChart(answer.heaviest, answer.buffers));
    refresh();
  }

  function draw(region: Region, { statusWords, statusLabels }: Snapshot["catalog"]): void {
    const { stressed } = region;
    const mean = stressed ? `${region.before} → ${region.after}` : region.before;
    setText(title, `Region: ${region.name}`);
    setText(brightness, region.flat ? "the same in every image" : `mean brightness ${mean}`);
    values.update(
      region.values.map((v) => ({
        ...v,
        stressed,
        words: statusWords[v.status],
        label: statusLabels[v.status] ?? v.status,
      })),
    );
    evidence.show(region);
    const group = region.group === null ? "" : `group ${region.group}`;
    setText(whose, group && `In ${group}, with all images stressed`);
    for (const { name } of [shares, means, heaviest]) name(group && `, ${group}`);
    shares.view.update(region.shares);
    pictures.ask();
  }

  function update({ pending, catalog }: Snapshot): void {
    const region = link.get<Region | null>("_region");
    setVisible(el, region !== null);
    setVisible(heaviest.el, !standalone);
    if (region && region !== drawn) draw(region, catalog);
    // A first brush may otherwise answer below the fold.
    if (region && !drawn && brushing)
      list.firstElementChild?.scrollIntoView?.({ block: "nearest" });
    [drawn, brushing] = [region, "brush" in pending];
    if (!region) return;
    const asked = pending.stress;
    slider.show(
      asked === null ? 0 : (asked ?? region.tau),
      asked === undefined ? region.set : asked !== null,
    );
    for (const { plot } of [means, heaviest]) setAttribute(plot, "data-stale", pictures.busy);
  }

  function destroy(): void {
    pictures.cancel();
    for (const { view } of [shares, means, heaviest]) view.destroy();
  }

  return { el, update, destroy, busy: () => pictures.busy };
}
