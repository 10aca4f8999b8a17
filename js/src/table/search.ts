/** What breaks the model: the worst shift within a budget, or the smallest that reaches a value. */
import { createButton, createSelect } from "../controls/fields";
import { createPopover } from "../controls/popover";
import { createWork } from "../controls/work";
import { h, setAttribute, setText, setVisible } from "../dom";
import { Superseded } from "../link";
import { capital } from "../words";
import type { Check, Found } from "./protocol";
import { edit } from "./scenarios";
import type { Snapshot, Store } from "./store";

const choices = (...pairs: [string, string][]) => pairs.map(([value, text]) => ({ value, text }));

export function createSearch(store: Store) {
  const popover = createPopover("What breaks it?");
  const scope = createSelect("Shift", forget);
  scope.show(choices(["cards", "the features on the cards"], ["all", "all the features"]), "cards");
  const count = createSelect("Set", forget);
  count.show(choices(["few", "at most three of them"], ["any", "as many as it takes"]), "few");
  const direction = createSelect("Push it", forget);
  const budget = createSelect("Size", forget);
  budget.show(
    choices(["0.02", "slight (KL 0.02)"], ["0.1", "moderate (KL 0.1)"], ["0.5", "large (KL 0.5)"]),
    "0.1",
  );
  const value = h("input", {
    type: "text",
    class: "ew-input",
    size: 8,
    "aria-label": "Value to reach",
    onkeydown: (event: KeyboardEvent) => event.key === "Enter" && breaking.click(),
  });
  const worst = createButton("Find the worst shift", () =>
    run(worst, { kind: "worst", kl: +budget.select.value, direction: direction.select.value }),
  );
  const breaking = createButton("Find the breaking point", () =>
    run(breaking, { kind: "breaking", value: value.value }),
  );
  const [worstTitle, breakingTitle] = [0, 1].map(() => h("p", { class: "ew-heading" }));
  const headline = h("p");
  const heldOut = h("p", { class: "ew-checks" });
  const trouble = h("p", { class: "ew-trouble" });
  const lines = h("ul", { class: "ew-hint" });
  const apply = createButton("Put on the sliders", () => {
    if (found) store.move({ found: found.token });
    [applied, appliedAt] = [found?.token, version];
    popover.close();
  });
  const keep = createButton("Keep as a scenario", () => {
    edit(store, { op: "keep found" });
    popover.close();
  });
  const work = createWork(store.link, {
    search: "Searching",
    check: "Checking it on rows that the search has not seen",
  });
  const result = h(
    "div",
    { class: "ew-found", role: "status" },
    headline,
    heldOut,
    trouble,
    lines,
    h("div", { class: "ew-row" }, apply, keep),
  );
  const row = (...children: Node[]) => h("div", { class: "ew-row" }, ...children);
  popover.panel.classList.add("ew-search");
  popover.panel.append(
    scope.el,
    count.el,
    worstTitle,
    row(direction.el, budget.el),
    row(worst),
    breakingTitle,
    row(value, breaking),
    result,
    work,
  );
  let found: Found | null = null;
  /** The result that was put on the sliders, and the state's version just before that. */
  let applied: number | undefined;
  let appliedAt = 0;
  let version = 0;
  const moved = () => version > appliedAt + 1 || Object.keys(store.link.pending()).length > 0;
  let subject = "";
  let running = false;

  function show(answer: Found | null, text = answer?.headline ?? ""): void {
    found = answer;
    setText(headline, text);
    setVisible(heldOut, false);
    lines.replaceChildren(...(answer?.lines ?? []).map((line) => h("li", {}, line)));
    setText(trouble, answer?.trouble ?? "");
    setVisible(trouble, Boolean(answer?.trouble));
    apply.classList.toggle("ew-primary", !answer?.trouble);
    for (const button of [apply, keep]) setVisible(button, answer !== null);
    setVisible(result, text !== "");
    if (text) result.scrollIntoView?.({ block: "nearest" });
  }

  function forget(): void {
    store.link.stop("search");
    store.link.stop("check");
    running = false;
    show(null);
  }

  async function run(button: HTMLElement, args: object): Promise<void> {
    if (running) return;
    running = true;
    setAttribute(button, "data-busy", true);
    show(null);
    const answer = store.link.request<Found>("search", {
      ...args,
      scope: scope.select.value,
      count: count.select.value,
    });
    try {
      const result = await answer.finally(() => (running = false));
      show(result);
      check(result).catch(store.report);
    } catch (error) {
      show(null, error instanceof Superseded ? "" : capital((error as Error).message));
    }
    setAttribute(button, "data-busy", false);
  }

  /** The slower check on unseen rows, which follows the first answer. */
  async function check(result: Found): Promise<void> {
    const asked = store.link.request<Check>("check", { token: result.token });
    const { line, doubt } = await asked.catch((error) => {
      if (!(error instanceof Superseded) || found !== result) throw error;
      return { line: "The check was stopped, so this may be chance.", doubt: "" };
    });
    if (applied === result.token && !moved()) store.move({ found: result.token });
    if (found !== result) return;
    show({ ...result, trouble: [result.trouble, doubt].filter(Boolean).join(" ") });
    setText(heldOut, line);
    setVisible(heldOut, true);
  }

  function update({ scene, glance }: Snapshot): void {
    version = glance.version;
    const { indicator, label, model, group } = scene.settings;
    const next = JSON.stringify([indicator, label, model, group, scene.cutOffs]);
    const info = scene.indicators.find(({ name }) => name === indicator);
    if (next === subject || !info) return;
    subject = next;
    forget();
    setText(worstTitle, `How far can a shift push the ${info.title}?`);
    setText(breakingTitle, "How small a shift takes it to a given value?");
    direction.show(choices(["min", "down"], ["max", "up"]), scene.worse);
    value.value = "";
    value.placeholder = info.share ? "e.g. 80%" : "value";
  }

  return { el: popover.el, update };
}
