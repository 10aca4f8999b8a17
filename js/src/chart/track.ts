import type { Frame } from "./layout";
import type { MarkerPath, Numbers, Panel, Points } from "./types";

/** Linear between the samples on either side of τ; a gap if either is one. */
function along(taus: number[], values: Numbers, tau: number): number | null {
  const exact = taus.findIndex((sample) => Math.abs(sample - tau) < 1e-9);
  if (exact >= 0) return values[exact];
  const next = taus.findIndex((sample) => sample > tau);
  const [before, after] = [values[next - 1], values[next]];
  if (before == null || after == null) return null;
  return before + ((after - before) * (tau - taus[next - 1])) / (taus[next] - taus[next - 1]);
}

/** A marker as it will be once its slider is set to τ, to show before the kernel has answered. */
export function markerAt(marker: Points, tau: number): Points {
  const { track } = marker;
  if (!track) return marker;
  const x = along(track.tau, track.x, tau);
  return {
    ...marker,
    x: track.y.map(() => x),
    y: track.y.map((values) => along(track.tau, values, tau)),
    filled: true,
  };
}

/** Where the panel's marker travels, in pixels; null if it has none. */
export function markerPath({ marks }: Panel, frame: Frame): MarkerPath | null {
  const marker = marks.find((mark): mark is Points => mark.kind === "point" && mark.track !== null);
  if (!marker?.track) return null;
  const stops = marker.track.x.flatMap((value, i) =>
    value === null ? [] : [[marker.track?.tau[i] as number, frame.x(value)]],
  );
  // On ranks, an end that is out of reach has no mean.
  if (!(stops[0]?.[0] <= -1)) stops.unshift([-1, frame.left]);
  if (stops[stops.length - 1][0] < 1) stops.push([1, frame.right]);
  const [tau, x] = [0, 1].map((part) => stops.map((stop) => stop[part]));
  const at = marker.x[0] == null ? undefined : frame.x(marker.x[0]);
  return { tau, x, width: frame.width, at };
}
