import { select } from "d3-selection";
import { mountAxes } from "./axes";
import { mountCursor } from "./cursor";
import { type Frame, layOut } from "./layout";
import { drawMark, type VectorMark } from "./marks";
import type { Group } from "./paint";
import { drawRasters } from "./rasters";
import { mountRuler } from "./ruler";
import { isPickable, type Targets, targetsOf } from "./targets";
import { markerAt, markerPath } from "./track";
import type { Mark, Panel, PanelOptions } from "./types";

export interface PanelView {
  update(panel: Panel): void;
  /**
   * Puts the markers (of one feature, or all) at τ on their curves at once, and keeps them there
   * through updates until it is called with null.
   */
  moveMarker(tau: number | null, feature?: string): void;
  destroy(): void;
}

/** So that a line along the edge of the plotting area keeps its whole width. */
const BLEED = 1.5;

const overflows = (mark: Mark) => mark.kind === "point" || mark.kind === "text";

const colorAt = (mark: Mark, index: number) =>
  "colors" in mark ? mark.colors[index] : "color" in mark ? mark.color : null;

/** Draws one panel across the width of `el`, and follows that width. */
export function mountPanel(el: HTMLElement, options: PanelOptions = {}): PanelView {
  const root = select(el).append("div").attr("class", "ew-chart ew-chart-panel");
  const head = root.append("div").attr("class", "ew-chart-head");
  const title = head.append("div").attr("class", "ew-chart-title");
  const subtitle = head.append("div").attr("class", "ew-chart-subtitle");
  const plot = root.append("div").attr("class", "ew-chart-plot");
  const canvases = plot.append("div").node() as HTMLElement;
  const svg = plot.append("svg").attr("aria-hidden", "true");
  const axes = mountAxes(svg.append("g"));
  const clip = svg.append("svg");
  const clipped = clip.append("g");
  const free = svg.append("g");
  const ruler = mountRuler(root.node() as HTMLElement, draw);

  let panel: Panel | null = null;
  let frame: Frame | null = null;
  let targets: Targets | null = null;
  let margin = { context: "", left: 0 };
  const moved = new Map<string | undefined, number>();

  const findTargets = () => (targets ??= panel && frame && targetsOf(panel, frame));
  const refreshCursor = mountCursor(plot.node() as HTMLElement, svg.append("g"), findTargets, {
    ...options,
    onHover(pick) {
      const mark = panel?.marks.find(({ id }) => id === pick?.mark);
      plot.attr("data-pointed", (pick && mark && colorAt(mark, pick.index)) ?? null);
      options.onHover?.(pick);
    },
  });

  function drawLayer(layer: Group, marks: Mark[], within: Frame): void {
    layer
      .selectChildren<SVGGElement, VectorMark>("g")
      .data(
        marks.filter((mark) => mark.kind !== "raster"),
        (mark) => `${mark.kind}:${mark.id}`,
      )
      .join("g")
      .attr("data-mark", (mark) => mark.id)
      .attr("data-kind", (mark) => mark.kind)
      .attr("data-color", (mark) => ("color" in mark ? mark.color : null))
      .each(function (mark) {
        drawMark(select(this), followSlider(mark), within);
      });
  }

  function followSlider(mark: VectorMark): VectorMark {
    if (mark.kind !== "point" || !mark.track) return mark;
    const tau = moved.get(mark.track.feature) ?? moved.get(undefined);
    return tau === undefined ? mark : markerAt(mark, tau);
  }

  function describe(shown: Panel): void {
    root.attr("data-panel", shown.id);
    head.attr("hidden", options.title === false || !(shown.title || shown.subtitle) ? "" : null);
    title.text(shown.title).attr("title", shown.title);
    subtitle.text(shown.subtitle).attr("title", shown.subtitle);
    const operable = Boolean(options.onPick) && isPickable(shown);
    const summary = shown.summary || shown.title || "Chart";
    const brush = options.onBrush ? " Shift with arrows marks a region." : "";
    const keys = operable ? ` Arrow keys move, and Enter picks.${brush}` : "";
    plot
      .attr("role", operable ? "application" : "img")
      .attr("tabindex", operable ? 0 : null)
      .attr("aria-label", summary + keys)
      .classed("ew-chart-brushable", operable && Boolean(options.onBrush));
  }

  function draw(): void {
    if (!panel) return;
    // While the same thing is plotted, the margin only grows: a drag does not shake the axes.
    const context = `${ruler.width()} ${panel.id} ${panel.y.title}`;
    const least = margin.context === context && !panel.aspect ? margin.left : 0;
    const asked = options.height;
    frame = layOut(panel, ruler, typeof asked === "function" ? asked(ruler.width()) : asked, least);
    margin = { context, left: frame.left };
    targets = null;

    const { left, right, top, bottom, width, height } = frame;
    const [x, y] = [left - BLEED, top - BLEED];
    const [across, down] = [Math.max(right + BLEED - x, 0), bottom + BLEED - y];
    // A picture's title starts where the picture does.
    head.style("padding-left", `${panel.y.ticks.length ? 0 : left}px`);
    plot.style("height", `${height}px`);
    svg.attr("width", width).attr("height", height);
    clip.attr("x", x).attr("y", y).attr("width", across).attr("height", down);
    clip.attr("viewBox", `${x} ${y} ${across} ${down}`);

    axes.draw(panel, frame);
    const rasters = panel.marks.filter((mark) => mark.kind === "raster");
    drawRasters(canvases, rasters, frame);
    const inside = panel.marks.filter((mark) => !overflows(mark));
    drawLayer(clipped, inside, frame);
    drawLayer(free, panel.marks.filter(overflows), frame);
    refreshCursor();
    options.onDraw?.(markerPath(panel, frame));
  }

  return {
    update(next) {
      if (next === panel) return;
      panel = next;
      describe(next);
      draw();
    },
    moveMarker(tau, feature) {
      if (tau !== null) moved.set(feature, tau);
      else if (feature === undefined) moved.clear();
      else moved.delete(feature);
      if (panel && frame) drawLayer(free, panel.marks.filter(overflows), frame);
    },
    destroy() {
      ruler.destroy();
      root.remove();
    },
  };
}
