/** What a result rests on: the effective sample size and the KL divergence, in plain words. */
import { h, setAttribute, setText, setVisible } from "../dom";
import { count, shiftSize } from "../words";

export interface Evidence {
  /** The group whose rows these are, if one is chosen. */
  of?: string;
  rows: number;
  ess: number;
  kl: number;
  /** Why the result is not to be trusted, if it is not. */
  trouble?: string;
}

export function createEvidence(noun = "rows") {
  const essHint =
    `Effective sample size (ESS): the reweighted ${noun} are worth this many equal ones. ` +
    "The fewer, the less sure the numbers.";
  const klHint =
    "Kullback-Leibler divergence (KL): how far the reweighted data are from the original. " +
    `Dropping a tenth of the ${noun} costs 0.1, and dropping half of them 0.7.`;
  const [rests, size] = [essHint, klHint].map((title) => h("p", { title }));
  const filled = h("div", { class: "ew-filled" });
  const share = h("span", { class: "ew-hint" });
  const meter = h("div", { class: "ew-meter" }, filled);
  const warning = h("p", { class: "ew-trouble", hidden: true });
  const gauge = h("div", { class: "ew-row", title: essHint }, meter, share);

  function show({ of, rows, ess, kl, trouble = "" }: Evidence): void {
    const all = `${count(rows)} ${noun}${of ? ` of ${of}` : ""}`;
    const percent = (100 * ess) / rows;
    setText(
      rests,
      Math.round(ess) >= rows
        ? `From all ${all}`
        : `Reweighted, the ${all} are as precise as ${count(ess)} equal ones`,
    );
    setAttribute(filled, "style", `width:${percent.toFixed(1)}%`);
    setText(share, `${percent < 1 ? "<1" : Math.round(percent)}% (ESS)`);
    setText(
      size,
      kl < 1e-9 ? "The data as they are" : `${shiftSize(kl)} · KL ${+kl.toPrecision(2)}`,
    );
    setText(warning, trouble);
    setVisible(warning, trouble !== "");
  }

  return { el: h("div", { class: "ew-evidence" }, rests, gauge, size, warning), show };
}
