/// <reference types="node" />
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createPicker, type Groups, search } from "../../src/controls/picker";
import { pixelOf, tauAt } from "../../src/controls/rail";
import { createSlider, stepped } from "../../src/controls/slider";

const press = (el: Element, key: string) => el.dispatchEvent(new KeyboardEvent("keydown", { key }));

test.each([
  [0, 1, 0.05],
  [0.15, 1, 0.2],
  [0.17, 1, 0.2],
  [0.17, -1, 0.15],
  [-0.05, 1, 0],
  [0.9, 5, 1],
  [0.3, -Infinity, -1],
])("from %d, %d steps lead to %d", (from, steps, to) => {
  expect(stepped(from, steps)).toBe(to);
});

test("a thumb that is held stays under the pointer", () => {
  const slider = createSlider({ name: "age", onInput() {} });
  slider.el.dispatchEvent(new Event("pointerdown"));
  slider.show({ tau: 0.8, set: true });
  expect(slider.input.value).toBe("0");
  window.dispatchEvent(new Event("pointerup"));
  slider.show({ tau: 7, set: false });
  expect(slider.input.getAttribute("aria-valuenow")).toBe("1");
});

test("an uneven rail has a scale for each half, and every τ that matters can be reached", () => {
  const stops = { tau: [-1, 0, 1], x: [40, 60, 260], width: 280 };
  expect([-0.5, 0.5, 1.05].map((tau) => pixelOf(stops, tau))).toEqual([50, 160, 270]);
  expect([0, 50, 61, 160, 999].map((x) => tauAt(stops, x))).toEqual([-1, -0.5, 0, 0.5, 1]);
  const rare = { ...stops, x: [40, 40, 260] };
  expect([36, 40, 150].map((x) => tauAt(rare, x))).toEqual([-1, 0, 0.5]);
});

const group = (title: string, ...names: string[]): Groups[number] => [
  title,
  (names.length ? names : [title]).map((name) => ({ value: name, text: name, name })),
];

test("a search ignores case, accents and the order of words, and puts an exact name first", () => {
  const columns = [group("wage"), group("Âge"), group("town", "town=Évry", "town=Lyon")];
  expect(search(columns, "age").map(([column]) => column)).toEqual(["Âge", "wage"]);
  expect(search(columns, "evry TOWN")).toEqual([group("town", "town=Évry")]);
});

test("a search for a pair of models puts it first the way round it was typed", () => {
  const pairs = ["Correct, A minus B", "Correct, B minus A"];
  const first = (query: string) => search([group("Models", ...pairs)], query)[0][1][0].name;
  expect(["a minus b", "b minus a"].map(first)).toEqual(pairs);
});

test("a picker lists a part of 5,000 columns, and a search reaches the rest", () => {
  const chosen: string[] = [];
  const onPick = (feature: string) => chosen.push(feature);
  const { el, show } = createPicker({ label: "Features", noun: "features", several: true, onPick });
  show(
    Array.from({ length: 5000 }, (_, at) => group(`x${at}`)),
    [],
  );
  el.querySelector("button")?.click();
  expect(el.querySelectorAll("[role=option]")).toHaveLength(200);
  expect(el.textContent).toContain("4,800 more");
  const input = el.querySelector("input") as HTMLInputElement;
  input.value = "x499";
  input.dispatchEvent(new Event("input"));
  press(input, "ArrowUp");
  press(input, "Enter");
  expect(chosen).toEqual(["x4999"]);
});

test("no style rule reaches outside the widget", () => {
  const sheets = readdirSync("src/styles").map((name) =>
    readFileSync(`src/styles/${name}`, "utf8"),
  );
  const selectors = sheets
    .join("")
    .replace(/\/\*.*?\*\/|@keyframes.*?\n}|\([^()]*\)/gs, "")
    .match(/[^{};]+(?={)/g)
    ?.flatMap((list) => list.split(",").map((selector) => selector.trim()))
    .filter((selector) => !selector.startsWith("@"));
  expect(selectors?.length).toBeGreaterThan(100);
  expect(selectors?.filter((selector) => !selector.startsWith(".ethik-widget"))).toEqual([]);
});
