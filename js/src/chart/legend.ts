import { scaleLinear } from "d3-scale";
import { select } from "d3-selection";
import {
  bandOpacity,
  colorOf,
  dashOf,
  type Group,
  isWash,
  stripes,
  symbolOf,
  symbolPaint,
} from "./paint";
import type { Chart, LegendEntry } from "./types";

export interface LegendView {
  update(chart: Pick<Chart, "legend" | "colorbar">): void;
  destroy(): void;
}

/** A sample of the mark, centred on the origin. */
function drawSwatch(group: Group, entry: LegendEntry): void {
  const color = colorOf(entry.color);
  let [path, fill, stroke] = ["M-8,-5h16v10h-16z", color, "none"];
  if (entry.swatch === "line") [path, fill, stroke] = ["M-9,0H9", "none", color];
  else if (entry.swatch === "point") {
    path = symbolOf(entry.shape, entry.filled && entry.shape !== "cross" ? 10 : 7);
    [fill, stroke] = symbolPaint(entry.shape, entry.filled, entry.color);
  } else if (entry.hatched) fill = stripes(group, entry.color);
  else if (!entry.filled) [fill, stroke] = ["none", color];
  group
    .select("path")
    .attr("d", path)
    .attr("opacity", bandOpacity(entry.opacity, entry.hatched))
    .attr("data-wash", entry.swatch === "bar" ? isWash(entry.color, entry.opacity) : null)
    .attr("stroke-width", entry.swatch === "line" ? 2 : 1.5)
    .attr("stroke-dasharray", dashOf(entry.dash, 1.5))
    .style("fill", fill)
    .style("stroke", stroke);
}

/** Any other entry explains a style of line, or a symbol. */
export const namesSeries = ({ swatch, dash, opacity }: LegendEntry) =>
  swatch === "line" && dash === "solid" && opacity === 1;

/** A chart's legend and colour bar; nothing shows while it has neither. */
export function mountLegend(el: HTMLElement): LegendView {
  const root = select(el).append("div").attr("class", "ew-chart ew-chart-key").attr("hidden", "");
  const bar = root.append("div").attr("class", "ew-chart-colorbar");
  const barTitle = bar.append("div").attr("class", "ew-chart-colorbar-title");
  const ramp = bar.append("div").attr("class", "ew-chart-ramp");
  const barLabels = bar.append("div").attr("class", "ew-chart-ramp-labels");
  const list = root.append("div").attr("class", "ew-chart-legend");

  return {
    update({ legend, colorbar }) {
      root.attr("hidden", legend.length || colorbar ? null : "");
      list
        .attr("hidden", legend.length ? null : "")
        .selectChildren<HTMLDivElement, LegendEntry>("div")
        .data(legend)
        .join((enter) => {
          const item = enter.append("div");
          const svg = item.append("svg").attr("viewBox", "-10 -7 20 14").attr("aria-hidden", true);
          svg.append("g").append("path");
          item.append("span");
          return item;
        })
        .attr("data-series", (entry) => (namesSeries(entry) ? entry.color : null))
        .each(function (entry) {
          drawSwatch(select(this).select("g"), entry);
          select(this).select("span").text(entry.label);
        });

      bar.attr("hidden", colorbar ? null : "");
      if (!colorbar) return;
      const { axis, colors, on_dark } = colorbar;
      const percent = scaleLinear(axis.domain, [0, 100]);
      barTitle.text(axis.title);
      const stops = colors.map((color, i) => colorOf(color, on_dark?.[i]));
      ramp.style("background", `linear-gradient(to right, ${stops.join(",")})`);
      barLabels
        .selectAll("span")
        .data(axis.labels)
        .join("span")
        .style("left", (_, i) => `${percent(axis.ticks[i])}%`)
        .text(String);
    },
    destroy: () => root.remove(),
  };
}
