/** The image widget: its parts, laid out, and each given every new snapshot. */
import "./images.css";
import { mountChart, type Pick, readChart } from "../chart";
import { createCautions } from "../controls/about";
import { h, holdHeight, setAttribute, setText } from "../dom";
import type { Link } from "../link";
import type { Shell } from "../shell";
import { createPixel } from "./pixel";
import type { Catalog, Cell, Maps, Move, Settings } from "./protocol";
import { createRegion } from "./region";
import { createTauRow } from "./tau-row";
import { createToolbar } from "./toolbar";

/** Maps that take longer than this fade, under a progress bar. */
const PATIENCE_MS = 300;

const cellOf = ({ row = 0, col = 0 }: Pick): Cell => [row, col];

export function mountImages({ root, report }: Shell, link: Link): () => void {
  const { standalone = false, step, cell } = link.get<Catalog>("_catalog");
  const move = (changes: Move) => link.change({ ...changes });
  const context = { link, standalone, move, refresh, report };
  let scheduled = false;
  let destroyed = false;
  let answered = -1;
  let patience: ReturnType<typeof setTimeout> | undefined;
  let drawn: Maps | null = null;
  let backdrops: Maps["buffers"] = [];

  const toolbar = createToolbar(context);
  const pixel = createPixel(context);
  const region = createRegion(context);
  const slider = createTauRow({
    name: `Brightness of each ${cell}`,
    freed: "Show the change from dark to bright",
    step,
    ask: (tau) => move({ tau }),
    onRelease: refresh,
  });
  const plot = h("div", { class: "ew-images-maps" });
  const maps = mountChart(plot, {
    height: 340,
    minPanelWidth: 68,
    caption: false,
    onHover: (pick) => pixel.hover(pick && cellOf(pick)),
    onPick: (pick) => move({ pixel: cellOf(pick) }),
    onBrush: standalone ? undefined : brush,
  });
  const explanation = h(
    "p",
    { class: "ew-lead ew-images-lead" },
    `What if one ${cell} were darker or brighter? Red: the indicator rises. Blue: it falls.`,
  );
  const headline = h("p", { class: "ew-images-headline" });
  const guide = h(
    "p",
    { class: "ew-hint ew-images-guide" },
    `Click a ${cell} to keep its curves.`,
    standalone ? "" : " Drag on a map to stress a region; with Ctrl or ⌘, add to it.",
  );
  const caution = "Association, not cause: correlated pixels move too.";
  const foot = h("p", { class: "ew-foot ew-hint" }, caution);
  const progress = h("progress", {
    class: "ew-images-progress",
    "aria-label": "Working out the maps",
  });
  const main = h(
    "div",
    { class: "ew-main" },
    explanation,
    slider.el,
    headline,
    guide,
    progress,
    plot,
    foot,
  );
  root.classList.add("ew-images");
  root.append(toolbar.el, createCautions(link.get<Catalog>("_catalog").cautions));
  root.append(h("div", { class: "ew-body" }, main, pixel.el), region.el);
  // A legend or a line of text may come and go as τ moves.
  slider.el.addEventListener("pointerdown", () => [headline, plot].forEach(holdHeight), true);

  function brush(from: Pick, to: Pick, add: boolean): void {
    // A brush that is still on its way is replaced by this one, so an addition must repeat it.
    const earlier = add ? (link.pending() as Move).brush : undefined;
    const box: [...Cell, ...Cell] = [...cellOf(from), ...cellOf(to)];
    move({ brush: { boxes: [...(earlier?.boxes ?? []), box], add: earlier?.add ?? add } });
  }

  function drawMaps(): void {
    const [fresh, behind] = [link.get<Maps>("_maps"), link.get<Maps["buffers"]>("_backdrops")];
    if (fresh === drawn && behind === backdrops) return;
    [drawn, backdrops] = [fresh, behind];
    const buffers = fresh.buffers.map((buffer, at) => (buffer ?? behind[at]) as DataView);
    maps.update(readChart(fresh.chart, buffers));
    setText(headline, fresh.headline);
  }

  function showWait(waiting: boolean): void {
    setAttribute(plot, "data-stale", waiting);
    setAttribute(progress, "data-shown", waiting);
  }

  function render(): void {
    const pending = link.pending() as Move;
    const scene = link.get<Settings & { version: number }>("_scene");
    const settings = { ...scene, ...pending };
    const snapshot = { catalog: link.get<Catalog>("_catalog"), settings, pending };
    for (const part of [toolbar, pixel, region]) part.update(snapshot);
    drawMaps();
    const { tau } = settings;
    if (tau === null) slider.showWhole();
    else slider.show(tau, true);
    const asked = Object.keys(pending);
    const behind = asked.some((name) => !["stress", "pixel", "brush"].includes(name));
    // A drag always has a move on its way, so the wait counts from the last answer.
    if (!behind || scene.version !== answered) {
      clearTimeout(patience);
      patience = undefined;
      showWait(false);
    }
    if (behind) patience ??= setTimeout(() => showWait(true), PATIENCE_MS);
    answered = scene.version;
    setAttribute(root, "data-version", scene.version);
    setAttribute(root, "data-state", "ready");
    setAttribute(root, "data-settled", String(!asked.length && !pixel.busy() && !region.busy()));
  }

  /** Once, after all the traits of one message have been set. */
  function refresh(): void {
    if (scheduled) return;
    scheduled = true;
    queueMicrotask(() => {
      scheduled = false;
      try {
        if (!destroyed) render();
      } catch (error) {
        report(error);
      }
    });
  }

  link.watch(["_catalog", "_scene", "_maps", "_backdrops", "_pixel", "_region"], refresh);
  link.onStatus(refresh);
  render();
  return () => {
    destroyed = true;
    clearTimeout(patience);
    for (const part of [pixel, region, maps]) part.destroy();
  };
}
