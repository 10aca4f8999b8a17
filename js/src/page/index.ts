/** The saved page: the widget's own front end, over the answers that are stored beside it. */
import "./page.css";
import { bytesOf } from "../chart/bytes";
import { createButton } from "../controls/fields";
import { h } from "../dom";
import widget from "../index";
import { imageAnswers, type SavedImages } from "./images";
import { createStandIn } from "./stand-in";
import { type SavedTable, tableAnswers } from "./table";

type Saved = ({ kind: "table" } & SavedTable) | ({ kind: "images" } & SavedImages);

const ABOUT = {
  table:
    "A saved copy, which holds averages and no row of the data. It opens as it was saved; " +
    "after that, sliders work one at a time, since joint stresses need the notebook.",
  images:
    "A saved copy, which holds averages and no single image. Each slider works on its own: " +
    "joint stresses need the notebook, and so do new regions.",
};

async function unpack(base64: string): Promise<Saved> {
  const packed = new Blob([bytesOf({ base64 })]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function open(main: HTMLElement): Promise<void> {
  const saved = await unpack(document.getElementById("answers")?.textContent ?? "");
  const answers = saved.kind === "table" ? tableAnswers(saved) : imageAnswers(saved);
  const { model, restart } = createStandIn(saved.kind, answers);
  const back = createButton("Back to the saved view", restart);
  const el = h("div");
  main.append(h("div", { class: "ew-page-about" }, h("p", {}, ABOUT[saved.kind]), back), el);
  widget.render({ model, el });
}

const main = document.querySelector("main") as HTMLElement;
open(main).catch((error) => {
  const advice = "This page could not be opened. Try a recent browser, or save it again.";
  main.append(h("p", { role: "alert" }, `${advice} (${error})`));
});
