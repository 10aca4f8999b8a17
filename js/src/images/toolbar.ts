/** The top row: what was read, what is mapped, and of what. */
import { createAbout, createFilter, createIndicatorMenu } from "../controls/about";
import { createExportMenu } from "../controls/export";
import { createButton, createSelect } from "../controls/fields";
import { h, setAttribute, setVisible } from "../dom";
import type { Catalog, Context, Snapshot } from "./protocol";

const PLACEMENTS = [
  { value: "over", text: "Behind" },
  { value: "beside", text: "Beside" },
  { value: "alone", text: "Hidden" },
];
const FIGURES = [
  { value: "maps", text: "The maps" },
  { value: "pixel", text: "The curves" },
  { value: "region", text: "The region" },
  { value: "influence", text: "The region's curves" },
  { value: "distribution", text: "The predictions" },
  { value: "heaviest", text: "The heaviest images" },
];

export function createToolbar({ link, move, report, standalone }: Context) {
  const catalog = link.get<Catalog>("_catalog");
  const indicator = createIndicatorMenu((name) => move({ indicator: name }));
  const placement = createSelect("Mean image", (name) => move({ placement: name }));
  const label = createFilter("Class", "All classes", catalog.classes, (label) => move({ label }));
  const group = createFilter("Group", "All images", catalog.groups, (group) => move({ group }));
  // Maps are of one model at a time.
  const model = createSelect("Model", (name) => move({ model: name }));
  const models = catalog.models.map((name) => ({ value: name, text: name }));
  setVisible(model.el, models.length > 1);

  const brush = { boxes: [], add: false };
  const everything = { tau: null, pixel: null, stress: null, ...(standalone ? {} : { brush }) };
  const reset = createButton(
    "Reset",
    () => move(everything),
    "Free the sliders, and choose nothing",
  );
  const actions = h("div", { class: "ew-actions" }, reset);
  const figure = createSelect("Figure", () => {});
  if (!standalone) {
    const menu = createExportMenu(link, { view: () => figure.select.value, report });
    figure.el.classList.add("ew-images-figure");
    menu.querySelector(".ew-popover")?.prepend(figure.el);
    actions.append(menu);
  }
  const about = createAbout(catalog.summary, catalog.notes, standalone);
  const menus = [indicator, label, model, group, placement].map(({ el }) => el);
  const el = h(
    "div",
    { class: "ew-toolbar" },
    about,
    h("div", { class: "ew-choices" }, ...menus),
    actions,
  );

  function update({ catalog: { indicators }, settings }: Snapshot): void {
    indicator.show(indicators, settings.indicator);
    placement.show(PLACEMENTS, settings.placement);
    const perClass = indicators.some(
      ({ name, perClass }) => name === settings.indicator && perClass,
    );
    label.show(perClass ? settings.label : null);
    for (const menu of label.el.querySelectorAll("select")) menu.disabled = !perClass;
    setAttribute(label.el, "title", !perClass && "This indicator is of all classes together");
    model.show(models, settings.model ?? "");
    group.show(settings.group);
    const figures = FIGURES.slice(0, link.get("_region") ? undefined : 2);
    figure.show(
      figures,
      figures.find(({ value }) => value === figure.select.value)?.value ?? "maps",
    );
  }

  return { el, update };
}
