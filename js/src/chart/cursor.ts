/** The item under the pointer or the keyboard: its outline, its tooltip, picks and brushes. */
import type { Group } from "./paint";
import { type Box, centreOf, type Target, type Targets } from "./targets";
import { mountTooltip } from "./tooltip";
import type { PanelOptions, Pick } from "./types";

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** A press that moves no further than this, in pixels, is a click. */
const SLIP = 4;

function around(a: Box, b: Box): Box {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const width = Math.max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

const same = (a?: Pick, b?: Pick) => a?.mark === b?.mark && a?.index === b?.index;

/** Returns what to call after each redraw. `targets` is only called while the user points. */
export function mountCursor(
  plot: HTMLElement,
  layer: Group,
  targets: () => Targets | null,
  { onPick, onHover, onBrush }: PanelOptions,
): () => void {
  const outline = layer.append("rect").attr("class", "ew-chart-cursor").attr("display", "none");
  const tooltip = mountTooltip(plot);
  const spoken = plot.appendChild(document.createElement("div"));
  spoken.className = "ew-chart-spoken";
  spoken.setAttribute("aria-live", "polite");
  let current: Target | null = null;
  /** The corner at which a brush began. */
  let anchor: Target | null = null;
  let pointer: [number, number] | null = null;
  /** Where the button went down, until the pointer has left that spot. */
  let pressed: [number, number] | null = null;

  function show(target: Target | null): void {
    if (!same(current?.pick, target?.pick)) onHover?.(target?.pick ?? null);
    current = target;
    outline.attr("display", target ? null : "none");
    plot.classList.toggle("ew-chart-pickable", Boolean(onPick && target?.pickable));
    if (!target?.text) tooltip.hide();
    if (!target) return;
    const box = anchor ? around(anchor.box, target.box) : target.box;
    const ring = box.width || box.height ? 0 : 5;
    outline
      .attr("x", box.x - ring)
      .attr("y", box.y - ring)
      .attr("width", box.width + 2 * ring)
      .attr("height", box.height + 2 * ring)
      .attr("rx", ring || 1);
    const { left, top } = plot.getBoundingClientRect();
    const [x, y] = pointer && !ring ? pointer : centreOf(target.box);
    if (target.text) tooltip.show(target.text, left + x, top + y);
  }

  function under(event: MouseEvent): Target | null {
    const { left, top } = plot.getBoundingClientRect();
    pointer = [event.clientX - left, event.clientY - top];
    if (pressed && Math.hypot(pointer[0] - pressed[0], pointer[1] - pressed[1]) > SLIP)
      pressed = null;
    return (pressed && anchor) ?? targets()?.at(...pointer, anchor !== null) ?? null;
  }

  function commit(event: MouseEvent | KeyboardEvent): void {
    const [from, to, add] = [anchor, current, event.ctrlKey || event.metaKey];
    anchor = null;
    show(current);
    if (!to?.pickable) return;
    if (from && (add || !same(from.pick, to.pick))) onBrush?.(from.pick, to.pick, add);
    else onPick?.(to.pick);
  }

  function leave(): void {
    anchor = null;
    show(null);
  }

  plot.addEventListener("pointerdown", (event) => {
    if (!onBrush || event.button !== 0) return;
    anchor = null;
    anchor = under(event);
    pressed = pointer;
    if (anchor) plot.setPointerCapture?.(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => show(under(event)));
  plot.addEventListener("click", (event) => {
    current = under(event);
    commit(event);
  });
  // A finger leaves as it lifts, before its click, so the brush must outlive this.
  plot.addEventListener("pointerleave", () => anchor || show(null));
  plot.addEventListener("pointercancel", leave);
  plot.addEventListener("wheel", leave, { passive: true });
  plot.addEventListener("blur", leave);

  plot.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) {
      pointer = null;
      anchor = event.shiftKey && onBrush ? (anchor ?? current) : null;
      show(targets()?.step(current?.pick ?? null, ...arrow) ?? current);
      spoken.textContent = current?.text ?? "";
    } else if (event.key === "Enter" || event.key === " ") {
      if (!current) show(targets()?.step(null, 0, 0) ?? null);
      commit(event);
    } else if (event.key === "Escape" && current) leave();
    else return;
    // The notebook would otherwise move to another cell, or scroll.
    event.preventDefault();
    event.stopPropagation();
  });

  return () => {
    if (!current) return;
    const fresh = targets();
    show((pointer && !anchor ? fresh?.at(...pointer) : fresh?.again(current.pick)) ?? null);
  };
}
