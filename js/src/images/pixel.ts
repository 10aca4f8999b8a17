/** The side panel: the curves of the cell under the pointer, or else of the chosen one. */
import { mountChart } from "../chart";
import { createCross } from "../controls/fields";
import { h, setAttribute, setText, setVisible } from "../dom";
import { capital } from "../words";
import { createLatest } from "./latest";
import type { Catalog, Cell, Context, Maps, PixelCurves, Snapshot } from "./protocol";

const same = (a: Cell | null, b: Cell | null) => a?.[0] === b?.[0] && a?.[1] === b?.[1];

export function createPixel({ link, move, refresh, report }: Context) {
  const { cell: noun } = link.get<Catalog>("_catalog");
  let hovered: Cell | null = null;
  let glimpse: PixelCurves | null = null;
  let chosen: PixelCurves | null = null;
  let drawn: PixelCurves | null = null;
  const onAnswer = (answer: PixelCurves) => {
    if (hovered) glimpse = answer;
    refresh();
  };
  const requests = createLatest(link, "pixel", onAnswer, report);

  const title = h("p", { class: "ew-heading" });
  const unpin = createCross(`Let go of this ${noun}`, () => {
    el.focus({ preventScroll: true }); // The button that has the focus is about to go.
    move({ pixel: null });
  });
  const hint = h("p", { class: "ew-hint ew-images-why" });
  const height = (width: number) => Math.min(width, 340);
  const plot = h("div");
  const chart = mountChart(plot, { height, title: false, heading: false, caption: false });
  const el = h(
    "div",
    { class: "ew-panel ew-images-pixel", role: "group", "aria-label": capital(noun), tabindex: -1 },
    h("div", { class: "ew-images-head" }, title, unpin),
    hint,
    plot,
  );

  function hover(cell: Cell | null): void {
    hovered = cell;
    if (cell && !same(cell, chosen?.pixel ?? null)) requests.ask({ pixel: cell });
    else {
      requests.cancel();
      glimpse = null;
    }
    refresh();
  }

  function update({ settings, pending }: Snapshot): void {
    const fresh = link.get<PixelCurves>("_pixel");
    if (fresh !== chosen) {
      // What was glimpsed may be of another indicator or class.
      [chosen, glimpse] = [fresh, null];
      if (hovered) hover(hovered);
    }
    const shown = glimpse ?? fresh;
    if (shown !== drawn) chart.update(shown.chart);
    drawn = shown;
    const pinned = same(settings.pixel, shown.pixel);
    const why = glimpse
      ? "Click to keep it."
      : pinned
        ? "What follows as it goes from dark to bright."
        : `The ${link.get<Maps>("_maps").strongest}. Point at a map for another.`;
    setText(title, `${capital(noun)} (${shown.pixel.join(", ")})`);
    setText(hint, shown.flat ? "It hardly varies between images, so nothing follows." : why);
    setVisible(unpin, pinned);
    setAttribute(el, "data-pixel", shown.pixel.join());
    setAttribute(
      plot,
      "data-stale",
      ["indicator", "label", "model", "group"].some((name) => name in pending),
    );
  }

  function destroy(): void {
    requests.cancel();
    chart.destroy();
  }

  return { el, hover, update, destroy, busy: () => requests.busy };
}
