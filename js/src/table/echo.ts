/** A copy of the headline on the card in use, for when the headline itself is out of view. */
import { h, setAttribute, setVisible } from "../dom";

/** With more lines than this, it would hide more than it shows. */
const MOST_LINES = 3;

/** `position: sticky` would not do: a notebook puts each output in a scrolling box of its own. */
export function createEcho(headline: HTMLElement, cards: HTMLElement) {
  const el = h("div", { class: "ew-echo", "aria-hidden": "true", hidden: true });
  let card: HTMLElement | null = null;
  let headlineSeen = true;
  let place = 0;
  let lines: string[][] = [];

  const watch = (target: HTMLElement, told: (whole: boolean) => void) => {
    if (typeof IntersectionObserver === "undefined") return null;
    const observer = new IntersectionObserver(
      (entries) => told(entries[entries.length - 1].intersectionRatio > 0.98),
      { threshold: [0, 0.98] },
    );
    observer.observe(target);
    return observer;
  };
  const headlineWatcher = watch(headline, (whole) => {
    headlineSeen = whole;
    draw();
  });
  // It stands over its own card's name, so that it covers no other. If it is cut off there, it
  // stands just above the slider, and failing that just under it.
  const ownWatcher = watch(el, (whole) => {
    if (whole || el.hidden || place === 2) return;
    moveTo(place + 1);
  });

  function use(next: HTMLElement | null): void {
    if (next === card && !place) return;
    card = next;
    moveTo(0);
  }

  function moveTo(next: number): void {
    place = next;
    draw();
    // Observing it anew reports where it stands, even if that is as hidden as before.
    ownWatcher?.unobserve(el);
    ownWatcher?.observe(el);
  }

  function draw(): void {
    setVisible(el, !headlineSeen && card?.isConnected === true);
    if (el.hidden || !card) return;
    const row = (cells: string[]) => h("p", {}, ...cells.map((text) => h("span", {}, text)));
    // A card with no curve has room for one line.
    const hasCurve = Boolean(card.querySelector<HTMLElement>(".ew-card-plot")?.offsetHeight);
    const first = lines.findIndex((cells) => cells.length > 1);
    const shown = hasCurve ? lines.slice(0, first + MOST_LINES) : lines.slice(first, first + 1);
    el.replaceChildren(...shown.map(row));
    const slider = card.querySelector("input[type=range]")?.getBoundingClientRect();
    const own = card.getBoundingClientRect().top;
    const top = card.offsetTop + ([own, slider?.top, slider?.bottom][place] ?? own) - own;
    setAttribute(el, "data-below", place === 1);
    setAttribute(el, "style", `left:${card.offsetLeft}px;top:${top}px;width:${card.offsetWidth}px`);
  }

  const cardOf = (target: EventTarget | null) =>
    target instanceof Element ? target.closest<HTMLElement>(".ew-card") : null;
  cards.addEventListener("focusin", ({ target }) => use(cardOf(target)));
  cards.addEventListener("pointerdown", ({ target }) => use(cardOf(target)));
  cards.addEventListener("keydown", ({ target }) => card || use(cardOf(target)));
  cards.addEventListener("focusout", () => use(null));
  // It gives way to a pointer that is after what it covers.
  el.addEventListener("pointerover", () => use(null));

  return {
    el,
    /** A heading, then each line's name, value before and value after. */
    show(next: string[][]): void {
      lines = next;
      draw();
    },
    destroy() {
      headlineWatcher?.disconnect();
      ownWatcher?.disconnect();
    },
  };
}
