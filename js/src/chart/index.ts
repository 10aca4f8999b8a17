/** Draws the charts that Python describes, and computes nothing about the data. */
import "./chart.css";

export { readChart } from "./bytes";
export { type ChartOptions, type ChartView, mountChart } from "./grid";
export { type LegendView, mountLegend, namesSeries } from "./legend";
export { colorOf } from "./paint";
export { mountPanel, type PanelView } from "./panel";
export { mountSpotlight } from "./spotlight";
export type * from "./types";
