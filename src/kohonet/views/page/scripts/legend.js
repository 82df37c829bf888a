/** The colour bar under a map. */

import { layerColor, toCss } from "./colors.js";
import { element } from "./dom.js";
import { formatValue } from "./format.js";

const STOPS = 16;

/** `colorAt` takes a place from 0 to 1. */
export function colorBar(colorAt, from, to) {
  const stops = Array.from({ length: STOPS + 1 }, (_, stop) => toCss(colorAt(stop / STOPS)));
  const bar = element("span.bar", { "--ramp": `linear-gradient(90deg, ${stops.join(", ")})` });
  return element("div.legend", {}, element("span", {}, from), bar, element("span", {}, to));
}

/** In the column's own units, with a tick at the table's mean. */
export function layerLegend(layer) {
  const { low, mean, high } = layer;
  const colorAt = (place) => layerColor(layer, low + place * (high - low));
  const legend = colorBar(colorAt, formatValue(layer, low), formatValue(layer, high));
  const tick = { "--x": high > low ? (mean - low) / (high - low) : 0.5 };
  legend.querySelector(".bar").append(element("span.tick", { ...tick, title: `Mean ${formatValue(layer, mean)}` }));
  return legend;
}
