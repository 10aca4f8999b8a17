/** What the pointer is over, and what an arrow key leads to. */
import { bytesOf } from "./bytes";
import type { Frame } from "./layout";
import { boxOf, present } from "./marks";
import type { Bars, Line, Panel, Pick, Points, Raster } from "./types";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Target {
  pick: Pick;
  /** In pixels; a point's has no size. */
  box: Box;
  text: string;
  pickable: boolean;
}

export interface Targets {
  /** With `clamp`, a point outside a raster gives the cell at its edge. */
  at(x: number, y: number, clamp?: boolean): Target | null;
  /** The same item in this state of the panel. */
  again(pick: Pick): Target | null;
  /** Its pickable neighbour in a direction, or where the keyboard starts. */
  step(from: Pick | null, dx: number, dy: number): Target | null;
}

const REACH = 40;
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const centreOf = (box: Box) => [box.x + box.width / 2, box.y + box.height / 2];

/** A raster has too many cells to come with a text for each, so its changes are worded here. */
export function signed(change: number, unit: string): string {
  if (!Number.isFinite(change)) return "undefined";
  const sign = change > 0 ? "+" : change < 0 ? "−" : "";
  return `${sign}${DIGITS.format(Math.abs(change))} ${unit.trim()}`.trim();
}

export function isPickable(panel: Panel): boolean {
  return panel.marks.some(
    (mark) => (mark.kind === "bar" && mark.keys.length) || (mark.kind === "raster" && mark.values),
  );
}

function lowest<T>(items: T[], cost: (item: T) => number, limit = Infinity): T | null {
  let [best, least]: [T | null, number] = [null, limit];
  for (const item of items) {
    const price = cost(item);
    // The later of two equals is drawn on top.
    if (price <= least && price < Infinity) [best, least] = [item, price];
  }
  return best;
}

function pointTargets(panel: Panel, mark: Line | Points, frame: Frame): Target[] {
  return present(mark.x, mark.y)
    .filter((index) => mark.hover[index])
    .map((index) => {
      const [x, y] = [mark.x[index] as number, mark.y[index] as number];
      const box = { x: frame.x(x), y: frame.y(y), width: 0, height: 0 };
      const pick = { panel: panel.id, mark: mark.id, index, x, y };
      return { pick, box, text: mark.hover[index], pickable: false };
    });
}

function barTargets(panel: Panel, mark: Bars, frame: Frame): Target[] {
  return present(mark.x0, mark.x1, mark.y0, mark.y1)
    .filter((index) => mark.hover[index] || mark.keys[index] != null)
    .map((index) => {
      let box = boxOf(mark, index, frame);
      const [x, y] = [frame.x.invert(centreOf(box)[0]), frame.y.invert(centreOf(box)[1])];
      if (panel.rows) {
        // A short bar is hard to hit, so its whole row stands for it, name included.
        const height = (frame.bottom - frame.top) / panel.rows;
        box = { x: 0, y: frame.y(Math.round(y)) - height / 2, width: frame.width, height };
      }
      const key = mark.keys[index];
      const pick = { panel: panel.id, mark: mark.id, index, x, y, key };
      return { pick, box, text: mark.hover[index] ?? "", pickable: key != null };
    });
}

function cellTargets(panel: Panel, raster: Raster, values: Float32Array, frame: Frame): Targets {
  const [left, right, bottom, top] = raster.extent;
  const [x0, y0] = [frame.x(left), frame.y(top)];
  const width = (frame.x(right) - x0) / raster.width;
  const height = (frame.y(bottom) - y0) / raster.height;

  function cell(row: number, col: number): Target | null {
    if (row < 0 || col < 0 || row >= raster.height || col >= raster.width) return null;
    const index = row * raster.width + col;
    const box = { x: x0 + col * width, y: y0 + row * height, width, height };
    const [x, y] = [frame.x.invert(centreOf(box)[0]), frame.y.invert(centreOf(box)[1])];
    const pick = { panel: panel.id, mark: raster.id, index, x, y, row, col };
    const text = `${signed(values[index], raster.unit)}\nrow ${row}, column ${col}`;
    return { pick, box, text, pickable: true };
  }

  return {
    at(x, y, clamp) {
      const [row, col] = [Math.floor((y - y0) / height), Math.floor((x - x0) / width)];
      const within = (at: number, count: number) => Math.max(0, Math.min(at, count - 1));
      return clamp ? cell(within(row, raster.height), within(col, raster.width)) : cell(row, col);
    },
    again: ({ row = -1, col = -1 }) => cell(row, col),
    step: (from, dx, dy) =>
      from
        ? cell((from.row ?? 0) + dy, (from.col ?? 0) + dx)
        : cell(raster.height >> 1, raster.width >> 1),
  };
}

export function targetsOf(panel: Panel, frame: Frame): Targets {
  const items: Target[] = [];
  for (const mark of panel.marks) {
    if (mark.kind === "raster" && mark.values)
      return cellTargets(panel, mark, new Float32Array(bytesOf(mark.values).buffer), frame);
    if (mark.kind === "bar") items.push(...barTargets(panel, mark, frame));
    if (mark.kind === "line" || mark.kind === "point")
      items.push(...pointTargets(panel, mark, frame));
  }
  const again = ({ mark, index }: Pick) =>
    items.find(({ pick }) => pick.mark === mark && pick.index === index) ?? null;

  return {
    again,
    at(x, y) {
      const distance = ({ box, pickable }: Target) => {
        const dx = Math.max(box.x - x, x - box.x - box.width, 0);
        const dy = Math.max(box.y - y, y - box.y - box.height, 0);
        if (pickable) return dx || dy ? Infinity : -1;
        // Height counts for little, so that a curve can be read without being traced.
        return Math.hypot(dx, dy / 5);
      };
      return lowest(items, distance, REACH);
    },
    step(from, dx, dy) {
      const choices = items.filter((item) => item.pickable);
      const start = from && again(from);
      if (!start) return choices[0] ?? null;
      const [x, y] = centreOf(start.box);
      return lowest(choices, ({ box }) => {
        const [u, v] = [centreOf(box)[0] - x, centreOf(box)[1] - y];
        const ahead = u * dx + v * dy;
        return ahead > 0.5 ? ahead + 10 * Math.abs(u * dy + v * dx) : Infinity;
      });
    },
  };
}
