/** The indicators, before and after: the chosen one large, the others in a list. */
import { colorOf, namesSeries } from "../chart";
import { h, keyedList, type Part, setAttribute, setText, setVisible } from "../dom";
import { capital } from "../words";
import type { IndicatorInfo, Line, Value } from "./protocol";
import type { Snapshot, Store } from "./store";

interface Entry {
  line: Line;
  info: IndicatorInfo;
  value: Value | null;
  stale: boolean;
  stressed: boolean;
  /** It is the first of its indicator's lines. */
  leads: boolean;
  /** That of its curves, while the cards show them. */
  color: string | null;
}

/** The headline lists as many series as have colours of their own, and the rest on request. */
const MOST_SERIES = 12;

const NO_BANDS = { band: undefined, changeBand: undefined, doubt: undefined };

const keyOf = ({ line }: Entry) => `${line.indicator}\n${line.of}`;

export function createValues(store: Store) {
  const title = h("p", { class: "ew-heading" });
  const description = h("p", { class: "ew-hint" });
  const chosen = h("div", { class: "ew-chosen", role: "group", "aria-label": "Chosen indicator" });
  const others = h("div", { class: "ew-others" });
  const [moreSeries, moreOthers] = [createMore(store), createMore(store)];
  const headline = h("div", { class: "ew-headline", tabindex: -1 });
  const brackets = h("p", { class: "ew-hint" }, "In brackets: the 95% band.");
  const margins = h("p", { class: "ew-hint ew-margins" }, "± gives each value's 95% band.");
  const marked = h("p", { class: "ew-hint" }, "! is less reliable: point at it to see why.");
  headline.append(title, description, chosen, brackets, moreSeries.el);
  const el = h("div", {}, others, moreOthers.el, margins, marked);
  const choose = (indicator: string) => {
    headline.focus({ preventScroll: true }); // The line that has the focus is about to move.
    store.move({ indicator });
  };
  const chosenList = keyedList<Entry>(chosen, keyOf, (entry) => createValue(entry, store));
  const otherList = keyedList<Entry>(others, keyOf, (entry) => createValue(entry, store, choose));

  /** Returns the headline as text: a heading, then each line's name, before and after. */
  function update({ scene, glance, summary, summaryIsCurrent, view }: Snapshot): string[][] {
    const { indicator, overlay } = scene.settings;
    // The cards' legend lists the series in the headline's order, unless it leaves some out.
    const legend = scene.settings.view === "influence" && !overlay ? view?.chart?.legend : [];
    const named = legend?.filter(namesSeries) ?? [];
    const series = scene.lines.filter((line) => line.indicator === indicator);
    const colors = named.length === series.length ? named.map(({ color }) => color) : [];
    const infos = new Map(scene.indicators.map((info) => [info.name, info]));
    const entries = scene.lines.map((line, at): Entry => {
      const quick = glance.values[at];
      const full = summary?.values[at] ?? null;
      const stale = !summaryIsCurrent && !quick;
      const value = summaryIsCurrent ? full : (quick ?? (full && { ...full, ...NO_BANDS }));
      const info = infos.get(line.indicator) as IndicatorInfo;
      const leads = scene.lines[at - 1]?.indicator !== line.indicator;
      const color = colors[at] ?? null;
      return { line, info, value, stale, leads, color, stressed: glance.stressed };
    });
    const first = entries.filter(({ line }) => line.indicator === indicator);
    const rest = entries.filter(({ line }) => line.indicator !== indicator);
    setText(title, capital(infos.get(indicator)?.title ?? ""));
    setText(description, infos.get(indicator)?.description ?? "");
    setAttribute(chosen, "data-single", first.length === 1);
    chosenList.update(moreSeries.filter(first, (_, at) => at < MOST_SERIES));
    const listed = moreOthers.filter(rest, ({ line }) => line.common);
    otherList.update(listed);
    setVisible(
      marked,
      listed.some(({ value }) => value && value.status !== "ok"),
    );
    setVisible(el, rest.length > 0);
    setVisible(brackets, scene.settings.bands && Boolean(first[0]?.line.of));
    setVisible(margins, scene.settings.bands);
    const heading = title.textContent as string;
    const lines = first.map(({ line, value, stale }) => [
      line.of || heading,
      value && glance.stressed ? `${value.before} →` : "",
      value && !stale ? value.after : "…",
    ]);
    return first[0]?.line.of ? [[heading], ...lines] : lines;
  }

  return { headline, el, update };
}

/** A link that unfolds the rest of a list. */
function createMore(store: Store) {
  let everything = false;
  const onclick = () => {
    everything = !everything;
    store.refresh();
  };
  const el = h("button", { type: "button", class: "ew-link", onclick });
  return {
    el,
    filter(entries: Entry[], common: (entry: Entry, at: number) => boolean): Entry[] {
      const listed = entries.filter(common);
      setText(el, everything ? "Show fewer" : `Show ${entries.length - listed.length} more`);
      setVisible(el, listed.length < entries.length);
      return everything ? entries : listed;
    },
  };
}

/** A line of the headline; or, given `choose`, a button that makes it the headline. */
function createValue({ line }: Entry, store: Store, choose?: (name: string) => void): Part<Entry> {
  const chosen = !choose;
  const part = (name: string) => h("span", { class: `ew-${name}` });
  const [name, before, after, change, band, status] = [
    "name",
    "before",
    "after",
    "change",
    "band",
    "status",
  ].map(part);
  const children = [name, " ", before, " ", after, " ", change, " ", band, " ", status];
  const detail = part("detail");
  if (chosen) children.push(" ", detail);
  const attributes = { class: "ew-value", "data-indicator": line.indicator, "data-of": line.of };
  const onclick = () => choose?.(line.indicator);
  const el: HTMLElement = chosen
    ? h("div", attributes, ...children)
    : h("button", { ...attributes, type: "button", onclick }, ...children);

  function update({ info, value, stale, stressed, leads, color }: Entry): void {
    const title = [capital(info.title), line.of].filter(Boolean).join(" · ");
    const trouble = value && value.status !== "ok" ? value.status : "";
    const words = value?.cause || store.catalog.statusWords[trouble];
    const range = value?.band ? `95% band ${value.band}` : "";
    setText(name, line.of || (chosen ? "" : title));
    setAttribute(el, "data-title", (!chosen && line.of && leads && capital(info.title)) || null);
    setAttribute(el, "data-long", (value?.before.length ?? 0) > 6);
    setText(before, value && stressed ? `${value.before} →` : "");
    setText(after, value?.after ?? "…");
    setText(change, value && stressed && chosen ? value.change : "");
    const ends = line.of ? value?.band && `(${value.band})` : range;
    setText(band, (chosen ? ends : trouble ? "" : value?.margin) ?? "");
    setText(status, trouble && (chosen ? (store.catalog.statusLabels[trouble] ?? trouble) : "!"));
    const moved = value?.changeBand && `95% band of the change ${value.changeBand}`;
    const single = !line.of && [moved, value?.doubt].filter(Boolean).join(": ");
    // Beside a difference of models or groups, a bare doubt would seem to be about the value.
    const doubt = value?.doubt && `change ${value.doubt}`;
    setText(detail, [value?.between, single || doubt].filter(Boolean).join(" · "));
    setAttribute(el, "data-doubt", Boolean(value?.doubt));
    const hints = [title, info.description, value?.between, range, moved, words];
    setAttribute(el, "title", hints.filter(Boolean).join("\n"));
    setAttribute(el, "data-trouble", trouble !== "");
    setAttribute(el, "data-series", color);
    setAttribute(name, "style", color && `--ew-color:${colorOf(color)}`);
    setAttribute(el, "data-stale", stale);
  }

  return { el, update };
}
