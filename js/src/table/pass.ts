/** For a table in partitions: whether the numbers are provisional, and how far a pass has come. */
import { h, setAttribute, setText } from "../dom";
import { count } from "../words";
import type { Snapshot, Store } from "./store";

export function createPass(store: Store) {
  const words = h("p", { role: "status" });
  const filled = h("div", { class: "ew-filled" });
  const meter = h(
    "div",
    { class: "ew-meter", role: "progressbar", "aria-label": "Reading the table" },
    filled,
  );
  const el = h("div", { class: "ew-pass" }, words, meter);

  function update({ glance, working }: Snapshot): void {
    const percent = Math.round(100 * (store.link.status.progress ?? 0));
    const exact = working ? "Exact. Reading the table for the rest…" : "Exact, from all the rows.";
    setText(words, glance.sampled ? `Provisional, from ${count(glance.sampled)} rows…` : exact);
    setAttribute(el, "data-provisional", glance.sampled > 0);
    setAttribute(el, "data-working", working);
    setAttribute(meter, "aria-valuenow", String(percent));
    setAttribute(filled, "style", `width:${percent}%`);
  }

  return { el, update };
}
