/** Colours, dashes, symbols and stripes, shared by the marks and their legend. */
import type { Selection } from "d3-selection";
import type { Dash, Shape } from "./types";

export type Group<Datum = unknown> = Selection<SVGGElement, Datum, null, undefined>;

const ROLES = ["ink", "muted", "paper"];

export function colorOf(color: string, onDark?: string): string {
  if (onDark) return `color-mix(in srgb, ${onDark} var(--ew-darkness, 0%), ${color})`;
  return ROLES.includes(color) ? `var(--ew-chart-${color})` : color;
}

export function dashOf(dash: Dash, width: number): string | null {
  if (dash === "solid") return null;
  return dash === "dashed" ? `${2 * width + 1} ${2 * width + 1}` : `0.1 ${2 * width + 0.5}`;
}

/** A path centred on the origin and about `size` across. */
export function symbolOf(shape: Shape, size: number): string {
  const r = size / 2;
  switch (shape) {
    case "square":
      return `M${-r},${-r}h${size}v${size}h${-size}z`;
    case "diamond":
      return `M0,${-1.2 * r}L${1.2 * r},0L0,${1.2 * r}L${-1.2 * r},0z`;
    case "triangle":
      return `M0,${-1.15 * r}L${1.1 * r},${0.85 * r}H${-1.1 * r}z`;
    case "cross":
      return `M${-r},${-r}L${r},${r}M${-r},${r}L${r},${-r}`;
    default:
      return `M${-r},0a${r},${r} 0 1 0 ${size},0a${r},${r} 0 1 0 ${-size},0z`;
  }
}

/** A symbol's fill and outline. A solid one has a rim of paper, to stand off the line under it. */
export function symbolPaint(shape: Shape, filled: boolean, color: string): [string, string] {
  if (shape === "cross") return ["none", colorOf(color)];
  return filled ? [colorOf(color), colorOf("paper")] : [colorOf("paper"), colorOf(color)];
}

/** A fill of stripes, whose pattern is kept in `group`. */
export function stripes(group: Group, color: string): string {
  let pattern = group.select<SVGPatternElement>("pattern");
  if (pattern.empty()) {
    pattern = group
      .append("pattern")
      // Ids are shared by the whole notebook, where several copies of this code may be running.
      .attr("id", `ew-stripes-${Math.random().toString(36).slice(2)}`)
      .attr("patternUnits", "userSpaceOnUse")
      .attr("patternTransform", "rotate(45)")
      .attr("width", 5)
      .attr("height", 5);
    pattern.append("rect").attr("width", 1.4).attr("height", 5);
  }
  pattern.select("rect").style("fill", colorOf(color));
  return `url(#${pattern.attr("id")})`;
}

/** Stripes cover little of their area, so they need more opacity than a wash to be seen. */
export function bandOpacity(opacity: number, hatched: boolean): number {
  return hatched ? Math.max(opacity, 0.55) : opacity;
}

/** The value of `data-wash`: a faint grey area, which a dark page must strengthen to show. */
export const isWash = (color: string, opacity: number) =>
  color === "muted" && opacity < 0.3 ? "" : null;
