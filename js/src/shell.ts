/** The frame around either widget: its theme, its keys, and word of errors and of a silent kernel. */
import "./styles/shell.css";
import "./styles/controls.css";
import { createCross } from "./controls/fields";
import { createWork } from "./controls/work";
import { h, holdHeight, setAttribute, setText, setVisible } from "./dom";
import { holdKeys } from "./keyboard";
import { type Link, Superseded } from "./link";
import { followTheme } from "./theme";

export interface Shell {
  root: HTMLElement;
  /** Show an error until it is dismissed or a move succeeds. A superseded request is no error. */
  report(error: unknown): void;
  destroy(): void;
}

const STALLED =
  "Waiting for the kernel, so these numbers may be out of date. " +
  "If this lasts while no cell is running, run this cell again.";
const GONE = "The kernel was restarted or shut down. Run this cell again to go on.";
const OLD_PICTURE =
  "Since this page was reloaded, the picture that the notebook saves of this widget no longer " +
  "follows it. Run the cell again before you save.";
const LONG_WORK = { export: "Making the file", match: "Matching the later sample" };
const PATIENCE_MS = 600;

export function mountShell(el: HTMLElement, link: Link): Shell {
  const message = h("span");
  const dismiss = h(
    "button",
    { type: "button", class: "ew-icon", "aria-label": "Dismiss", onclick: () => show(null) },
    "×",
  );
  const error = h("div", { class: "ew-banner ew-error", role: "alert", hidden: true });
  error.append(message, dismiss);
  const stalled = h("div", { class: "ew-banner ew-stalled", role: "status", hidden: true });
  const work = createWork(link, LONG_WORK, PATIENCE_MS);
  work.classList.add("ew-banner");
  const picture = h("div", { class: "ew-banner ew-stalled", role: "status", hidden: true });
  picture.append(
    h("span", {}, OLD_PICTURE),
    createCross("Dismiss this note", () => picture.remove()),
  );
  const banners = h("div", { class: "ew-banners", tabindex: -1 }, error, stalled, work, picture);
  const root = h(
    "div",
    { class: "ethik-widget", role: "group", "aria-label": "Model audit" },
    banners,
  );
  root.addEventListener("pointerdown", () => holdHeight(banners));
  el.append(root);
  const stopTheme = followTheme(root, el);
  const releaseKeys = holdKeys(root);

  function show(text: string | null): void {
    setText(message, text ?? "");
    setVisible(error, text !== null);
  }

  // Each load of a page has a time of its own. A saved page refuses, and has no picture.
  let isPictureOld = false;
  link.request<boolean>("picture", { tab: performance.timeOrigin }).then(
    (isOld) => (isPictureOld = isOld),
    () => {},
  );

  let wasMoving = false;
  let lastError: string | null = null;
  link.onStatus((status) => {
    const moving = Object.keys(link.pending()).length > 0;
    if ((wasMoving && !moving) || status.error !== lastError) show(status.error);
    if (isPictureOld && wasMoving && !moving) setVisible(picture, true);
    wasMoving = moving;
    lastError = status.error;
    setText(stalled, status.gone ? GONE : STALLED);
    setVisible(stalled, status.stalled);
    setAttribute(root, "data-stalled", status.stalled);
    setAttribute(root, "data-gone", status.gone);
  });

  return {
    root,
    report(cause) {
      if (cause instanceof Superseded) return;
      show(cause instanceof Error ? cause.message : String(cause));
    },
    destroy() {
      stopTheme();
      releaseKeys();
      root.remove();
    },
  };
}
