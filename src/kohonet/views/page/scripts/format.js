/** Numbers, dates and units in words. */

import { report } from "./data.js";

const DAY = 86_400_000;
const formats = new Map();

function withDecimals(value, decimals) {
  if (!formats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    formats.set(decimals, new Intl.NumberFormat("en", { ...digits, signDisplay: "negative" }));
  }
  return formats
    .get(decimals)
    .format(value)
    .replace("-", "−")
    .replace(/^(0|100)\.0+$/, "$1");
}

/** As many decimals as tell values apart in a column with that spread. */
export function formatNumber(value, spread) {
  const scale = Math.max(Math.abs(value), spread);
  if (scale >= 1e15 || (scale > 0 && scale < 1e-5)) return value.toExponential(2);
  const telling = Math.min(spread || scale, Math.max(Math.abs(value), spread / 100)) || 1;
  return withDecimals(value, Math.min(12, Math.max(0, 1 - Math.floor(Math.log10(telling / 2)))));
}

export function formatShare(share) {
  return `${withDecimals(100 * share, share < 0.01 || share > 0.99 ? 1 : 0)}%`;
}

function formatDate(days, spread) {
  const text = new Date(Math.round((days * DAY) / 1000) * 1000).toISOString();
  return spread < 3 ? text.slice(0, -5).replace("T", " ") : text.split("T")[0];
}

export function formatValue(layer, value) {
  if (Number.isNaN(value)) return "–";
  if (layer.column.kind === "category") return formatShare(value);
  return (layer.column.kind === "date" ? formatDate : formatNumber)(value, layer.spread);
}

export function counted(count, noun) {
  return `${withDecimals(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
}

/** "Unit 14 (1, 2)": its number, and its index on the lattice. */
export function unitName(unit) {
  const index = report.strides.map((stride, axis) => Math.floor(unit / stride) % report.shape[axis]);
  return index.length > 1 ? `Unit ${unit} (${index.join(", ")})` : `Unit ${unit}`;
}

export function layerName({ column, category }) {
  return category === null ? column.name : `\u2068${column.name}\u2069: \u2068${category}\u2069`;
}
