/** Each kind of vector mark, drawn into its own group. A redraw reuses the group's elements. */
import { area, line } from "d3-shape";
import { crisp } from "./axes";
import { type Frame, TEXT_GAP } from "./layout";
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
import { FONT_SIZE, fitWords } from "./ruler";
import type { Band, Bars, Line, Mark, Numbers, Points, Raster, Rule, Text } from "./types";

export type VectorMark = Exclude<Mark, Raster>;

/** The positions at which none of the arrays has a gap. */
export function present(...arrays: Numbers[]): number[] {
  return [...arrays[0].keys()].filter((i) => arrays.every((values) => values[i] != null));
}

/** A bar's rectangle in pixels. */
export function boxOf(bars: Bars, i: number, { x, y }: Frame) {
  const [x0, x1] = [x(bars.x0[i] as number), x(bars.x1[i] as number)];
  const [y0, y1] = [y(bars.y0[i] as number), y(bars.y1[i] as number)];
  const [width, height] = [Math.abs(x1 - x0), Math.abs(y1 - y0)];
  return { x: Math.min(x0, x1), y: Math.min(y0, y1), width, height };
}

const onePath = (group: Group) => group.selectAll("path").data([0]).join("path");

function stroke(group: Group, mark: Line | Rule, path: string | null): void {
  onePath(group)
    .attr("d", path)
    .attr("fill", "none")
    .attr("opacity", mark.opacity)
    .attr("stroke-width", mark.width)
    .attr("stroke-dasharray", dashOf(mark.dash, mark.width))
    .style("stroke", colorOf(mark.color));
}

function drawLine(group: Group, mark: Line, { x, y }: Frame): void {
  const path = line<number | null>()
    .digits(2)
    .defined((value, i) => value !== null && mark.y[i] !== null)
    .x((value) => x(value as number))
    .y((_, i) => y(mark.y[i] as number));
  stroke(group, mark, path(mark.x));
}

function drawRule(group: Group, mark: Rule, { x, y, left, right, top, bottom }: Frame): void {
  const { value } = mark;
  if (value === null) stroke(group, mark, null);
  else if (mark.axis === "x") stroke(group, mark, `M${crisp(x(value))},${top}V${bottom}`);
  else stroke(group, mark, `M${left},${crisp(y(value))}H${right}`);
}

function drawBand(group: Group, mark: Band, { x, y }: Frame): void {
  const path = area<number | null>()
    .digits(2)
    .defined((value, i) => value !== null && mark.low[i] !== null && mark.high[i] !== null)
    .x((value) => x(value as number))
    .y0((_, i) => y(mark.low[i] as number))
    .y1((_, i) => y(mark.high[i] as number));
  onePath(group)
    .attr("d", path(mark.x))
    .attr("opacity", bandOpacity(mark.opacity, mark.hatched))
    .style("fill", mark.hatched ? stripes(group, mark.color) : colorOf(mark.color));
}

function drawPoints(group: Group, mark: Points, { x, y }: Frame): void {
  const paint = (i: number) => symbolPaint(mark.shape, mark.filled, mark.colors[i]);
  const rimmed = mark.filled && mark.shape !== "cross";
  group
    .attr("stroke-width", rimmed ? 1.25 : Math.min(mark.size / 5, 1.75))
    .selectAll<SVGPathElement, number>("path")
    .data(present(mark.x, mark.y), String)
    .join("path")
    .attr("data-color", (i) => mark.colors[i])
    .attr("d", symbolOf(mark.shape, mark.size + (rimmed ? 1.25 : 0)))
    .attr("transform", (i) => `translate(${x(mark.x[i] as number)},${y(mark.y[i] as number)})`)
    .style("fill", (i) => paint(i)[0])
    .style("stroke", (i) => paint(i)[1]);
}

function drawBars(group: Group, mark: Bars, frame: Frame): void {
  const bars = present(mark.x0, mark.x1, mark.y0, mark.y1).map((i) => ({
    ...boxOf(mark, i, frame),
    color: colorOf(mark.colors[i], mark.on_dark?.[i]),
    key: mark.keys[i],
  }));
  group
    .attr("opacity", mark.opacity)
    .attr("data-wash", isWash(mark.colors[0], mark.opacity))
    .attr("stroke-width", 1.5)
    // Cells that tile a grid would show seams if their edges were smoothed.
    .attr("shape-rendering", mark.filled ? "crispEdges" : null)
    .selectAll("rect")
    .data(bars)
    .join("rect")
    .attr("x", (bar) => bar.x)
    .attr("y", (bar) => bar.y)
    .attr("width", (bar) => bar.width)
    .attr("height", (bar) => bar.height)
    .attr("data-key", (bar) => (bar.key == null ? null : String(bar.key)))
    .style("fill", (bar) => (mark.filled ? bar.color : "none"))
    .style("stroke", (bar) => (mark.filled ? "none" : bar.color));
}

function drawText(group: Group, mark: Text, { x, y, width, textWidth }: Frame): void {
  const side = { start: 1, middle: 0, end: -1 }[mark.anchor];
  const placed: { text: string; x: number; y: number; centre: number; size: number }[] = [];
  for (const i of present(mark.x, mark.y)) {
    const at = { x: x(mark.x[i] as number) + side * TEXT_GAP, y: y(mark.y[i] as number) };
    const room = [at.x, 2 * Math.min(at.x, width - at.x), width - at.x][side + 1];
    const text = fitWords(mark.texts[i], room, textWidth);
    const size = textWidth(text);
    const centre = at.x + (side * size) / 2;
    const collides = placed.some(
      (other) =>
        Math.abs(other.y - at.y) < FONT_SIZE &&
        Math.abs(other.centre - centre) < (other.size + size) / 2,
    );
    if (!collides) placed.push({ ...at, text, centre, size });
  }
  group
    .attr("text-anchor", mark.anchor)
    .style("fill", colorOf(mark.color))
    .selectAll("text")
    .data(placed)
    .join("text")
    .attr("x", (label) => label.x)
    .attr("y", (label) => label.y)
    .attr("dy", "0.34em")
    .text((label) => label.text);
}

const DRAWERS = {
  line: drawLine,
  rule: drawRule,
  band: drawBand,
  point: drawPoints,
  bar: drawBars,
  text: drawText,
};

export function drawMark(group: Group, mark: VectorMark, frame: Frame): void {
  const draw = DRAWERS[mark.kind] as (group: Group, mark: VectorMark, frame: Frame) => void;
  draw(group, mark, frame);
}
