/**
 * Recovery from a slow load. If a widget's script takes over two seconds to load, anywidget still
 * draws it, but drops every message from the kernel for good. A busy computer is enough for that.
 */
import type { Model } from "./link";

/** The Jupyter widget model behind anywidget's wrapper. */
interface JupyterModel {
  comm?: { on_msg(handler: (message: unknown) => void): void; send(data: object): void };
  _handle_comm_msg?(message: unknown): Promise<void>;
}

const IGNORED_MESSAGE = { content: { data: {} } };

/** If anywidget has given up, route the kernel's messages past it and ask for what was missed. */
export async function recoverFromSlowLoad(model: Model): Promise<void> {
  const { widget_manager } = model as { widget_manager?: object };
  if (!widget_manager || !("create_view" in widget_manager)) return; // Not a Jupyter host.
  // The wrapper hides the model, but `set` returns it, and this one changes nothing.
  const jupyter = model.set("_kind", model.get("_kind")) as JupyterModel | undefined;
  try {
    await jupyter?._handle_comm_msg?.(IGNORED_MESSAGE);
  } catch {
    if (!jupyter?.comm) return;
    const inherited = Object.getPrototypeOf(Object.getPrototypeOf(jupyter));
    jupyter.comm.on_msg(inherited._handle_comm_msg.bind(jupyter));
    jupyter.comm.send({ method: "request_state" });
  }
}
