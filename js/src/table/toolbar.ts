/** The top row: what was read, what is measured, and of what. */
import { createAbout, createFilter, createIndicatorMenu } from "../controls/about";
import { createExportMenu } from "../controls/export";
import { createButton } from "../controls/fields";
import { createPicker, type Groups } from "../controls/picker";
import { h } from "../dom";
import type { Ask } from "./protocol";
import type { Snapshot, Store } from "./store";

export function createToolbar(store: Store) {
  const { catalog } = store;
  let now: Snapshot;

  const indicator = createIndicatorMenu((name) => store.move({ indicator: name }));
  const label = createFilter("Class", "All classes", catalog.classes, (label) =>
    store.move({ label }),
  );
  const model = createFilter("Model", "All models", catalog.models, (model) =>
    store.move({ model }),
  );
  const group = createFilter("Group", "All groups", catalog.groups, (group) =>
    store.move({ group }),
  );
  const columns: Groups = catalog.columns.map(([column, features]) => [
    column,
    features.map((name) => ({ value: name, name, text: name.slice(column.length + 1) || name })),
  ]);
  const selector = createPicker({
    label: "Features",
    noun: "features",
    several: true,
    onPick(feature) {
      const { features } = now.settings;
      if (!features.includes(feature)) return store.move({ features: [...features, feature] });
      store.move({ features: features.filter((f) => f !== feature), stress: { [feature]: null } });
    },
  });
  const reset = createButton(
    "Reset",
    freeEverything,
    "Free every slider, remove every stress, and put the cut-off back",
  );
  const actions = h("div", { class: "ew-actions" }, selector.el, reset);
  if (!catalog.standalone) {
    actions.append(
      createExportMenu(store.link, {
        view: () => null,
        hasSuite: () => now.scene.canReport,
        report: store.report,
      }),
    );
  }
  const about = createAbout(catalog.summary, catalog.notes, catalog.standalone);
  const choices = h("div", { class: "ew-choices" }, indicator.el, label.el, model.el, group.el);
  const el = h("div", { class: "ew-toolbar" }, about, choices, actions);

  function freeEverything(): void {
    const stress = Object.fromEntries(now.scene.cards.map(({ feature }) => [feature, null as Ask]));
    const drop = Object.fromEntries(now.glance.chips.map(({ id }) => [id, true as const]));
    store.move({ stress, drop });
  }

  function update(snapshot: Snapshot): void {
    now = snapshot;
    const { scene, settings } = snapshot;
    indicator.show(scene.indicators, settings.indicator);
    label.show(settings.label);
    model.show(settings.model);
    group.show(settings.group);
    selector.show(columns, settings.features);
  }

  return { el, update };
}
