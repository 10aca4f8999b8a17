/** What the kernel tells the image widget's page (widget/images/), and what its parts share. */
import type { Chart } from "../chart";
import type { Link } from "../link";
import type { Value } from "../table/protocol";

export type Cell = [row: number, col: number];

/** Trait `_catalog`: what there is to choose from. */
export interface Catalog {
  summary: string;
  notes: string[];
  cautions: string[];
  cell: "pixel" | "block";
  indicators: {
    name: string;
    title: string;
    description: string;
    family: string;
    perClass: boolean;
  }[];
  classes: string[];
  models: string[];
  groups: string[];
  statusWords: Record<string, string>;
  statusLabels: Record<string, string>;
  /** There is no kernel behind the page, so whatever needs one is hidden. */
  standalone?: boolean;
  /** How far apart the maps' τ are, where not every τ can be had. */
  step?: number;
}

/** Trait `_scene`, with its `version`. A move changes any of them by name. */
export interface Settings {
  indicator: string;
  label: string | null;
  model: string | null;
  group: string | null;
  placement: string;
  tau: number | null;
  pixel: Cell | null;
}

export interface Move extends Partial<Settings> {
  /** The τ of the region's brightness. */
  stress?: number | null;
  /** Rectangles of cells, each by two corners. None, and no `add`, clears the region. */
  brush?: { boxes: [...Cell, ...Cell][]; add: boolean };
}

/** Trait `_maps`. The buffers that are null here are in the trait `_backdrops`. */
export interface Maps {
  chart: Chart;
  buffers: (DataView | null)[];
  headline: string;
  /** What to call the cell whose curves show when none is chosen. */
  strongest: string;
}

/** Trait `_pixel`, for the chosen or else the strongest cell; request `pixel`, for any other. */
export interface PixelCurves {
  pixel: Cell;
  /** It is the same in nearly every image. */
  flat: boolean;
  chart: Chart;
}

/** Trait `_region`. */
export interface Region {
  version: number;
  name: string;
  flat: boolean;
  stressed: boolean;
  tau: number;
  set: boolean;
  before: string;
  after: string;
  values: (Value & { indicator: string; title: string })[];
  /** The group that all but the brightness is of. */
  group: string | null;
  rows: number;
  ess: number;
  kl: number;
  shares: Chart;
}

/** Request `pictures`. */
export interface Pictures {
  means: Chart;
  heaviest: Chart | null;
  buffers: DataView[];
}

export interface Context {
  link: Link;
  standalone: boolean;
  move(move: Move): void;
  /** Render again, soon. */
  refresh(): void;
  report(error: unknown): void;
}

export interface Snapshot {
  catalog: Catalog;
  /** The kernel's, with the changes that are on their way. */
  settings: Settings;
  pending: Move;
}
