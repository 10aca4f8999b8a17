import { expect, test } from "vitest";
import { assemble } from "../../src/page/parts";

test("a part that is stored once is in every place that refers to it", () => {
  const stored = [[0, null], ["a"], { x: [0], y: [0], hover: [1], width: 0 }, [[2], null]];
  expect(assemble(stored)).toEqual([{ x: [0, null], y: [0, null], hover: ["a"], width: 0 }, null]);
});
