/** A button that opens a searchable list in groups: of features, or of indicators. */
import { h, setAttribute, setText, uniqueId } from "../dom";
import { count } from "../words";
import { createPopover } from "./popover";

export interface Option {
  value: string;
  /** As it is listed under its group's title; `name` stands on its own. */
  text: string;
  name: string;
  hint?: string;
}

export type Groups = [title: string, options: Option[]][];

export interface PickerOptions {
  label: string;
  /** What is listed, in the plural. */
  noun: string;
  /** Several may be chosen, so the list stays open; and a group of one needs no title. */
  several: boolean;
  onPick(value: string): void;
}

/** More than this are reached by searching, so that thousands of columns open at once. */
const MOST_LISTED = 200;

const fold = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** The groups that have options with every word of the query in their names. */
export function search(groups: Groups, query: string): Groups {
  const words = fold(query).split(/\s+/).filter(Boolean);
  if (!words.length) return groups;
  const phrase = words.join(" ");
  const isExact = ({ value, name }: Option) => [value, name].map(fold).includes(phrase);
  // "A minus B" has every word of "B minus A", so the order typed decides between them.
  const rank = (option: Option) => (isExact(option) ? 2 : +fold(option.name).includes(phrase));
  const found = groups.map(([title, options]): Groups[number] => {
    const matching = options.filter(({ name, value }) => {
      const folded = fold(`${title} ${name} ${value}`);
      return words.every((word) => folded.includes(word));
    });
    return [title, matching.sort((first, second) => rank(second) - rank(first))];
  });
  const exact = ([title, options]: Groups[number]) =>
    +(fold(title) === phrase || isExact(options[0]));
  return found.filter(([, options]) => options.length > 0).sort((a, b) => exact(b) - exact(a));
}

export function createPicker({ label, noun, several, onPick }: PickerOptions) {
  const id = uniqueId();
  let groups: Groups = [];
  let chosen = new Set<string>();
  let options: { value: string; el: HTMLElement }[] = [];
  let active = 0;

  const list = h("div", {
    class: "ew-options",
    role: "listbox",
    id,
    tabindex: -1,
    "aria-label": `List of ${noun}`,
    "aria-multiselectable": several && "true",
    onmousedown: (event: Event) => event.preventDefault(), // The search field keeps the focus.
  });
  const rest = h("p", { class: "ew-hint", role: "status" });
  const input = h("input", {
    type: "text",
    class: "ew-input",
    role: "combobox",
    placeholder: `Search ${noun}`,
    autocomplete: "off",
    "aria-label": `Search ${noun}`,
    "aria-controls": id,
    "aria-expanded": "true",
    oninput: fill,
    onkeydown(event: KeyboardEvent) {
      if (event.key === "ArrowDown") activate(active + 1);
      else if (event.key === "ArrowUp") activate(active - 1);
      else if (event.key === "Enter" && options[active]) pick(options[active].value);
      else return;
      event.preventDefault();
    },
  });
  const popover = createPopover(label, () => {
    input.value = "";
    fill();
  });
  popover.panel.classList.add("ew-selector");
  popover.panel.append(input, list, rest);

  function pick(value: string): void {
    if (!several) popover.close();
    onPick(value);
  }

  function option({ value, name, hint }: Option, text: string): HTMLElement {
    const attributes = { role: "option", id: `${id}-${options.length}`, title: hint ?? name };
    const el = h("div", { ...attributes, "aria-label": name, onclick: () => pick(value) }, text);
    options.push({ value, el });
    return el;
  }

  function group(title: string, members: Option[]): HTMLElement {
    if (several && members.length === 1) return option(members[0], members[0].name);
    return h(
      "div",
      { role: "group", "aria-label": title },
      h("div", { class: "ew-options-title", "aria-hidden": "true" }, title),
      ...members.map((member) => option(member, member.text)),
    );
  }

  function fill(): void {
    const found = search(groups, input.value);
    options = [];
    list.replaceChildren();
    for (const [title, members] of found) {
      if (options.length >= MOST_LISTED) break;
      list.append(group(title, members.slice(0, MOST_LISTED - options.length)));
    }
    const more = found.reduce((sum, [, members]) => sum + members.length, 0) - options.length;
    const none = options.length ? "" : `No ${noun} match.`;
    setText(rest, more > 0 ? `${count(more)} more: type to narrow the list.` : none);
    list.scrollTop = 0;
    tick();
    const current = several || input.value ? -1 : options.findIndex((o) => chosen.has(o.value));
    activate(Math.max(current, 0));
  }

  function activate(at: number): void {
    options[active]?.el.removeAttribute("data-active");
    active = (at + options.length) % Math.max(options.length, 1);
    const el = options[active]?.el;
    setAttribute(input, "aria-activedescendant", el?.id);
    el?.setAttribute("data-active", "");
    if (at !== 0) el?.scrollIntoView?.({ block: "nearest" });
  }

  function tick(): void {
    for (const { value, el } of options) {
      setAttribute(el, "aria-selected", String(chosen.has(value)));
    }
  }

  return {
    el: popover.el,
    button: popover.button,
    show(offered: Groups, values: string[]): void {
      [groups, chosen] = [offered, new Set(values)];
      if (!popover.panel.hidden) tick();
    },
  };
}
