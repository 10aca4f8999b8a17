/** The second row: the views, and what can be added to them. */
import { createSwitch } from "../controls/fields";
import { createPopover } from "../controls/popover";
import { h, setAttribute, setText, setVisible } from "../dom";
import { capital } from "../words";
import { createSearch } from "./search";
import type { Snapshot, Store } from "./store";

const OPTIONS = [
  ["bands", "Uncertainty bands", "Where each value would fall on another sample, 95 times in 100."],
  [
    "hold_others",
    "Hold the others",
    "Keep every other column's mean where it is. Is it the feature, or its company?",
  ],
  ["show_observed", "Observed outcome", "Draw what really happened beside the mean prediction."],
  [
    "show_dependence",
    "Partial dependence",
    "Draw the mean prediction with every row set to the value, by calling the model.",
  ],
] as const;

const wordFor = (name: string) => (name === "roc" ? "ROC" : capital(name));

function select(tab: HTMLElement, selected: boolean): void {
  setAttribute(tab, "aria-selected", String(selected));
  setAttribute(tab, "tabindex", selected ? 0 : -1);
}

export function createTabs(store: Store, stageId: string) {
  let now: Snapshot;
  const { standalone, canPredict, tabs: views } = store.catalog;
  const tabOf = (view: string) => views.find(([name]) => name === view)?.[2] || view;
  /** For each tab, the view that it last showed. */
  const last = new Map([...views].reverse().map(([view]) => [tabOf(view), view]));
  const names = [...new Set(views.map(([view]) => tabOf(view)))];
  const tab = (name: string, title: string, onclick: () => void) =>
    h(
      "button",
      { type: "button", role: "tab", title, "aria-controls": stageId, onclick },
      wordFor(name),
    );
  const tabs = names.map((name) => {
    const questions = views.filter(([view]) => tabOf(view) === name).map(([, title]) => title);
    return tab(name, questions.join("\n"), () => open(last.get(name) as string));
  });
  const list = h("div", { role: "tablist", "aria-label": "View", onkeydown: walk }, ...tabs);
  const shared = views.filter(([, , group]) => group);
  const innerTabs = shared.map(([view, title]) =>
    // The ranking's tab has its name, so the view within it goes by what it ranks.
    tab(view === "ranking" ? "features" : view, title, () => open(view)),
  );
  const inner = h("div", { role: "tablist", "aria-label": "Chart", onkeydown: walk }, ...innerTabs);

  const overlay = createSwitch(
    "Overlay",
    (on) => store.move({ overlay: on }),
    "Draw all the curves on one τ axis",
  );
  const menu = createPopover("Options");
  const options = OPTIONS.map(([setting, label, hint]) => {
    const control = createSwitch(label, (on) => store.move({ [setting]: on }));
    const el = h("div", { class: "ew-option" }, control.el, h("p", { class: "ew-hint" }, hint));
    menu.panel.append(el);
    return { setting, el, show: control.show };
  });
  const search = createSearch(store);
  const actions = h("div", { class: "ew-actions" }, overlay.el);
  if (!standalone) actions.append(menu.el, search.el);
  const el = h("div", { class: "ew-tabs" }, list, actions);

  /** The surface opens on the sliders that are set, if there are any. */
  function open(view: string): void {
    const { cards, settings } = now.scene;
    const set = cards.filter((_, at) => now.glance.readings[at].set).map(({ feature }) => feature);
    const pair = [...new Set([...set, ...settings.pair])].slice(0, 2);
    const follows = view === "surface" && settings.view !== view && pair.length === 2;
    store.move(
      follows && set.some((name) => !settings.pair.includes(name)) ? { view, pair } : { view },
    );
  }

  function walk(event: KeyboardEvent): void {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const row = event.currentTarget === list ? tabs : innerTabs.filter(({ hidden }) => !hidden);
    const next = row.at((row.indexOf(event.target as HTMLButtonElement) + step) % row.length);
    next?.focus();
    next?.click();
  }

  function update(snapshot: Snapshot): void {
    now = snapshot;
    const { settings, scene } = snapshot;
    last.set(tabOf(settings.view), settings.view);
    for (const [at, name] of names.entries()) select(tabs[at], name === tabOf(settings.view));
    for (const [at, [view]] of shared.entries()) {
      select(innerTabs[at], view === settings.view);
      setVisible(innerTabs[at], tabOf(view) === tabOf(settings.view));
    }
    setVisible(inner, innerTabs.filter(({ hidden }) => !hidden).length > 1);
    const kept = tabs[names.indexOf("scenarios")];
    if (kept) setAttribute(kept, "data-count", scene.kept || null);
    overlay.show(settings.overlay);
    setVisible(overlay.el, settings.view === "influence");
    const ofMean = settings.indicator === "mean";
    const offered = {
      bands: true,
      hold_others: true,
      show_observed: ofMean && scene.indicators.some(({ name }) => name === "observed"),
      show_dependence: ofMean && canPredict,
    };
    for (const { setting, el, show } of options) {
      show(settings[setting]);
      setVisible(el, offered[setting]);
    }
    setText(menu.button, settings.hold_others ? "Options: others held" : "Options");
    search.update(snapshot);
  }

  return { el, inner, update };
}
