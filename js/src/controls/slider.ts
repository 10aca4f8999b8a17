/**
 * A τ slider: hollow while it is free, solid once it is set.
 *
 * An unseen range input holds τ, for the keyboard and screen readers. The thumb is drawn apart, and
 * takes the pointer, since a native one can only move evenly.
 */
import "../styles/slider.css";
import { afterGesture, h, setAttribute } from "../dom";
import { evenStops, lengthOf, pixelOf, type Stops, tauAt } from "./rail";

export interface SliderState {
  tau: number;
  set: boolean;
  /** What a screen reader says for the value. */
  valueText?: string;
  /** The thumb's pixel, if that is known better than the stops tell it. */
  x?: number;
}

export interface SliderOptions {
  /** The accessible name, which starts with what is stressed. */
  name: string;
  onInput(tau: number): void;
  /** The pointer has let go. */
  onRelease?(): void;
  /** Delete or Backspace was pressed. */
  onFree?(): void;
  /** The finest move of a drag. */
  step?: number;
}

export interface Slider {
  el: HTMLElement;
  input: HTMLInputElement;
  /** While the thumb is held, it stays under the pointer whatever `tau` says. */
  show(state: SliderState): void;
  /** Lay the rail out along a plot's axis; null makes it even. */
  align(stops: Stops | null): void;
  readonly held: boolean;
}

/** A press this near to the thumb takes hold of it; any other makes it jump. */
const GRIP = 9;
const KEY_STEP = 0.05;
const KEY_STEPS: Record<string, number> = {
  ArrowRight: 1,
  ArrowUp: 1,
  ArrowLeft: -1,
  ArrowDown: -1,
  PageUp: 5,
  PageDown: -5,
  Home: -Infinity,
  End: Infinity,
};

const clamp = (tau: number) => Math.max(-1, Math.min(1, tau));

/** So many notches on. From between two notches, the first step is to the nearer one that way. */
export function stepped(tau: number, steps: number, size = KEY_STEP): number {
  const notches = Math.round(1 / size);
  const from = steps > 0 ? Math.floor(tau * notches + 1e-6) : Math.ceil(tau * notches - 1e-6);
  return clamp((from + steps) / notches) + 0; // Adding 0 turns −0 into 0.
}

export function createSlider(options: SliderOptions): Slider {
  let held = false;
  let shown: SliderState = { tau: 0, set: false };
  let aligned: Stops | null = null;
  /** From the thumb's centre to the pointer that holds it. */
  let grip = 0;
  const notches = Math.round(1 / (options.step ?? 0.01));
  const keyStep = Math.max(KEY_STEP, 1 / notches);
  const input = h("input", {
    type: "range",
    min: -1,
    max: 1,
    step: 1 / notches,
    value: 0,
    "aria-label": options.name,
    oninput: () => move(input.valueAsNumber),
    onblur: () => setAttribute(input, "data-clicked", false),
    onkeydown(event: KeyboardEvent) {
      setAttribute(input, "data-clicked", false);
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key in KEY_STEPS) move(stepped(clamp(shown.tau), KEY_STEPS[event.key], keyStep));
      else if (event.key === "0") move(0);
      else if (event.key === "Delete" || event.key === "Backspace") options.onFree?.();
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  });
  const [rail, zero, fill, thumb] = ["rail", "zero", "fill", "thumb"].map((name) =>
    h("div", { class: `ew-${name}` }),
  );
  const el = h(
    "div",
    {
      class: "ew-slider",
      onmousedown: (event: Event) => event.preventDefault(), // The input keeps the focus.
      onpointerdown: hold,
      onpointermove: (event: PointerEvent) => held && follow(event),
      onpointerup: (event: PointerEvent) => held && event.pointerType === "touch" && follow(event),
    },
    ...[input, rail, zero, fill, thumb],
  );

  function hold(event: PointerEvent): void {
    if (event.button) return; // A context menu swallows its pointerup.
    held = true;
    input.focus({ preventScroll: true });
    setAttribute(input, "data-clicked", true); // A focus given by script would get a ring.
    el.setPointerCapture?.(event.pointerId);
    afterGesture(() => {
      held = false;
      options.onRelease?.();
    });
    const { left, width } = thumb.getBoundingClientRect();
    grip = event.clientX - left - width / 2;
    if (!(Math.abs(grip) > GRIP)) return;
    grip = 0;
    // A finger may only be starting to scroll.
    if (event.pointerType !== "touch") follow(event);
  }

  function follow({ clientX }: PointerEvent): void {
    const { left, width } = el.getBoundingClientRect();
    const stops = aligned ?? evenStops(width);
    const exact = tauAt(stops, ((clientX - grip - left) * stops.width) / width);
    const tau = Math.round(exact * notches) / notches + 0;
    if (tau !== shown.tau || !shown.set) move(tau);
  }

  function place(next: SliderState): void {
    const tau = clamp(next.tau);
    if (next.tau !== shown.tau) input.value = String(tau);
    shown = next;
    setAttribute(input, "aria-valuenow", +tau.toFixed(4));
    setAttribute(el, "data-set", next.set);
    // Lengths follow the slider's width, so any will do for an even rail.
    const stops = aligned ?? evenStops(100);
    const [centre, x] = [pixelOf(stops, 0), (aligned && next.x) ?? pixelOf(stops, next.tau)];
    const span = (part: HTMLElement, ...ends: number[]) => {
      const [from, to] = [Math.min(...ends), Math.max(...ends)].map((end) => lengthOf(stops, end));
      setAttribute(part, "style", `left:${from};width:calc(${to} - ${from})`);
    };
    span(rail, ...stops.x);
    span(fill, centre, next.set ? x : centre);
    setAttribute(zero, "style", `left:${lengthOf(stops, centre)}`);
    setAttribute(thumb, "style", `left:${lengthOf(stops, x)}`);
  }

  function move(tau: number): void {
    place({ tau, set: true });
    options.onInput(tau);
  }

  place(shown);
  return {
    el,
    input,
    get held() {
      return held;
    },
    show(next) {
      if (!held) place(Number.isFinite(next.tau) ? next : { ...next, tau: 0 });
      setAttribute(input, "aria-valuetext", next.valueText);
    },
    align(stops) {
      aligned = stops;
      place(shown);
    },
  };
}
