/** The layout that Python handed over, and the outlines of groups of units on it. */

import { report, units, unpack } from "./data.js";

export const { corners, captions, width, height } = report.layout;
export const xOf = unpack(report.layout.x);
export const yOf = unpack(report.layout.y);

const acrossAt = unpack(report.layout.across);
const outlines = new WeakMap();

function outline(owner, isBorder) {
  if (outlines.has(owner)) return outlines.get(owner);
  const path = new Path2D();
  for (const unit of units) {
    corners.forEach(([x, y], side) => {
      if (!isBorder(unit, acrossAt(unit * corners.length + side))) return;
      const [nextX, nextY] = corners[(side + 1) % corners.length];
      path.moveTo(xOf(unit) + x, yOf(unit) + y);
      path.lineTo(xOf(unit) + nextX, yOf(unit) + nextY);
    });
  }
  outlines.set(owner, path);
  return path;
}

export function clusterBorders(partition) {
  return outline(partition, (unit, other) => other >= 0 && partition.clusterOf(unit) !== partition.clusterOf(other));
}

export function selectionBorders(selection) {
  return outline(selection, (unit, other) => selection.mask[unit] && !selection.mask[other]);
}

/** The CSS variables that put an element at a point of the layout. */
export function placeAt(x, y) {
  return { "--x": x / width, "--y": y / height };
}
