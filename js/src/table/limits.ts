/** The form for a limit on a change, or for one scenario or model. It opens under the table. */
import { createButton, createSelect } from "../controls/fields";
import { h, setText, setVisible } from "../dom";
import type { Edit } from "./protocol";

const KINDS = [
  { value: "value", text: "the value" },
  { value: "change", text: "the change" },
  { value: "relative change", text: "the change in %" },
];

export function createLimitForm(models: string[], send: (edit: Edit) => void) {
  let indicator = "";
  let opener: HTMLElement | null = null;
  const nothing = () => {};
  const title = h("b");
  const [on, scenario, model] = ["On", "In", "For"].map((label) => createSelect(label, nothing));
  const [low, high] = ["At least", "At most"].map((name) =>
    h("input", { type: "text", class: "ew-typed", "aria-label": name, placeholder: "none" }),
  );
  const all = (text: string, names: string[]) => [
    { value: "", text },
    ...names.map((name) => ({ value: name, text: name })),
  ];
  on.show(KINDS, "value");
  model.show(all("every model", models), "");
  setVisible(model.el, models.length > 1);

  function close(): void {
    setVisible(el, false);
    opener?.focus({ preventScroll: true });
  }

  function add(): void {
    if (!(low.value + high.value).trim()) {
      low.focus();
      return;
    }
    const ends = { low: low.value, high: high.value };
    const scope = { scenario: scenario.select.value, model: model.select.value };
    send({ op: "limit", name: indicator, on: on.select.value, ...ends, ...scope });
    close();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && event.target instanceof HTMLInputElement) add();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const el = h(
    "div",
    {
      class: "ew-row ew-limit-form",
      role: "group",
      "aria-label": "New limit",
      hidden: true,
      onkeydown,
    },
    title,
    on.el,
    h("span", { class: "ew-limit" }, "≥", low, "≤", high),
    scenario.el,
    model.el,
    createButton("Add", add),
    createButton("Cancel", close),
  );

  return {
    el,
    open(name: string, words: string, scenarios: string[], from: HTMLElement): void {
      [indicator, opener, low.value, high.value] = [name, from, "", ""];
      setText(title, words);
      scenario.show(all("every scenario", scenarios), "");
      setVisible(el, true);
      on.select.focus();
    },
  };
}
