import { afterEach, beforeEach, expect, test, vi } from "vitest";
import widget from "../../src/index";
import type { Catalog, Glance, Scene } from "../../src/table/protocol";
import { FakeModel } from "./model";

const HOSTILE = "</script><b>=x";
const FEATURES = [HOSTILE, "constructor"];

const catalog: Catalog = {
  summary: "100 rows · regression",
  rows: 100,
  cautions: [],
  partitioned: false,
  hasLater: false,
  notes: [`<img src=x> was left out`],
  columns: FEATURES.map((name) => [name, [name]]),
  classes: [],
  models: [],
  groups: [],
  canPredict: false,
  tabs: [
    ["influence", "", ""],
    ["ranking", "", ""],
    ["surface", "", ""],
    ["rows", "", ""],
  ],
  statusWords: { "few rows": "Treat it as a hint." },
  statusLabels: { "few rows": "too few rows" },
};

const scene: Scene = {
  serial: 0,
  settings: {
    ...{ features: FEATURES, pair: FEATURES, indicator: "mean", view: "influence" },
    ...{ label: null, model: null, group: null, overlay: false, bands: true },
    ...{ let_move: [], hold_others: false, show_observed: false, show_dependence: false },
  },
  indicators: [
    {
      name: "mean",
      title: "mean",
      family: "Predictions",
      description: "",
      share: false,
    },
  ],
  cards: FEATURES.map((feature) => ({
    ...{ feature, column: feature, color: "#123456", noun: "mean", before: "10" },
    ...{ ranked: false, rankable: true },
  })),
  kept: 0,
  undo: "",
  canReport: false,
  cutOff: null,
  cutOffs: "",
  worse: "max",
  lines: [{ indicator: "mean", of: "", common: true }],
};

const value = (after: string, status = "ok") => ({ before: "1", after, change: "+1", status });

function glance(version: number, tau: number, rest: Partial<Glance> = {}): Glance {
  return {
    ...{ version, scene: 0, stressed: tau !== 0, of: "", rows: 100, ess: 80, kl: 0.1 },
    readings: [
      { tau, set: tau !== 0, mean: "12" },
      { tau: tau / 2, set: false, mean: "11" },
    ],
    ...{ values: [value(`v${version}`)], chips: [], isKept: false, refusal: null },
    ...{ sampled: 0, ...rest },
  };
}

let model: FakeModel;
let el: HTMLElement;
let cleanUp: () => void;
const find = (selector: string) => el.querySelector(selector) as HTMLInputElement;
const sliders = () => [...el.querySelectorAll<HTMLInputElement>("input[type=range]")];
const lastRequest = (name: string) => model.requests.findLast((sent) => sent.name === name) ?? {};
const wait = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

async function slide(tau: number): Promise<void> {
  sliders()[0].value = String(tau);
  sliders()[0].dispatchEvent(new Event("input"));
  await wait();
}

function answerSummary(request: Record<string, unknown>, version: number, after: string) {
  const result = {
    version,
    more: false,
    values: [value(after)],
    distribution: null,
    checks: [],
    parts: [],
    shifts: [],
  };
  model.reply(request, { status: "done", result });
  return wait();
}

beforeEach(async () => {
  vi.useFakeTimers();
  model = new FakeModel({
    _kind: "table",
    _catalog: catalog,
    _scene: scene,
    _glance: glance(0, 0),
  });
  el = document.body.appendChild(document.createElement("div"));
  cleanUp = widget.render({ model, el });
  await wait();
});

afterEach(() => {
  cleanUp();
  vi.useRealTimers();
});

test("users' names stay text", () => {
  expect(find(".ew-card-head").textContent).toContain(HOSTILE);
  expect(find(".ew-notes").textContent).toContain("<img src=x>");
  expect(el.querySelector("img, script, b b")).toBeNull();
});

test("a move keeps its elements and focus, and the free slider drifts", async () => {
  const [first, second] = sliders();
  first.focus();
  await slide(0.6);
  expect(model.moves[0].changes).toEqual({ stress: { [HOSTILE]: 0.6 } });
  model.acknowledge({ _glance: glance(1, 0.6) });
  await wait();
  expect(document.activeElement).toBe(first);
  expect([first.value, second.value, find(".ew-after").textContent]).toEqual(["0.6", "0.3", "v1"]);
  expect(el.querySelectorAll(".ew-slider[data-set]")).toHaveLength(1);
});

test("an answer to an earlier move does not pull the thumb back", async () => {
  await slide(0.2);
  await slide(0.9);
  model.acknowledge({ _glance: glance(1, 0.2) });
  await wait();
  expect(sliders()[0].value).toBe("0.9");
});

test("a refused move sends the thumb back, and says why on its card", async () => {
  await slide(1);
  model.acknowledge({ _glance: glance(0, 0, { refusal: { features: [HOSTILE], text: "No." } }) });
  await wait();
  expect(sliders()[0].value).toBe("0");
  expect(find(".ew-card .ew-refusal:not([hidden])").textContent).toBe("No.");
});

test("slower results wait for a pause, fade until they come, and are dropped if stale", async () => {
  const early = lastRequest("summary");
  await slide(0.5);
  model.acknowledge({ _glance: glance(1, 0.5) });
  await answerSummary(early, 0, "stale");
  expect(lastRequest("summary")).toBe(early);
  expect(find(".ew-after").textContent).toBe("v1");
  expect(find(".ew-shifts").dataset.stale).toBeDefined();
  await wait(200);
  await answerSummary(lastRequest("summary"), 1, "full");
  expect(find(".ew-after").textContent).toBe("full");
  expect(find(".ew-shifts").dataset.stale).toBeUndefined();
});

test("a typed τ out of range is not sent", () => {
  const tau = find(".ew-card-tau input");
  for (const text of ["2", "high", "−0,25"]) {
    tau.value = text;
    tau.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  }
  expect(model.moves.map(({ changes }) => changes)).toEqual([{ stress: { [HOSTILE]: -0.25 } }]);
});

test("a status is explained in words, and many chips fold into one", async () => {
  const chips = Array.from({ length: 30 }, (_, at) => ({ id: `${at}`, text: `x${at}: mean 1` }));
  model.update({ _glance: glance(1, 0.5, { chips, values: [value("2", "few rows")] }) });
  await wait();
  expect(find(".ew-evidence .ew-trouble").textContent).toBe("Treat it as a hint.");
  expect(find("button.ew-chip").textContent).toBe("30 stresses are set");
});

test("the theme follows the host's", async () => {
  document.body.dataset.jpThemeLight = "false";
  await wait();
  expect(find(".ethik-widget").dataset.theme).toBe("dark");
  delete document.body.dataset.jpThemeLight;
});

test("a view that is removed leaves no listener and no timer", async () => {
  await slide(0.5);
  cleanUp();
  expect([model.listeners.size, vi.getTimerCount(), el.childElementCount]).toEqual([0, 0, 0]);
});
