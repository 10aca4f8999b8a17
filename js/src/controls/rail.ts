/** Where each τ lies along a slider. On a card that is under its marker, so the scale is uneven. */
import { scaleLinear } from "d3-scale";

/** In pixels, from the slider's edge to the centre of a thumb at its end. */
const INSET = 8;
/** A drag sticks to 0 within this many pixels, since 0 holds the feature. */
const DETENT = 2;

/** Rising values of τ from −1 to +1, and the pixel of each in a slider that is `width` wide. */
export interface Stops {
  tau: number[];
  x: number[];
  width: number;
}

export const evenStops = (width: number): Stops => ({
  tau: [-1, 1],
  x: [INSET, width - INSET],
  width,
});

/** A τ beyond ±1, as a typed mean can be, lies beyond the rail's end. */
export function pixelOf({ tau, x }: Stops, at: number): number {
  return scaleLinear(tau, x)(at);
}

export function tauAt(stops: Stops, pixel: number): number {
  const { tau, x } = stops;
  if (Math.abs(pixel - pixelOf(stops, 0)) <= DETENT) return 0;
  if (pixel <= x[0]) return -1;
  return pixel >= x[x.length - 1] ? 1 : scaleLinear(x, tau)(pixel);
}

/** A pixel as a CSS length, which holds as the slider is resized. */
export function lengthOf({ width }: Stops, pixel: number): string {
  const along = Math.min(Math.max((pixel - INSET) / (width - 2 * INSET), 0), 1);
  return `calc(${INSET}px + ${along.toFixed(4)} * (100% - ${2 * INSET}px))`;
}
