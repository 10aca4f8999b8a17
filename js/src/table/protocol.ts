/** What the kernel tells the table widget's page, from what never changes to what every move does. */
import type { Chart } from "../chart/types";

/** Trait `_catalog` (widget/table/messages.py): what there is to choose from. */
export interface Catalog {
  summary: string;
  rows: number;
  notes: string[];
  /** The notes that change how the numbers should be read. */
  cautions: string[];
  /** Each column's name, then its features' names. */
  columns: [string, string[]][];
  classes: string[];
  models: string[];
  groups: string[];
  /** Each view's name, what it answers, and the tab that it shares with others, if any. */
  tabs: [string, string, string][];
  /** The rows stay in Dask's partitions, so some answers take passes over them. */
  partitioned: boolean;
  hasLater: boolean;
  canPredict: boolean;
  statusWords: Record<string, string>;
  /** What a reader sees in place of a status's own name. */
  statusLabels: Record<string, string>;
  /** There is no kernel behind the page, so whatever needs one is hidden. */
  standalone?: boolean;
}

/** The widget's traits, but for the stress. A move changes any of them by name. */
export interface Settings {
  features: string[];
  indicator: string;
  label: string | null;
  model: string | null;
  group: string | null;
  view: string;
  pair: string[];
  overlay: boolean;
  bands: boolean;
  hold_others: boolean;
  let_move: string[];
  show_observed: boolean;
  show_dependence: boolean;
}

/** A τ, a typed mean, or null to free the slider. */
export type Ask = number | { mean: string } | null;

export interface Move extends Partial<Settings> {
  stress?: Record<string, Ask>;
  /** The chips to remove, by id. */
  drop?: Record<string, true>;
  /** Whether τ acts on ranks, by column. */
  scale?: Record<string, "rank" | "value">;
  /** The token of a search's result, to put on the sliders. */
  found?: number;
  /** A place on the cut-off's slider, or typed text. */
  cutoff?: number | string;
  /** Edits of the suite, by id. */
  edits?: Record<string, Edit>;
}

/** `name` is a scenario's; or for an edit of a limit, and for "drop", an indicator's. */
export interface Edit {
  op:
    | "keep"
    | "keep found"
    | "restore"
    | "update"
    | "rename"
    | "remove"
    | "undo"
    | "low"
    | "high"
    | "limit"
    | "unlimit"
    | "agree"
    | "drop";
  name?: string;
  text?: string;
  /** The parts of a new "limit". An empty scenario or model stands for all. */
  on?: string;
  low?: string;
  high?: string;
  scenario?: string;
  model?: string;
}

export interface IndicatorInfo {
  name: string;
  title: string;
  description: string;
  family: string;
  share: boolean;
}

export interface CardInfo {
  feature: string;
  column: string;
  color: string;
  noun: "mean" | "share";
  before: string;
  ranked: boolean;
  /** A rank scale would make a difference. */
  rankable: boolean;
}

/** One line of the side panel: an indicator, `of` a model, a class or a group. */
export interface Line {
  indicator: string;
  of: string;
  /** Shown before "Show all" is pressed. */
  common: boolean;
}

/** Trait `_scene`: all that follows from the settings. */
export interface Scene {
  serial: number;
  settings: Settings;
  indicators: IndicatorInfo[];
  cards: CardInfo[];
  lines: Line[];
  /** How many scenarios are kept, and what undoing their last edit would do. */
  kept: number;
  undo: string;
  canReport: boolean;
  /** `along` is null if there is no cut-off, or if the models' differ. */
  cutOff: { along: number | null; text: string } | null;
  /** Those of all the models, in words. */
  cutOffs: string;
  /** The way in which the chosen indicator gets worse. */
  worse: "min" | "max";
}

export interface Reading {
  tau: number;
  set: boolean;
  mean: string;
}

export interface Value {
  before: string;
  after: string;
  change: string;
  status: string;
  /** The 95% band, as its two ends and as "± so much". */
  band?: string;
  margin?: string;
  /** The change's own band, and a few words if that holds zero. */
  changeBand?: string;
  doubt?: string;
  /** The cause of a status that is not "ok", and its remedy. */
  cause?: string;
  /** The groups that decide a gap. */
  between?: string;
}

export interface Chip {
  id: string;
  text: string;
}

export interface Refusal {
  features: string[];
  text: string;
  /** The held column that is in the way, and the same move with that column let go. */
  held?: { column: string; retry: Move };
}

/** Trait `_glance`: the answer to a move. Lists follow the scene's. */
export interface Glance {
  /** Grows with every change of state; slower answers name the version that they are about. */
  version: number;
  scene: number;
  /** If the numbers are provisional, the rows of the sample that they come from; else 0. */
  sampled: number;
  stressed: boolean;
  readings: Reading[];
  /** Null for a value that is too slow for a drag. */
  values: (Value | null)[];
  /** The chosen group, whose `rows` and `ess` these are; empty for the whole sample. */
  of: string;
  rows: number;
  ess: number;
  kl: number;
  chips: Chip[];
  /** The stress is one of the suite's; in a saved page, the one that it was saved with. */
  isKept: boolean;
  /** Why the last move was not made, and the features that it was about. */
  refusal: Refusal | null;
}

export interface Shift {
  feature: string;
  text: string;
  /** In standard deviations. */
  shift: number;
}

/** One column's part in the change of the headline's first line; the largest has a size of ±1. */
export interface Contribution {
  column: string;
  text: string;
  size: number;
}

/** Request `summary`: the rest of the side panel. */
export interface Summary {
  version: number;
  /** Asking again brings more. */
  more: boolean;
  values: Value[];
  distribution: Chart | null;
  shifts: Shift[];
  /** For a search's result, what unseen rows say of it. */
  checks: string[];
  parts: Contribution[];
}

/** Request `view`, and trait `_sketch`: the cards' curves for the first paint. */
export interface View {
  version: number;
  scene: number;
  more: boolean;
  chart: Chart | null;
  /** Why some of the chart is missing. */
  error?: string;
  /** What to say in place of a chart. */
  message?: string;
  /** The features whose curves do not take the stress into account yet. */
  waiting?: string[];
  /** The features whose curves come from a sample of the rows for now. */
  provisional?: string[];
  /** The features on whose curve one row dominates somewhere. */
  dominated?: string[];
  /** The features that cannot move at all under the other constraints. */
  blocked?: string[];
  table?: { header: string[]; rows: string[][]; wrong: boolean[]; note: string };
  scenarios?: Scenarios;
  /** How to read the chart. */
  note?: string;
}

export interface Kept {
  name: string;
  asked: string;
  /** Why it cannot be run on these data; empty if it can. */
  problem: string;
  inForce: boolean;
}

export interface ScenarioLine {
  indicator: string;
  title: string;
  /** Its two sides as text; null for a line that takes no limit. */
  limit: [string, string] | null;
  /** Its limits that are on a change, or for some scenarios or models, in words. */
  others: string[];
  removable: boolean;
  cells: { text: string; band: string; verdict: string; word: string; hint: string }[];
}

/** widget/table/scenarios.py. The first column is the baseline. */
export interface Scenarios {
  columns: Kept[];
  lines: ScenarioLine[];
  verdict: string | null;
  headline: string;
  /** What counts in the verdict, and has no line under the present choices. */
  hidden: string;
  /** What the values that cannot be judged leave out. */
  causes: string[];
  /** Whether the predictions are read otherwise than when the limits were agreed. */
  disagrees: boolean;
}

/** Request `search` (widget/table/search.py). */
export interface Found {
  token: number;
  headline: string;
  /** Why the result is not to be trusted; empty if it is. */
  trouble: string;
  lines: string[];
}

/** Request `check`: the search's result on rows that it had not seen. */
export interface Check {
  line: string;
  doubt: string;
}
