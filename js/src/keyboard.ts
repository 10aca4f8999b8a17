/** Keeps keys pressed in a widget from the notebook, which takes `x` to mean "cut this cell". */

/** While the focus is in `root`, the host hears only Ctrl+S. Returns the function that ends it. */
export function holdKeys(root: HTMLElement): () => void {
  // So that a click on a plot, or on a button in Safari, leaves the focus inside.
  root.tabIndex = -1;
  root.addEventListener("keydown", (event) => {
    const isS = event.key === "s" || event.code === "KeyS";
    if (!(isS && (event.ctrlKey || event.metaKey))) event.stopPropagation();
  });

  // JupyterLab does not move the focus on a click in the cell's margin, so it is handed back.
  function release(event: PointerEvent): void {
    if (!root.matches(":focus-within") || event.composedPath().includes(root)) return;
    root.parentElement?.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
  }
  document.addEventListener("pointerdown", release, true);
  return () => document.removeEventListener("pointerdown", release, true);
}
