/** The Export menu: the present view as a file, or the Python that reproduces it. */
import { h, setText, setVisible } from "../dom";
import type { Link } from "../link";
import { createPopover } from "./popover";

export interface ExportOptions {
  /** The view to export, or null for the widget's own. */
  view(): string | null;
  /** Whether there are scenarios or limits, to offer their report and their file. */
  hasSuite?(): boolean;
  report(error: unknown): void;
}

interface File {
  name: string;
  type: string;
  data: DataView<ArrayBuffer>;
}

const LONGEST_TITLE = 200;
const FORMATS = [
  ["svg", "SVG", "figure, to edit"],
  ["pdf", "PDF", "figure, for a paper"],
  ["png", "PNG", "figure, for slides"],
  ["csv", "CSV", "the figure's numbers"],
  ["html", "Page", "interactive, needs no Python"],
];

const OF_SUITE = [
  ["report.pdf", "Report", "PDF, for a committee"],
  ["report.html", "Report", "HTML, in one file"],
  ["suite.json", "Suite", "scenarios and limits, to run again"],
];

export function createExportMenu(link: Link, options: ExportOptions): HTMLElement {
  const { el, button, panel, close } = createPopover("Export", () => {
    setVisible(copied, false);
    for (const one of ofSuite) setVisible(one, options.hasSuite?.() ?? false);
  });
  const code = h("textarea", { class: "ew-code", readonly: true, rows: 7, "aria-label": "Python" });
  const outcome = h("p", { class: "ew-hint", role: "status" });
  const copied = h("div", { hidden: true }, outcome, code);
  const title = h("input", {
    type: "text",
    class: "ew-input",
    maxlength: LONGEST_TITLE,
    placeholder: "Title (optional)",
    "aria-label": "Title of the figure or page",
  });
  let underWay = 0;

  async function download(format: string): Promise<void> {
    close();
    underWay++;
    button.dataset.busy = "";
    const args = { format, view: options.view(), title: title.value.trim() || null };
    try {
      offer(await link.requestAlongside<File>("export", args));
    } catch (error) {
      options.report(error);
    }
    if (--underWay === 0) delete button.dataset.busy;
  }

  function offer({ name, type, data }: File): void {
    const href = URL.createObjectURL(new Blob([data], { type }));
    // VS Code only sees a click on a link that is in the document.
    const anchor = el.appendChild(h("a", { href, download: name, hidden: true }));
    anchor.click();
    anchor.remove();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function copy(): Promise<void> {
    try {
      code.value = await link.request<string>("code");
    } catch (error) {
      return options.report(error);
    }
    // Framed hosts and plain http refuse the clipboard, so the code is shown as well.
    const done = await navigator.clipboard?.writeText(code.value).then(
      () => true,
      () => false,
    );
    setText(outcome, done ? "Copied to the clipboard." : "Press Ctrl+C or ⌘C to copy.");
    setVisible(copied, true);
    if (!done) {
      code.focus();
      code.select();
    }
  }

  const item = (text: string, hint: string, onclick: () => void) =>
    h(
      "button",
      { type: "button", class: "ew-item", onclick },
      h("b", {}, text),
      " ",
      h("span", {}, hint),
    );
  const ofSuite = OF_SUITE.map(([name, text, hint]) => item(text, hint, () => download(name)));
  const items: HTMLElement[] = [
    title,
    ...ofSuite,
    ...FORMATS.map(([format, text, hint]) => item(text, hint, () => download(format))),
    item("Copy Python", "reproduces this state", copy),
  ];
  panel.classList.add("ew-menu");
  panel.append(...items, copied);
  panel.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const shown = items.filter(({ hidden }) => !hidden);
    const at = shown.indexOf(event.target as HTMLElement);
    if (!step || at < 0) return;
    event.preventDefault();
    shown.at((at + step) % shown.length)?.focus();
  });
  return el;
}
