/** How far some long work has come, with a way to stop it. */
import { h, setAttribute, setText, setVisible } from "../dom";
import type { Link } from "../link";
import { createButton } from "./fields";

/** `titles` are by the request's name. It shows once the work has taken `patienceMs`. */
export function createWork(link: Link, titles: Record<string, string>, patienceMs = 0) {
  const names = Object.keys(titles);
  const words = h("span");
  const filled = h("div", { class: "ew-filled" });
  const meter = h("div", { class: "ew-meter", role: "progressbar" }, filled);
  const stop = createButton("Stop", () => {
    for (const name of names) link.stop(name);
  });
  const el = h("div", { class: "ew-work", hidden: true }, words, meter, stop);

  link.onStatus(() => {
    const work = link.work(names);
    const isShown = work !== undefined && performance.now() - work.asked >= patienceMs;
    // A focused button that is hidden would drop the focus out of the widget.
    if (!isShown && stop.matches(":focus"))
      el.parentElement?.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    setVisible(el, isShown);
    if (!work) return;
    const percent = Math.round(100 * (work.done ?? 0));
    setText(words, `${titles[work.name]}…${percent ? ` ${percent}%` : ""}`);
    setAttribute(meter, "aria-label", titles[work.name]);
    setAttribute(meter, "aria-valuenow", String(percent));
    setAttribute(filled, "style", `width:${percent}%`);
  });
  return el;
}
