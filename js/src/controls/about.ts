/** The parts of the top row that both widgets have. */
import { h, setAttribute, setText, setVisible } from "../dom";
import { capital, plural } from "../words";
import { createCross, createSelect } from "./fields";
import { createPicker, type Groups } from "./picker";
import { createPopover } from "./popover";

/** What was read, in a line, and the notes: on how, or on what a saved page leaves out. */
export function createAbout(summary: string, notes: string[], standalone = false): HTMLElement {
  const about = h("div", { class: "ew-about" }, h("span", {}, summary));
  if (!notes.length) return about;
  const { el, button, panel } = createPopover(plural(notes.length, "note"));
  button.className = "ew-tag ew-opens";
  panel.classList.add("ew-notes");
  panel.tabIndex = 0;
  panel.append(
    h(
      "p",
      { class: "ew-heading" },
      standalone ? "What this page leaves out" : "How the data were read",
    ),
    h("ul", {}, ...notes.map((note) => h("li", {}, note))),
  );
  about.append(el);
  return about;
}

/** The notes that change the reading, in plain view until each is dismissed. */
export function createCautions(cautions: string[]): HTMLElement {
  const caution = (text: string) => {
    const dismiss = createCross("Dismiss this note", () => el.remove());
    const el = h("div", { class: "ew-caution", role: "note" }, h("span", {}, text), dismiss);
    return el;
  };
  return h("div", {}, ...cautions.map(caution));
}

type Offered = { name: string; title: string; description: string; family: string }[];

export function createIndicatorMenu(onPick: (name: string) => void) {
  const picker = createPicker({ label: "", noun: "indicators", several: false, onPick });
  picker.button.classList.add("ew-indicator");
  let listed: Offered = [];
  let groups: Groups = [];
  return {
    el: h("div", { class: "ew-field" }, h("span", {}, "Indicator"), picker.el),
    show(offered: Offered, chosen: string): void {
      if (offered !== listed) {
        listed = offered;
        groups = [...new Set(offered.map(({ family }) => family))].map((title) => [
          title,
          offered
            .filter(({ family }) => family === title)
            .map((i) => ({
              value: i.name,
              text: capital(i.title),
              name: capital(i.title),
              hint: i.description,
            })),
        ]);
      }
      picker.show(groups, [chosen]);
      const info = offered.find(({ name }) => name === chosen);
      setText(picker.button, capital(info?.title ?? ""));
      setAttribute(picker.button, "aria-label", `Indicator: ${picker.button.textContent}`);
      setAttribute(picker.button, "title", info?.description);
    },
  };
}

/** A menu of classes, models or groups. Its first entry, `all`, is null; one name needs no menu. */
export function createFilter(
  title: string,
  all: string,
  names: string[],
  onChange: (name: string | null) => void,
) {
  const choices = [all, ...names].map((text, at) => ({ value: String(at - 1), text }));
  const { el, show } = createSelect(title, (at) => onChange(names[+at] ?? null));
  setVisible(el, names.length > 1);
  return {
    el,
    show: (name: string | null) => show(choices, String(name === null ? -1 : names.indexOf(name))),
  };
}
