/** The anywidget module. Each view has its own link and elements, and shares only the model. */
import "./picture.css";
import { mountImages } from "./images";
import { Link, type Model } from "./link";
import { mountShell } from "./shell";
import { recoverFromSlowLoad } from "./slow-load";
import { mountTable } from "./table";

function render({ model, el }: { model: Model; el: HTMLElement }): () => void {
  const link = new Link(model);
  const shell = mountShell(el, link);
  const mount = link.get("_kind") === "images" ? mountImages : mountTable;
  const unmount = mount(shell, link);
  return () => {
    unmount();
    link.destroy();
    shell.destroy();
  };
}

function initialize({ model }: { model: Model }): void {
  // Not awaited: it waits for the end of the load, which waits for this function.
  void recoverFromSlowLoad(model);
}

export default { initialize, render };
