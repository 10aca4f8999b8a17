import { createCross } from "../controls/fields";
import { createSlider } from "../controls/slider";
import { createTypedTau } from "../controls/typed";
import { h, setAttribute } from "../dom";
import { tauText } from "../words";

interface TauRowOptions {
  /** The slider's accessible name. */
  name: string;
  /** What the × does. */
  freed: string;
  step?: number;
  ask(tau: number | null): void;
  onRelease(): void;
}

const HINT =
  "τ is the slider's position: −1 is dark, 0 is as it is, +1 is bright. Type one to set it.";

/** A slider from darker to brighter, with its τ to read or type. */
export function createTauRow({ name, freed, step, ask, onRelease }: TauRowOptions) {
  const slider = createSlider({ name, step, onInput: ask, onRelease, onFree: () => ask(null) });
  const typed = createTypedTau(name.toLowerCase(), HINT, ask);
  const free = createCross(freed, () => {
    ask(null);
    slider.input.focus();
  });
  const end = (text: string) => h("span", { class: "ew-hint" }, text);
  const value = h("span", { class: "ew-images-value" }, end("τ"), typed.el, free);
  const el = h("div", { class: "ew-images-tau" }, end("darker"), slider.el, end("brighter"), value);

  function show(tau: number, set: boolean, text = tauText(tau), whole = false): void {
    slider.show({ tau, set, valueText: `τ ${text}` });
    typed.show(text);
    setAttribute(free, "disabled", !set || whole);
    setAttribute(el, "data-whole", whole);
  }

  // The thumb rests at +1, whose maps are the most like those from end to end.
  return { el, show, showWhole: () => show(1, true, "−1 to +1", true) };
}
