/** The wire form of charts/description.py, where each field is explained. `null` is a gap. */

export type Numbers = (number | null)[];
export type Dash = "solid" | "dashed" | "dotted";
export type Shape = "circle" | "square" | "diamond" | "triangle" | "cross";
/** A position among a message's buffers, inline text, or the bytes once they have been read. */
export type Bytes = { buffer: number } | { base64: string } | Uint8Array;

export interface Axis {
  domain: [number, number];
  ticks: number[];
  labels: string[];
  title: string;
  grid: boolean;
}

interface Stroke {
  color: string;
  width: number;
  dash: Dash;
  opacity: number;
}

export interface Line extends Stroke {
  kind: "line";
  id: string;
  x: Numbers;
  y: Numbers;
  hover: string[];
}

export interface Band {
  kind: "band";
  id: string;
  x: Numbers;
  low: Numbers;
  high: Numbers;
  color: string;
  opacity: number;
  hatched: boolean;
}

export interface Track {
  feature: string;
  tau: number[];
  x: Numbers;
  y: Numbers[];
}

export interface Points {
  kind: "point";
  id: string;
  x: Numbers;
  y: Numbers;
  colors: string[];
  size: number;
  shape: Shape;
  filled: boolean;
  hover: string[];
  track: Track | null;
}

export interface Bars {
  kind: "bar";
  id: string;
  x0: Numbers;
  x1: Numbers;
  y0: Numbers;
  y1: Numbers;
  colors: string[];
  opacity: number;
  filled: boolean;
  hover: string[];
  keys: unknown[];
  on_dark?: string[];
}

export interface Rule extends Stroke {
  kind: "rule";
  id: string;
  axis: "x" | "y";
  value: number | null;
}

export interface Text {
  kind: "text";
  id: string;
  x: Numbers;
  y: Numbers;
  texts: string[];
  anchor: "start" | "middle" | "end";
  color: string;
}

export interface Raster {
  kind: "raster";
  id: string;
  width: number;
  height: number;
  rgba: Bytes;
  /** Left, right, bottom, top. */
  extent: [number, number, number, number];
  values: Bytes | null;
  unit: string;
}

export type Mark = Line | Band | Points | Bars | Rule | Text | Raster;

export interface LegendEntry {
  label: string;
  color: string;
  swatch: "line" | "band" | "point" | "bar";
  dash: Dash;
  opacity: number;
  shape: Shape;
  filled: boolean;
  hatched: boolean;
}

export interface ColorBar {
  colors: string[];
  axis: Axis;
  on_dark?: string[];
}

export interface Panel {
  id: string;
  x: Axis;
  y: Axis;
  marks: Mark[];
  title: string;
  subtitle: string;
  key: string | null;
  summary: string;
  aspect: number | null;
  rows: number;
}

export interface Chart {
  panels: Panel[];
  title: string;
  columns: number;
  shared_y: boolean;
  legend: LegendEntry[];
  colorbar: ColorBar | null;
  caption: string[];
}

/** One item of a mark: a point of a line, a bar, or a raster's cell. `x` and `y` are its centre. */
export interface Pick {
  panel: string;
  mark: string;
  index: number;
  x: number;
  y: number;
  row?: number;
  col?: number;
  key?: unknown;
}

/** The marker's pixel at each τ from −1 to +1, and the one that it was described `at`. */
export interface MarkerPath {
  tau: number[];
  x: number[];
  width: number;
  at?: number;
}

export interface PanelOptions {
  /** In pixels. Panels that list names grow with them, and it only caps those of fixed aspect. */
  height?: number | ((width: number) => number);
  /** False when the caller shows the title itself. */
  title?: boolean;
  /** A click, Enter or Space on a bar that has a key, or on a raster's cell that has a value. */
  onPick?(pick: Pick): void;
  /** After each drawing, for a slider to line up with. */
  onDraw?(path: MarkerPath | null): void;
  onHover?(pick: Pick | null): void;
  /** A drag over a raster's cells, or arrows with Shift and then Enter. `add` is Ctrl or ⌘. */
  onBrush?(from: Pick, to: Pick, add: boolean): void;
}
