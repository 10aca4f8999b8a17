import { beforeEach, describe, expect, test, vi } from "vitest";
import { mountPanel, type Panel, type PanelOptions } from "../../src/chart";
import { cells, line, panel, points, raster } from "./samples";

function draw(shown: Panel, options: PanelOptions = {}) {
  const el = document.body.appendChild(document.createElement("div"));
  const view = mountPanel(el, { height: 100, ...options });
  view.update(shown);
  const find = (selector: string) => el.querySelector(selector) as HTMLElement;
  const plot = find(".ew-chart-plot");
  return {
    view,
    find,
    point: (type: string, clientX: number, clientY: number) =>
      plot.dispatchEvent(new MouseEvent(type, { clientX, clientY })),
    press: (key: string, shiftKey = false) =>
      plot.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey })),
    tip: () =>
      find(".ew-chart-tip").hidden ? null : find(".ew-chart-tip").firstChild?.textContent,
  };
}

beforeEach(() => {
  document.body.replaceChildren();
  vi.spyOn(HTMLCanvasElement.prototype, "getContext").mockReturnValue(null);
});

describe("marks", () => {
  test("a missing value breaks a line", () => {
    const { find } = draw(panel([line({ x: [0, 10, 20, 30, 40], y: [1, 2, null, 4, 5] })]));
    expect(find("[data-mark=curve] path").getAttribute("d")).toBe("M0,1L10,2M30,4L40,5");
  });

  test("an update changes elements in place and removes the marks that are gone", () => {
    const { view, find } = draw(panel([line(), line({ id: "other" })]));
    const path = find("[data-mark=curve] path");
    view.update(panel([line({ id: "new" }), line({ y: [50, 60], dash: "dashed" })]));
    expect(find("[data-mark=curve] path")).toBe(path);
    expect(path.getAttribute("d")).toBe("M0,50L100,60");
    expect(path.hasAttribute("stroke-dasharray")).toBe(true);
    expect(find("[data-mark=other]")).toBeNull();
  });

  test("unreliable bands in two panels each have their own stripes", () => {
    const shape = { x: [0, 9], low: [0, 0], high: [5, 5], color: "ink", opacity: 0.2 };
    const striped = panel([{ kind: "band", id: "b", hatched: true, ...shape }]);
    const [first, second] = [draw(striped), draw(striped)];
    expect(first.find("[data-mark=b] path").style.fill).toContain(first.find("pattern").id);
    expect(first.find("pattern").id).not.toBe(second.find("pattern").id);
  });

  test("markup in a name stays text", () => {
    const name = "</script><b>x</b>";
    const { find, point, tip } = draw(panel([line({ hover: [name, name] })], { title: name }));
    point("pointermove", 0, 10);
    expect([find(".ew-chart-title").textContent, tip(), find("b")]).toEqual([name, name, null]);
  });
});

describe("the marker", () => {
  const track = { feature: "age", tau: [-1, 0, 1], x: [0, 100, 300], y: [[null, 20, 60]] };
  const marked = () => panel([points({ x: [100], y: [20], track })]);
  const place = (find: ReturnType<typeof draw>["find"]) =>
    find("[data-mark=dot] path")?.getAttribute("transform");

  test("follows τ at once, outlives a late update, and is given back", () => {
    const { view, find } = draw(marked());
    view.moveMarker(0.25);
    view.update(marked());
    expect(place(find)).toBe("translate(150,30)");
    view.moveMarker(null);
    expect(place(find)).toBe("translate(100,20)");
  });

  test("vanishes over a gap, and ignores another feature's slider", () => {
    const { view, find } = draw(marked());
    view.moveMarker(1, "sex");
    expect(place(find)).toBe("translate(100,20)");
    view.moveMarker(-0.5, "age");
    expect(place(find)).toBeUndefined();
  });
});

describe("hover and picks", () => {
  test("the nearest point's text shows, follows an update, and goes with the pointer", () => {
    const { view, point, tip } = draw(panel([line({ hover: ["first", "second"] })]));
    point("pointermove", 90, 70);
    expect(tip()).toBe("second");
    view.update(panel([line({ hover: ["first", "newer"] })]));
    expect(tip()).toBe("newer");
    point("pointerleave", 0, 0);
    expect(tip()).toBeNull();
  });

  test("a click or the keyboard picks a bar's key", () => {
    const onPick = vi.fn();
    const { point, press } = draw(panel([cells()]), { onPick });
    point("click", 60, 10);
    for (const key of ["ArrowDown", "ArrowLeft", "ArrowLeft", "Enter"]) press(key);
    point("click", 110, 10);
    expect(onPick.mock.calls.map(([pick]) => pick.key)).toEqual(["b", "c"]);
  });

  test("only a panel with something to pick is a tab stop", () => {
    const stop = (shown: Panel) => draw(shown, { onPick() {} }).find("[tabindex='0']");
    expect(stop(panel([line()]))).toBeNull();
    expect(stop(panel([cells()]))).not.toBeNull();
  });

  test("a raster's cell shows its value, or that it has none", () => {
    const { point, tip } = draw(panel([raster()]));
    point("pointermove", 100, 75);
    expect(tip()).toBe("−5.5 pts");
    point("pointermove", 170, 75);
    expect(tip()).toBe("undefined");
  });

  test("a drag, even one that ends outside, or Shift with arrows brushes cells", () => {
    const [onBrush, onPick] = [vi.fn(), vi.fn()];
    const { point, press } = draw(panel([raster()]), { onBrush, onPick });
    point("pointerdown", 10, 10);
    point("pointermove", 170, 75);
    point("click", 170, 900);
    press("ArrowUp", true);
    press("ArrowRight", true);
    press("Enter");
    const corners = onBrush.mock.calls.map(([from, to]) => [from.row, from.col, to.row, to.col]);
    expect(corners).toEqual([
      [0, 0, 1, 2],
      [1, 2, 0, 3],
    ]);
    expect(onPick).not.toHaveBeenCalled();
  });

  test("a quick drag past the edge takes in the edge, and a click that slips is a click", () => {
    const [onBrush, onPick] = [vi.fn(), vi.fn()];
    const { point } = draw(panel([raster()]), { onBrush, onPick });
    point("pointerdown", 100, 10);
    point("pointermove", 900, 900);
    point("click", 900, 900);
    expect(onBrush.mock.calls[0][1]).toMatchObject({ row: 1, col: 3 });
    point("pointerdown", 79, 10);
    point("pointermove", 82, 11);
    point("click", 82, 11);
    expect(onPick.mock.calls[0][0]).toMatchObject({ row: 0, col: 0 });
    expect(onBrush).toHaveBeenCalledOnce();
  });
});
