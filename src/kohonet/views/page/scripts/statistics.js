/** Means over units, weighted by their rows. */

import { hits, poolOf, units } from "./data.js";

export const rowsIn = (chosen) => chosen.reduce((total, unit) => total + hits[unit], 0);

export function meanOver(layer, chosen) {
  let total = 0;
  let count = 0;
  for (const unit of chosen) {
    const weight = hits[unit] * layer.column.filledAt(unit);
    total += weight * layer.valueAt(unit);
    count += weight;
  }
  return total / count;
}

/** How far `value` lies from the table's mean, in standard deviations of the rows. */
export function deviation(layer, value) {
  return (layer.spread > 0 && (value - layer.mean) / layer.spread) || 0;
}

/** How the units stand out in a column: by its mean, or by the category that they hold more of than the table. */
export function contrast(column, chosen) {
  const found = column.layers.map((layer) => {
    const value = meanOver(layer, chosen);
    return { layer, value, score: deviation(layer, value) };
  });
  return found.reduce((best, next) => (next.score > best.score ? next : best));
}

export function contrasts(columns, chosen) {
  return columns.map((column) => contrast(column, chosen)).sort((a, b) => Math.abs(b.score) - Math.abs(a.score));
}

/** The rows outside the units that share a pool with rows inside, and so count towards their means. */
export function borrowedRows(chosen) {
  const pools = new Set(chosen.filter((unit) => hits[unit]).map(poolOf));
  return rowsIn(units.filter((unit) => pools.has(poolOf(unit)))) - rowsIn(chosen);
}
