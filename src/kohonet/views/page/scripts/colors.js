/** Colour scales. A colour is [red, green, blue]. */

import { report } from "./data.js";
import { state } from "./state.js";

const SHADES = 129;
const ramps = new Map();

export const fromHex = (hex) => [1, 3, 5].map((start) => Number.parseInt(hex.slice(start, start + 2), 16));
export const toCss = (color) => `rgb(${color.join(" ")})`;

function shades(stops) {
  return Array.from({ length: SHADES }, (_, shade) => {
    const place = (shade / (SHADES - 1)) * (stops.length - 1);
    const [from, to] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
    return from.map((channel, i) => Math.round(channel + (to[i] - channel) * (place % 1)));
  });
}

/** The colour at `place`, from 0 to 1, of the "diverging" or "sequential" scale. */
export function rampColor(name, place) {
  const stops = report.ramps[state.theme][name];
  if (!ramps.has(stops)) ramps.set(stops, shades(stops.map(fromHex)));
  return ramps.get(stops)[Math.round(Math.min(1, Math.max(0, place)) * (SHADES - 1))];
}

/** Blue below the table's mean, red above. A column that hardly changes across the map stays pale. */
export function layerColor({ low, mean, high, spread }, value) {
  const reach = Math.max(value < mean ? mean - low : high - mean, spread);
  return rampColor("diverging", reach > 0 ? 0.5 + (value - mean) / reach / 2 : 0.5);
}

/** Black or white, whichever reads better on `color`. */
export function inkOn([red, green, blue]) {
  return 0.299 * red + 0.587 * green + 0.114 * blue > 120 ? "#0d1015" : "#ffffff";
}

export function clusterStyle(cluster) {
  const { color } = state.partition.clusters[cluster];
  return { "--cluster": color, "--on-cluster": inkOn(fromHex(color)) };
}
