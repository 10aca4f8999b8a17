/** Pointing at a series, in a plot or wherever it is named, fades the others. */

/**
 * A series is known by its colour. Whatever names one has `data-series`, whatever draws one has
 * `data-color`, and a plot says in `data-pointed` which colour is under the pointer.
 */
export function mountSpotlight(...parts: HTMLElement[]): void {
  const find = (selector: string) =>
    parts.flatMap((part) => [...part.querySelectorAll<HTMLElement>(selector)]);
  let lit: string | undefined;

  function light(color: string | undefined): void {
    if (color === lit) return;
    lit = color;
    const others = new Set(find("[data-series]").map(({ dataset }) => dataset.series));
    if (!others.delete(color)) others.clear();
    for (const el of find("[data-series], [data-color]")) {
      el.toggleAttribute("data-dimmed", others.has(el.dataset.series ?? el.dataset.color));
    }
  }

  for (const part of parts) {
    part.addEventListener("pointermove", ({ target, buttons }) => {
      const source = (target as Element).closest<HTMLElement>("[data-series], [data-pointed]");
      light(buttons ? undefined : (source?.dataset.series ?? source?.dataset.pointed));
    });
    part.addEventListener("pointerleave", () => light(undefined));
  }
}
