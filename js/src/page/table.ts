/** Hands out the answers that widget/saved/table.py has worked out and worded. */
import type { Chart, Mark, Panel } from "../chart";
import { markerAt } from "../chart/track";
import type * as Table from "../table/protocol";
import { assemble } from "./parts";
import { type Answers, nearest } from "./stand-in";

type Figure = "all" | "ranking" | "cards" | "overlay" | "opening" | "openingOverlay";

/** Lists by "stop" run over each feature at each τ, then no stress, then the opening stress. */
export interface SavedTable {
  catalog: Table.Catalog;
  settings: Table.Settings;
  indicators: Table.IndicatorInfo[];
  cards: Table.CardInfo[];
  rows: number;
  taus: number[];
  opening: {
    set: [feature: string, tau: number][];
    chips: Table.Chip[];
    checks: string[];
    parts: Table.Contribution[];
  } | null;
  variants: {
    indicator: string;
    label: string | null;
    lines: (Table.Line & { key: number })[];
    figures: number;
    distributions: number;
  }[];
  /** `Charts`, in parts. */
  charts: object[];
  /** By stop; null where the stop is withheld. */
  ess: (number | null)[];
  kl: number[];
  /** By feature, then by stop: where its slider stands, in hundredths of τ, and its mean. */
  drift: { hundredths: number[]; mean: string[] }[];
  /** By key, then by stop. */
  values: Table.Value[][];
  shifts: [feature: number, shift: number][][];
}

interface Charts {
  figures: Partial<Record<Figure, Chart | null>>[];
  /** By class, then by stop. */
  distributions: (Chart | null)[][];
}

const NO_SUITE = {
  kept: 0,
  undo: "",
  canReport: false,
  cutOff: null,
  cutOffs: "",
  worse: "max",
} as const;
const FREED =
  "The saved stress was removed, since this page has no curve under it for the new card. " +
  "“Back to the saved view” restores it.";
const ALL_FREED =
  "The rest of the saved stress was removed too, since joint stresses need the notebook. " +
  "“Back to the saved view” restores it.";

export function tableAnswers(saved: SavedTable): Answers {
  const { cards, taus, opening } = saved;
  const charts = assemble(saved.charts) as Charts;
  const places = new Map(cards.map(({ feature }, at) => [feature, at]));
  const REST = cards.length * taus.length;
  const OPENING = REST + 1;
  let settings = saved.settings;
  let stop = REST;
  let version = 0;
  let serial = 0;

  const placeOf = (feature: string) => places.get(feature) as number;
  const variant = () =>
    saved.variants.find(
      ({ indicator, label }) => indicator === settings.indicator && label === settings.label,
    ) as SavedTable["variants"][number];
  const values = () => variant().lines.map(({ key }) => saved.values[key][stop]);

  /** The τ of each slider that is set. */
  function sliders(): Map<string, number> {
    if (stop >= REST) return new Map(stop === OPENING ? opening?.set : []);
    return new Map([[cards[Math.floor(stop / taus.length)].feature, taus[stop % taus.length]]]);
  }

  function scene(): Table.Scene {
    const shown = settings.features.map((feature) => cards[placeOf(feature)]);
    const { indicators } = saved;
    return { serial, settings, indicators, cards: shown, lines: variant().lines, ...NO_SUITE };
  }

  function glance(refusal: Table.Glance["refusal"] = null): Table.Glance {
    const set = sliders();
    return {
      version,
      scene: serial,
      sampled: 0,
      stressed: stop !== REST,
      readings: settings.features.map((feature) => {
        const { hundredths, mean } = saved.drift[placeOf(feature)];
        const tau = set.get(feature) ?? hundredths[stop] / 100;
        return { tau, set: set.has(feature), mean: mean[stop] };
      }),
      values: values(),
      of: settings.group ?? "",
      rows: saved.rows,
      ess: saved.ess[stop] as number,
      kl: saved.kl[stop],
      chips: stop === OPENING ? (opening?.chips ?? []) : [],
      isKept: stop === OPENING,
      refusal,
    };
  }

  function summary(): Table.Summary {
    const shifts = saved.shifts[stop].map(([at, shift]) => {
      const { feature, before } = cards[at];
      return { feature, shift, text: `${before} → ${saved.drift[at].mean[stop]}` };
    });
    const checks = stop === OPENING ? (opening?.checks ?? []) : [];
    const { indicator, label } = saved.settings;
    const isAsSaved = settings.indicator === indicator && settings.label === label;
    const parts = stop === OPENING && isAsSaved ? (opening?.parts ?? []) : [];
    const distribution = charts.distributions[variant().distributions][stop];
    return { version, more: false, values: values(), distribution, shifts, checks, parts };
  }

  /** Each curve is that of its feature alone, so only the slider that is set lies on its own. */
  function marked(panel: Panel, set: Map<string, number>): Panel {
    const marks = panel.marks.map((mark): Mark => {
      if (mark.kind !== "point" || !mark.track) return mark;
      const tau = set.get(mark.track.feature);
      // A marker with no position is not drawn, but its track still lines the slider up.
      const nowhere = { ...mark, x: mark.x.map(() => null), y: mark.y.map(() => null) };
      return { ...(tau === undefined ? nowhere : markerAt(mark, tau)), hover: [] };
    });
    return { ...panel, marks };
  }

  function view(): Table.View {
    const figures = charts.figures[variant().figures];
    const answer = { version, scene: serial, more: false };
    if (settings.view === "ranking") {
      const message = figures.ranking ? undefined : "This ranking needs the notebook.";
      return { ...answer, chart: figures.ranking ?? null, message };
    }
    const firstCards = settings.features.every((name) => saved.settings.features.includes(name));
    const own = settings.overlay ? figures.overlay : (firstCards && figures.cards) || figures.all;
    const given = stop === OPENING && (settings.overlay ? figures.openingOverlay : figures.opening);
    let chart = (settings.features.length > 0 && (given || own)) || null;
    if (chart && !given && stop !== REST) {
      const set = sliders();
      const shown = chart.panels.filter(({ key }) => !key || settings.features.includes(key));
      chart = { ...chart, panels: shown.map((panel) => marked(panel, set)) };
    }
    const partial = settings.overlay && !firstCards;
    const message = partial ? "The overlay holds the cards that this page opened with." : undefined;
    return { ...answer, chart, message };
  }

  const stopOf = (feature: string, tau: number) =>
    placeOf(feature) * taus.length + nearest(taus, tau);

  /** The next stop, the slider that moved, and whether more was freed than was asked. */
  function stopAfter({ stress = {}, drop = {} }: Table.Move): [number, string, boolean] {
    const asks = Object.entries(stress);
    const [feature, tau] = asks.findLast(([, ask]) => typeof ask === "number") ?? [""];
    if (typeof tau === "number") return [stopOf(feature, tau), feature, false];
    const set = sliders();
    const left = [...set].filter(([name]) => !(name in stress));
    if (left.length === set.size && !Object.keys(drop).length) return [stop, "", false];
    const chips = stop === OPENING ? (opening?.chips ?? []).filter(({ id }) => !drop[id]) : [];
    // One slider that is left stays, if the page holds it alone just where it stands.
    if (left.length === 1 && !chips.length && !settings.hold_others) {
      const [name, at] = left[0];
      const next = stopOf(name, at);
      const isSaved = Math.abs(taus[next % taus.length] - at) < 1e-9 && saved.ess[next] !== null;
      if (isSaved) return [next, name, false];
    }
    return [REST, "", left.length + chips.length > 0];
  }

  return {
    first() {
      [settings, stop] = [saved.settings, opening ? OPENING : REST];
      serial = ++version;
      return { _catalog: saved.catalog, _scene: scene(), _glance: glance(), _sketch: view() };
    },
    move({ stress, drop, ...changes }: Table.Move) {
      const absent = changes.features?.find((feature) => !places.has(feature));
      if (absent !== undefined) throw new Error(`${absent} is not in this page.`);
      const [next, feature, overdone] = stopAfter({ stress, drop });
      const refused = saved.ess[next] === null;
      if (!refused) stop = next;
      // Only the cards that the page opens with have curves under its opening stress.
      const added = changes.features?.some((name) => !saved.settings.features.includes(name));
      const freed = stop === OPENING && added;
      if (freed) stop = REST;
      version++;
      if (stop !== OPENING && settings.hold_others) changes.hold_others = false;
      if (Object.keys(changes).length) [settings, serial] = [{ ...settings, ...changes }, version];
      const text = freed ? FREED : overdone ? ALL_FREED : saved.catalog.statusWords.withheld;
      const refusal = freed || overdone || refused ? { features: [feature], text } : null;
      return { _scene: scene(), _glance: glance(refusal) };
    },
    request(name) {
      if (name === "view") return view();
      if (name === "summary") return summary();
      throw new Error("This needs the notebook.");
    },
  };
}
