/** Fills the maps that widget/saved/images.py has worked out into the charts that it has drawn. */
import type { Axis, Chart, Mark, Raster } from "../chart";
import { signed } from "../chart/targets";
import type * as Images from "../images/protocol";
import { tauText } from "../words";
import { type Answers, nearest } from "./stand-in";

interface Layer {
  /** In steps, by map, row and column. */
  values: (number | null)[];
  /** For each map, the strokes across the cells not to be relied on. */
  doubts: (Mark | null)[];
  /** A bit for each value that chance could explain, and the strength left to its colour. */
  faded: string;
  fade: number;
}

/** What depends on the class chosen. It has a scale for each layer, which ends at `limit`. */
interface Choice {
  strongest: Images.Cell;
  scales: ({ limit: number; words: Pick<Images.Maps, "headline" | "strongest"> } & Pick<
    Chart,
    "colorbar" | "legend"
  >)[];
}

interface Mapped {
  labels: (string | null)[];
  frames: number;
  step: number;
  shown: { factor: number; unit: string };
  /** At each τ, at the opening τ, and from −1 to +1. */
  layers: Layer[];
  baseline: (number | null)[];
  /** For each class alone, and last for all. */
  choices: Choice[];
  curves: Chart;
  /** For the curves, from the narrowest to one that holds those of any cell. */
  axes: Axis[];
}

interface Stop {
  region: Images.Region;
  /** By indicator, then as `choices`. */
  values: Record<string, Images.Region["values"][]>;
  means: Chart;
}

export interface SavedImages {
  catalog: Images.Catalog;
  settings: Images.Settings;
  taus: number[];
  shape: [rows: number, cols: number];
  indicators: Record<string, Mapped>;
  frames: Record<string, Chart>[];
  /** By placement: the RGBA of evenly spaced values from −1 to 1, and then of a gap. */
  palettes: Record<string, number[]>;
  regionTaus: number[];
  /** At each τ, with no stress, and as it was saved; null where it is withheld. */
  regions: (Stop | null)[] | null;
}

/** Ids end in the position of their map, as in "map:3". */
const mapOf = (id: string) => Number(id.split(":")[1]);

export function imageAnswers(saved: SavedImages): Answers {
  const { taus, regionTaus, regions } = saved;
  const cells = saved.shape[0] * saved.shape[1];
  const FREE = regionTaus.length;
  let settings = saved.settings;
  let stop = FREE;
  let version = 0;

  const mapped = () => saved.indicators[settings.indicator];
  const ofClass = <T>(items: T[]) => items.at(mapped().labels.indexOf(settings.label)) as T;
  const shownPixel = () => settings.pixel ?? ofClass(mapped().choices).strongest;
  function isShown(map: number): boolean {
    const { labels } = mapped();
    return labels.length === 1 || settings.label === null || labels[map] === settings.label;
  }

  function painted(blank: Raster, layer: Layer, limit: number, map: number): Raster {
    const { step, shown } = mapped();
    const palette = saved.palettes[settings.placement];
    const gap = palette.length / 4 - 1;
    const rgba = new Uint8Array(4 * cells);
    const values = new Float32Array(cells);
    const faded = atob(layer.faded);
    for (let cell = 0; cell < cells; cell++) {
      const at = map * cells + cell;
      const value = (layer.values[at] ?? Number.NaN) * step;
      const strength = (faded.charCodeAt(at >> 3) >> (at & 7)) & 1 ? layer.fade : 1;
      const along = (Math.max(-1, Math.min((strength * value) / limit, 1)) + 1) / 2;
      const color = Number.isNaN(value) ? gap : Math.round(along * (gap - 1));
      for (let part = 0; part < 4; part++) rgba[4 * cell + part] = palette[4 * color + part];
      values[cell] = value * shown.factor;
    }
    return { ...blank, rgba, values: new Uint8Array(values.buffer), unit: shown.unit };
  }

  function maps(): Images.Maps {
    const { layers, frames, choices } = mapped();
    const { tau, placement } = settings;
    const pixel = shownPixel();
    const at = tau === null ? taus.length + 1 : [...taus, tau].indexOf(tau);
    const [layer, { limit, words, ...scale }] = [layers[at], ofClass(choices).scales[at]];
    const frame = saved.frames[frames][placement];
    const filled = (mark: Mark, map: number): Mark[] => {
      if (mark.kind === "raster" && mark.id === "map") {
        const doubt = layer.doubts[map];
        return [painted(mark, layer, limit, map), ...(doubt ? [doubt] : [])];
      }
      if (mark.kind !== "line" || !mark.id.startsWith("pixel")) return [mark];
      const [y, x] = [mark.y, mark.x].map((at, axis) => at.map((v) => (v ?? 0) + pixel[axis]));
      return [{ ...mark, x, y }];
    };
    const panels = frame.panels
      .filter(({ id }) => isShown(mapOf(id)))
      .map((panel) => ({
        ...panel,
        marks: panel.marks.flatMap((m) => filled(m, mapOf(panel.id))),
      }));
    const columns = Math.min(frame.columns, panels.length);
    return { chart: { ...frame, ...scale, panels, columns }, buffers: [], ...words };
  }

  function curves(pixel: Images.Cell): Images.PixelCurves {
    const { curves, axes, layers, baseline, step, shown } = mapped();
    const cell = pixel[0] * saved.shape[1] + pixel[1];
    const marks = curves.panels[0].marks.flatMap((mark): Mark[] => {
      if (mark.kind !== "line") return [mark];
      const map = mapOf(mark.id);
      const changes = taus.map((_, at) => layers[at].values[map * cells + cell]);
      const y = changes.map((change) =>
        change === null ? null : (baseline[map] ?? 0) + change * step,
      );
      const hover = changes.map((change, at) => {
        const moved = signed((change ?? Number.NaN) * step * shown.factor, shown.unit);
        return `${curves.legend[map].label}\n${moved} at τ = ${tauText(taus[at])}`;
      });
      return isShown(map) ? [{ ...mark, y, hover }] : [];
    });
    const legend = curves.legend.filter((_, map, all) => all.length > 1 && isShown(map));
    const heights = marks.flatMap((mark) => (mark.kind === "line" ? mark.y : []));
    const holds = ({ domain }: Axis) =>
      heights.every((at) => at === null || (domain[0] <= at && at <= domain[1]));
    const y = axes.find(holds) ?? axes[axes.length - 1];
    return {
      pixel,
      flat: false,
      chart: { ...curves, legend, panels: [{ ...curves.panels[0], y, marks }] },
    };
  }

  const region = (at?: Stop | null) =>
    at ? { ...at.region, values: ofClass(at.values[settings.indicator]) } : null;

  const traits = () => ({
    _scene: { ...settings, version: ++version },
    _maps: maps(),
    _pixel: curves(shownPixel()),
    _region: region(regions?.[stop]),
  });

  return {
    first() {
      [settings, stop] = [saved.settings, regions?.[FREE + 1] ? FREE + 1 : FREE];
      return { _catalog: saved.catalog, _backdrops: [], ...traits() };
    },
    move({ stress, ...changes }: Images.Move) {
      if (regions && stress !== undefined) {
        const next = stress === null ? FREE : nearest(regionTaus, stress);
        if (!regions[next]) throw new Error(saved.catalog.statusWords.withheld);
        stop = next;
      }
      if (typeof changes.tau === "number") changes.tau = taus[nearest(taus, changes.tau)];
      settings = { ...settings, ...changes };
      return traits();
    },
    request(name, args) {
      if (name === "pixel") return curves(args.pixel as Images.Cell);
      if (name === "pictures")
        return { means: regions?.[stop]?.means, heaviest: null, buffers: [] };
      throw new Error("This needs the notebook.");
    },
  };
}
